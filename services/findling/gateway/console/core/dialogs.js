// Questions that must be answered before anything else.
import { button, field } from "./controls.js";
import { h } from "./dom.js";

/** Whether the user pressed `verb`. */
export function ask(title, verb, content, kind = "primary") {
  const actions = h(
    ".row.end",
    button("Cancel", () => dialog.close()),
    h(`button.${kind}`, { value: "yes" }, verb),
  );
  const form = h("form.stack", { method: "dialog" }, h("h1", title), content, actions);
  const dialog = h("dialog", { "aria-label": title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** A picture at its own size, until a click or Esc. */
export function enlarge(image) {
  const dialog = h(
    "dialog.enlarged",
    { onclick: () => dialog.close(), onclose: () => dialog.remove() },
    image.cloneNode(),
  );
  document.body.append(dialog);
  dialog.showModal();
}

export function confirmed(title, verb, consequence) {
  return ask(title, verb, h("p.muted", consequence), "danger");
}

/** The name, or null. */
export async function askName(title, verb, label, value) {
  const input = h("input", { value, required: true, maxlength: 500 });
  return (await ask(title, verb, field(label, input))) ? input.value : null;
}
