// Search: which pictures of a collection show the object?
import { go, refresh } from "../core/address.js";
import * as api from "../core/api.js";
import { button, field, iconButton, section, select } from "../core/controls.js";
import { confirmed } from "../core/dialogs.js";
import { fill, h, refill, set, svg } from "../core/dom.js";
import { onPaste } from "../core/files.js";
import { empty, load } from "../core/notices.js";
import { thumbnail } from "../core/pictures.js";
import { follow, Value } from "../core/state.js";
import { counted, sentence } from "../core/words.js";
import { addExampleFiles, objectNames, scene, TARGET, target } from "../parts/bench.js";
import { downloads } from "../parts/downloads.js";
import { indexFolder } from "../parts/indexing.js";
import { shapeOf } from "../parts/marks.js";
import { targetPanel } from "../parts/targets.js";

export const title = "Search";

const FIRST_HITS = 48;

const collection = new Value("");
/** A search is for one object. */
const object = new Value("");
let last = null; // The last search, so that coming back from one of its pictures is instant.

export function open(signal) {
  const [picker, gallery] = [h("div"), h("section.page.stack", { "aria-label": "Hits" })];
  const bar = h("progress", { hidden: true, "aria-label": "Indexing" });
  const indexer = (kind) => button("Index a folder", () => index(bar, signal), { kind, symbol: "plus" });
  load(gallery, signal, async () => {
    const collections = await api.json(api.get("collections", {}, signal));
    if (collections.length === 0) return noCollections(indexer("primary"));
    fill(picker, collectionPicker(collections));
    const hits = h(".stack.grow");
    follow([collection, object, ...TARGET], signal, (run) => show(hits, FIRST_HITS, run));
    return hits;
  });
  onPaste(signal, addExampleFiles);
  const where = section("In the collection", picker, indexer("drop"), bar);
  return h(".split", targetPanel(signal, objectPicker(signal), where), gallery);
}

function noCollections(indexer) {
  const text =
    "Index a folder once, here or with findling index, and then ask which of its pictures show an object.";
  return empty("search", "No collections yet", text, indexer);
}

async function index(bar, signal) {
  const name = await indexFolder(bar);
  if (name === null) return;
  [collection.value, last] = [name, null];
  if (!signal.aborted) refresh();
}

function collectionPicker(collections) {
  if (!collections.some(({ name }) => name === collection.value)) collection.value = collections[0].name;
  const choices = collections.map(({ name, pictures }) => [
    name,
    `${name} · ${counted(pictures, "picture")}`,
  ]);
  const list = set(
    select(choices, collection.value, (name) => (collection.value = name)),
    { "aria-label": "Collection" },
  );
  return h(".row.tight", list, iconButton("trash", "Delete the collection", destroy));
}

async function destroy() {
  const loss = "Its index goes, and any copies on the gateway. Your own files stay.";
  if (!(await confirmed(`Delete ${collection.value}?`, "Delete", loss))) return;
  await api.remove("collections", { collection: collection.value });
  refresh();
}

function objectPicker(signal) {
  const place = h("div");
  follow(TARGET, signal, async (run) => {
    const names = await objectNames();
    const choices = names.map((name) => [name, name]);
    const list = select(choices, object.value, (name) => (object.value = name));
    if (!run.aborted) refill(place, names.length > 1 && field("Object", list));
  });
  return place;
}

function show(place, top, signal) {
  const advice = "Add an example, or choose a catalog.";
  if (!target()) return fill(place, empty("search", "Which pictures show it?", advice));
  const more = () => show(place, undefined, signal);
  load(place, signal, async () => haul(await search(top, signal), more, signal), "Searching");
}

async function search(top, signal) {
  const inputs = [collection, object, ...TARGET].map(({ value }) => value);
  if (top && last?.inputs.every((input, index) => input === inputs[index])) return last.found;
  const names = await objectNames();
  const objects = names.includes(object.value) ? object.value : names[0];
  const fields = { ...target(), collection: collection.value, objects, top };
  last = { inputs, found: await api.json(api.post("search", fields, signal)) };
  return last.found;
}

function haul({ hits, unverified, checked, pictures, stopped_early }, more, signal) {
  const effort = `Of ${counted(pictures, "picture")}, the index chose ${checked} for a close look.`;
  return [
    h(
      "header.row.wrap",
      h(
        "div",
        h("h1", { role: "status" }, `${counted(hits.length, "picture")} with a hit`),
        h("p.hint", effort),
      ),
      hits.length > 0 &&
        h(
          ".end",
          downloads("hits", () => hits),
        ),
    ),
    unverified.length > 0 &&
      h(
        "p.note",
        `${counted(unverified.length, "candidate")} could not be checked. `,
        sentence(unverified[0].error),
      ),
    hits.length > 0
      ? h(
          "ul.gallery",
          hits.map((hit) => card(hit, signal)),
        )
      : empty("search", "No picture shows it", "Try another view of the object, cut close."),
    stopped_early &&
      h(".row", h("p.muted", "These are the best. There may be more."), button("Find all", more)),
  ];
}

function card(hit, signal) {
  const names = { collection: collection.value, id: hit.id };
  const name = hit.image.split(/[\\/]/).at(-1);
  const picture = thumbnail(() =>
    api.picture(api.get("collections/thumbnail", { ...names, page: hit.page }, signal)),
  );
  async function openInFind() {
    const file = new File([await (await api.get("collections/picture", names)).blob()], name);
    scene.value = { files: [file], index: 0, page: hit.page ?? 1 };
    go("find");
  }
  const outlines = svg("svg", { viewBox: `0 0 ${hit.width} ${hit.height}` }, hit.detections.map(shapeOf));
  const caption = h("span.row", h("span.clipped", name), h("b.score", hit.detections[0].score.toFixed(2)));
  return h(
    "li",
    h("button.bare", { onclick: openInFind, title: hit.image }, h("span.frame", picture, outlines), caption),
  );
}
