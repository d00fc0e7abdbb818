// A catalog's objects, each with its views.
import { refresh } from "../core/address.js";
import * as api from "../core/api.js";
import { button, iconButton } from "../core/controls.js";
import { confirmed } from "../core/dialogs.js";
import { fill, h } from "../core/dom.js";
import { accepting, batches, choose, chooser, onPaste } from "../core/files.js";
import { empty } from "../core/notices.js";
import { viewThumbnail } from "../core/pictures.js";
import { counted, stem, unused } from "../core/words.js";
import { edit } from "./editor.js";
import { addViews } from "./teaching.js";

const PAGE = 60; // Objects that are listed at first.
const BATCH = 200; // Each request compiles the catalog again.

let listing = {}; // What is listed of the last catalog, which outlasts a change to it.

export async function objects(catalog, signal) {
  if (listing.catalog !== catalog) listing = { catalog, text: "", most: PAGE };
  const views = await api.json(api.get("views", { catalog }, signal));
  const groups = [...Map.groupBy(views, ({ object }) => object)];
  const add = (files, object) => addFiles(catalog, views, files, object);
  const adders = [
    chooser("Add pictures", add, { kind: "primary", symbol: "plus" }),
    chooser("Add a folder", add, { folder: true }),
  ];
  onPaste(signal, add);
  if (groups.length === 0) {
    const text =
      "Each picture becomes an object with its file's name. In a folder, each subfolder is one object.";
    return accepting(empty("picture", "Drop pictures of your objects here", text, ...adders), add);
  }
  const list = h(".stack");
  function show(changes) {
    const { text, most } = Object.assign(listing, changes);
    const fitting = groups.filter(([object]) => object.toLowerCase().includes(text.toLowerCase()));
    const cards = fitting.slice(0, most).map(([object, own]) => card(catalog, object, own, add, signal));
    const rest =
      fitting.length > most &&
      h(
        ".row",
        button("Show more", () => show({ most: 2 * most })),
      );
    fill(list, cards.length > 0 ? h("ul.objects", cards) : h("p.hint", "No object has such a name."), rest);
  }
  const oninput = () => show({ text: filter.value, most: PAGE });
  const filter = h("input", {
    type: "search",
    value: listing.text,
    placeholder: "Filter",
    "aria-label": "Filter",
    oninput,
  });
  show();
  return accepting(h(".stack.grow", h(".row.wrap", adders, h(".end", filter)), list), add);
}

function card(catalog, object, views, add, signal) {
  const addHere = (files) => files.length > 0 && add(files, object);
  async function remove() {
    if (!(await confirmed(`Remove ${object}?`, "Remove", `Its ${counted(views.length, "view")} go with it.`)))
      return;
    await api.remove("objects", { catalog, object });
    refresh();
  }
  const heading = h(
    "header.row.tight",
    h("h3.clipped", { title: object }, object),
    h(
      ".end",
      iconButton("plus", `Add views of ${object}`, async () => addHere(await choose())),
    ),
    iconButton("trash", `Remove ${object}`, remove),
  );
  return accepting(
    h(
      "li.card",
      heading,
      h(
        "ul.views",
        views.map((view) => tile(catalog, view, signal)),
      ),
    ),
    addHere,
  );
}

function tile(catalog, info, signal) {
  const names = { catalog, object: info.object, view: info.view, negative: info.negative };
  const label = `${info.view}${info.negative ? ", a look-alike" : ""}: see or correct its mask`;
  const opener = h(
    "button.bare",
    { onclick: () => correct(names, info), title: label, "aria-label": label },
    viewThumbnail(names, signal),
    h("small.clipped", info.negative && h("b.bad", "not "), info.view !== info.object && info.view),
  );
  return h("li", opener);
}

async function correct(names, info) {
  const stored = async (part) => new File([await (await api.get(`views/${part}`, names)).blob()], info.view);
  const [file, mask] = await Promise.all([stored("picture"), info.masked ? stored("mask") : undefined]);
  async function save(example) {
    await addViews(names.catalog, [example]);
    refresh();
  }
  async function remove(close) {
    if (!(await confirmed(`Remove the view ${info.view}?`, "Remove", "It cannot be brought back."))) return;
    await api.remove("views", names);
    close();
    refresh();
  }
  const remover = (close) => iconButton("trash", "Remove the view", () => remove(close));
  edit({ ...info, file, mask }, "Save", save, remover);
}

/** A folder is read as by `findling add`. A loose file replaces no view: every pasted one is image.png. */
async function addFiles(catalog, views, files, given) {
  const known = [...views];
  const examples = files.map((file) => {
    const [, first, ...rest] = file.webkitRelativePath.split("/");
    if (rest.length > 0) return { file, object: first, view: stem(rest.join("/")) };
    const object = given ?? stem(file.name);
    const taken = first ? [] : known.filter((one) => one.object === object).map(({ view }) => view);
    known.push({ file, object, view: unused(stem(file.name), taken) });
    return known.at(-1);
  });
  for (const batch of batches(examples, BATCH)) await addViews(catalog, batch);
  refresh();
}
