// Making elements. A string always becomes text, never markup.

/** `h("p.muted", { title: "…", onclick }, ...children)`. A child may be a list, or false for none. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return dressed(document.createElement(tag || "div"), classes, attributes, children);
}

export function svg(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return dressed(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** As `fill`, but the keyboard keeps its place among the controls. */
export function refill(element, ...children) {
  const controls = () => [...element.querySelectorAll("a, button, input, select")];
  const place = controls().indexOf(document.activeElement);
  fill(element, children);
  if (place >= 0) (controls()[place] ?? controls().at(-1))?.focus();
  return element;
}

export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value === undefined || (value === false && !name.startsWith("aria-")))
      element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
  return element;
}

function dressed(element, classes, attributes, children) {
  const given = attributes?.constructor === Object;
  element.classList.add(...classes);
  return fill(set(element, given ? attributes : {}), given ? children : [attributes, children]);
}
