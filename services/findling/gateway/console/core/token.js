// The gateway's token. It is kept for this tab alone, and never in an address or a cookie.
import { refresh } from "./address.js";
import { field, iconButton } from "./controls.js";
import { ask } from "./dialogs.js";
import { h } from "./dom.js";
import { Value } from "./state.js";

export const token = new Value(sessionStorage.getItem("token"));
token.addEventListener("change", () => sessionStorage.setItem("token", token.value));

let asking = null;

/** Whether the user gave one. All the requests that were refused wait for the same answer. */
export function askForToken() {
  asking ??= prompt().finally(() => (asking = null));
  return asking;
}

async function prompt() {
  const rules = { required: true, pattern: String.raw`\s*[!-~]+\s*`, autocomplete: "current-password" };
  const input = h("input", { type: "password", ...rules });
  const given = await ask("This gateway needs its token", "Unlock", [
    h("p.muted", "It is the value of ", h("code", "FINDLING_TOKEN"), " where the gateway runs."),
    field("Token", input),
    token.value && h("p.bad", { role: "alert" }, "That token was refused."),
  ]);
  token.value = given ? input.value.trim() : "";
  return given;
}

export function tokenButton() {
  const button = iconButton("lock", "Forget the token", () => {
    token.value = "";
    refresh();
  });
  button.hidden = !token.value;
  token.addEventListener("change", () => (button.hidden = !token.value));
  return button;
}
