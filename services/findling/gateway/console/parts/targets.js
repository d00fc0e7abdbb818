// The panel that says what to look for: some examples, or a catalog.
import { link } from "../core/address.js";
import * as api from "../core/api.js";
import { choice, field, iconButton, section, select, tick } from "../core/controls.js";
import { fill, h, refill } from "../core/dom.js";
import { accepting, chooser } from "../core/files.js";
import { load } from "../core/notices.js";
import { follow } from "../core/state.js";
import { counted } from "../core/words.js";
import {
  addExampleFiles,
  catalog,
  examples,
  exampleThumbnail,
  replaceExample,
  revision,
  wishes,
} from "./bench.js";
import { edit } from "./editor.js";

export function targetPanel(signal, ...more) {
  const [modes, body] = [h("div"), h(".stack")];
  follow([catalog, examples], signal, (run) => {
    const stored = catalog.value !== null;
    const choices = [
      [false, "Examples"],
      [true, "A catalog"],
    ];
    if (modes.querySelectorAll("input")[Number(stored)]?.checked !== true) {
      fill(
        modes,
        choice("segments", "Look for", choices, stored, (to) => (catalog.value = to ? "" : null)),
      );
    }
    if (!stored) refill(body, exampleList());
    else if (!catalog.value || body.querySelector("select")?.value !== catalog.value)
      load(body, run, catalogPicker);
  });
  const panel = h(
    "aside.panel",
    { "aria-label": "What to look for" },
    section("Look for", modes, body),
    more,
    options(),
  );
  return accepting(panel, addExampleFiles);
}

function exampleList() {
  const adder = chooser("Add examples", addExampleFiles, { kind: "drop", symbol: "plus" });
  const hint = "Drop or paste pictures of the object here, or drag a box around it on a scene.";
  const list = examples.value.length > 0 ? h("ul.examples", examples.value.map(exampleRow)) : null;
  return [list, adder, h("p.hint", list ? "Examples with one name are views of one object." : hint)];
}

function exampleRow(example) {
  function rename({ target }) {
    // In place, so that its row is not drawn anew under the user's hands.
    example.object = target.value ||= example.object;
    revision.value++;
  }
  const correct = () => edit(example, "Use it", (edited) => replaceExample(example, edited));
  const about = `Mark the object in ${example.view}`;
  return h(
    "li",
    h("button.bare", { onclick: correct, title: about, "aria-label": about }, exampleThumbnail(example)),
    h("input.inline", { value: example.object, "aria-label": "The object's name", onchange: rename }),
    example.negative && h("span.badge", "not"),
    iconButton("close", `Remove ${example.view}`, () => replaceExample(example)),
  );
}

async function catalogPicker() {
  const catalogs = (await api.json(api.get("catalogs"))).filter(({ views }) => views > 0);
  if (catalogs.length === 0) {
    return h(
      "p.hint",
      "A catalog keeps objects for good. ",
      h("a", { href: link("catalogs") }, "Make the first one."),
    );
  }
  if (!catalogs.some(({ name }) => name === catalog.value)) catalog.value = catalogs[0].name;
  const choices = catalogs.map(({ name, objects }) => [name, `${name} · ${counted(objects, "object")}`]);
  return field(
    "Catalog",
    select(choices, catalog.value, (name) => (catalog.value = name)),
  );
}

function options() {
  const wish = (name, value) => (wishes.value = { ...wishes.value, [name]: value || undefined });
  const flag = (name, label) => tick(label, Boolean(wishes.value[name]), (on) => wish(name, on));
  const range = (name, label, placeholder) => {
    const onchange = ({ target }) => wish(name, target.value.trim());
    return field(label, h("input", { value: wishes.value[name], placeholder, onchange }));
  };
  return h(
    "details",
    { open: Object.values(wishes.value).some(Boolean) },
    h("summary", "Options"),
    h(
      ".stack",
      flag("mirror", "Also mirror images"),
      flag("ignore_colour", "Ignore colour"),
      h(".pair", range("scale", "Scale", "0.5:2"), range("angle", "Angle", "-10:10")),
    ),
  );
}
