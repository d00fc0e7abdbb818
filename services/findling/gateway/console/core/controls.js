// Buttons, fields and tables, alike on every page.
import { h, set } from "./dom.js";
import { icon } from "./icons.js";

/** While an `action` that takes time is at work, the button shows it and takes no other click. */
export function button(label, action, { kind = "plain", symbol } = {}) {
  const element = h(`button.${kind}`, { type: "button" }, symbol && icon(symbol), label);
  element.onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action();
    } finally {
      element.ariaBusy = null;
    }
  };
  return element;
}

export function iconButton(symbol, label, action) {
  return set(button(null, action, { kind: "quiet.square", symbol }), { title: label, "aria-label": label });
}

export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("small", hint));
}

export function tick(label, checked, onchange) {
  const input = h("input", { type: "checkbox", checked, onchange: () => onchange(input.checked) });
  return h("label.tick", input, label);
}

/** `choices` are pairs of a value and its label. */
export function select(choices, chosen, onchange) {
  const options = choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
  return h("select", { onchange: (event) => onchange?.(event.target.value) }, options);
}

let groups = 0;

/** Radio buttons, which the style sheet shows as segments or as a list. */
export function choice(kind, label, choices, chosen, onchange) {
  const name = `choice-${++groups}`;
  const radio = (value) =>
    h("input", { type: "radio", name, checked: value === chosen, onchange: () => onchange(value) });
  const labels = choices.map(([value, text]) => h("label", radio(value), text));
  return h(`.${kind}`, { role: "radiogroup", "aria-label": label }, labels);
}

/** A heading that ends in # is that of a column of numbers. */
export function table(headings, rows) {
  const cell = (tag, column, content) => h(headings[column].endsWith("#") ? `${tag}.number` : tag, content);
  const head = h(
    "tr",
    headings.map((heading, column) => cell("th", column, heading.replace("#", ""))),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      row.map((content, column) => cell("td", column, content)),
    ),
  );
  return h(".scroller", h("table", h("thead", head), h("tbody", body)));
}

export function section(title, ...children) {
  return h("section", h("h2", title), children);
}
