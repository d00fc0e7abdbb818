// Making views: of files, of a box on the scene, or of a detection.
import * as api from "../core/api.js";
import { button, iconButton } from "../core/controls.js";
import { fill, h } from "../core/dom.js";
import { toast } from "../core/notices.js";
import { counted, sentence, stem, unused } from "../core/words.js";
import { addExample, catalog, exampleFields, examples, objectNames, revision, scene } from "./bench.js";
import { maskFile } from "./masks.js";

const MOST_REMARKS = 3;

/** Add examples to a catalog, and tell how it went. */
export async function addViews(name, list) {
  const report = await api.json(api.post("views", { catalog: name, ...exampleFields(list) }));
  const { added, replaced, unchanged, failed, cautions } = report;
  const parts = Object.entries({ added, replaced, unchanged }).filter(([, views]) => views.length > 0);
  const told = parts.map(([fate, views]) => `${counted(views.length, "view")} ${fate}`);
  if (told.length > 0) toast(`${name}: ${told.join(", ")}.`);
  const remarks = [...failed, ...cautions];
  for (const { reason } of remarks.slice(0, MOST_REMARKS)) toast(sentence(reason), "bad");
  if (remarks.length > MOST_REMARKS)
    toast(`And ${counted(remarks.length - MOST_REMARKS, "such remark")} more.`, "bad");
}

export function boxActions(box) {
  const taken = examples.value.map(({ object }) => object);
  const value = catalog.value ? "" : unused("object", taken);
  const name = h("input", {
    value,
    required: true,
    list: "objects",
    placeholder: "Object",
    "aria-label": "The object's name",
  });
  const known = h("datalist", { id: "objects" });
  objectNames().then((names) =>
    fill(
      known,
      names.map((value) => h("option", { value })),
    ),
  );
  const add = () => name.reportValidity() && teach({ object: name.value, box });
  return [name, known, button(catalog.value ? "Add as a view" : "Find this", add, { kind: "primary" })];
}

export function detectionActions({ object, mask }) {
  const add = (negative) => async () => teach({ object, mask: await maskFile(mask), negative });
  return [
    iconButton("plus", "Right: add it as a view", add(false)),
    iconButton("ban", "Wrong: add it as a look-alike, which is never reported", add(true)),
  ];
}

async function teach(marking) {
  const { files, index, page } = scene.value;
  const example = { file: files[index], page, ...marking };
  if (!catalog.value) {
    catalog.value = null;
    return addExample(example);
  }
  await addViews(catalog.value, [{ ...example, view: await freeView(example) }]);
  revision.value++;
}

/** A name that replaces none of the object's views. */
async function freeView({ file, object }) {
  const views = await api.json(api.get("views", { catalog: catalog.value }));
  const taken = views.filter((one) => one.object === object).map(({ view }) => view);
  return unused(`from ${stem(file.name)}`, taken);
}
