// What Find, Inspect and Search share: what to look for, how, and in which scene.
import * as api from "../core/api.js";
import { thumbnail, viewThumbnail } from "../core/pictures.js";
import { Value } from "../core/state.js";
import { stem, unused } from "../core/words.js";

/** Each is { file, object, view }, and perhaps has a `page`, `box`, `mask`, `sketch` or `negative`. */
export const examples = new Value([]);
/** The name of the catalog to look for, "" while none is chosen, or null to look for the examples. */
export const catalog = new Value(null);
/** The fields that narrow a search. */
export const wishes = new Value({});
/** { files, index, page } of the scene that is shown, or null. */
export const scene = new Value(null);
/** Counts the changes that the others do not show: to an example's name, or inside a catalog. */
export const revision = new Value(0);

export const TARGET = [examples, catalog, wishes, revision];

const SAMPLE_EXAMPLES = ["helmet", "name tag", "patch", "shuttle"];

/** The fields of a request that say what to look for, or null if there is nothing yet. */
export function target() {
  if (catalog.value !== null) return catalog.value ? { catalog: catalog.value, ...wishes.value } : null;
  return examples.value.length > 0 ? { ...exampleFields(examples.value), ...wishes.value } : null;
}

export async function objectNames() {
  if (!catalog.value)
    return [...new Set(examples.value.filter((one) => !one.negative).map((one) => one.object))];
  return (await api.json(api.get("objects", { catalog: catalog.value }))).map(({ name }) => name);
}

export function exampleFields(list) {
  const column = (name, blank) =>
    list.some((one) => one[name]) ? list.map((one) => one[name] ?? blank) : [];
  return {
    example: column("file"),
    object: column("object"),
    view: column("view", ""),
    example_page: column("page", 1),
    box: column("box", "").map(String),
    mask: column("mask", new File([], "none")),
    sketch: column("sketch", false),
    negative: column("negative", false),
  };
}

export function addExample(example) {
  const view = unused(
    stem(example.file.name),
    examples.value.map((one) => one.view),
  );
  examples.value = [...examples.value, { object: view, view, ...example }];
}

export function addExampleFiles(files) {
  catalog.value = null;
  for (const file of files) addExample({ file });
}

/** With no replacement, the example is removed. */
export function replaceExample(old, ...replacement) {
  examples.value = examples.value.flatMap((one) => (one === old ? replacement : [one]));
}

export function showScenes(files) {
  scene.value = { files, index: 0, page: 1 };
}

const cutouts = new WeakMap();

export function exampleThumbnail(example) {
  return thumbnail(() => {
    if (!cutouts.has(example))
      cutouts.set(example, api.picture(api.post("cutout", exampleFields([example]))));
    return cutouts.get(example);
  });
}

/** Gives the thumbnail of a detection's view, among those that are looked for now. */
export function matchedViews(signal) {
  const [name, list] = [catalog.value, examples.value];
  if (name === null) return ({ view }) => exampleThumbnail(list.find((one) => one.view === view) ?? list[0]);
  return ({ object, view }) => viewThumbnail({ catalog: name, object, view }, signal);
}

export async function sampleExamples() {
  return Promise.all(SAMPLE_EXAMPLES.map((name) => sampleFile("sample/examples", `${name}.png`)));
}

export async function trySample() {
  const [photo, parts] = await Promise.all([sampleFile("sample", "astronaut.jpg"), sampleExamples()]);
  examples.value = [];
  addExampleFiles(parts);
  showScenes([photo]);
}

async function sampleFile(folder, name) {
  const response = await fetch(`${folder}/${name}`);
  if (!response.ok) throw new Error("this gateway has no sample");
  return new File([await response.blob()], name);
}
