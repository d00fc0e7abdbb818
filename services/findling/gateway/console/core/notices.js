// What stands in the place of content: nothing yet, still coming, or gone wrong. And passing messages.
import { button } from "./controls.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { sentence } from "./words.js";

const TOAST_MS = 7000;
const LONG_WAIT_MS = 6000;

export function empty(symbol, title, text, ...actions) {
  return h(
    ".empty",
    icon(symbol),
    h("strong", title),
    h("p", text),
    actions.length > 0 && h(".row", actions),
  );
}

export function waiting(label) {
  const element = h(".empty.waiting", { role: "status" }, h(".spinner"), h("strong", label));
  const why = "A gateway's first run compiles its kernels, which can take a minute. Jobs shows any queues.";
  setTimeout(() => element.append(h("p", why)), LONG_WAIT_MS);
  return element;
}

export function failure(error, retry) {
  const again = retry && button("Try again", retry);
  return h(".empty.failure", { role: "alert" }, icon("alert"), h("p", sentence(error.message)), again);
}

/** Fill `place` with what `make` gives, showing the wait and any failure. */
export async function load(place, signal, make, label = "Loading") {
  fill(place, waiting(label));
  try {
    const content = await make();
    if (!signal.aborted) fill(place, content);
  } catch (error) {
    if (!signal.aborted)
      fill(
        place,
        failure(error, () => load(place, signal, make, label)),
      );
  }
}

export function toast(text, kind = "good") {
  const element = h(`.toast.${kind}`, icon(kind === "good" ? "check" : "alert"), h("span", text));
  element.onclick = () => element.remove();
  const toasts = document.querySelector("#toasts");
  toasts.append(element);
  for (const shown of [false, true]) toasts.togglePopover(shown); // Which lifts it above any dialog.
  setTimeout(() => element.remove(), TOAST_MS);
}

export function report(error) {
  if (error.name !== "AbortError") toast(sentence(error.message), "bad");
}
