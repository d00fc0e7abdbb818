// Search: which pictures of a collection show the object?
import { go } from "../core/address.js";
import * as api from "../core/api.js";
import { button, field, section, select } from "../core/controls.js";
import { fill, h, svg } from "../core/dom.js";
import { onPaste } from "../core/files.js";
import { empty, load } from "../core/notices.js";
import { thumbnail } from "../core/pictures.js";
import { follow, Value } from "../core/state.js";
import { counted, sentence } from "../core/words.js";
import { addExampleFiles, scene, TARGET, target } from "../parts/bench.js";
import { downloads } from "../parts/downloads.js";
import { shapeOf } from "../parts/marks.js";
import { targetPanel } from "../parts/targets.js";

export const title = "Search";

const FIRST_HITS = 48;

const collection = new Value("");
let last = null; // The last search, so that coming back from one of its pictures is instant.

export function open(signal) {
  const [picker, gallery] = [h(".stack"), h("section.page.stack", { "aria-label": "Hits" })];
  load(gallery, signal, async () => {
    const collections = await api.json(api.get("collections", {}, signal));
    if (collections.length === 0) return noCollections();
    fill(picker, section("In", collectionPicker(collections)));
    const hits = h(".stack.grow");
    follow([collection, ...TARGET], signal, (run) => show(hits, FIRST_HITS, run));
    return hits;
  });
  onPaste(signal, addExampleFiles);
  return h(".split", targetPanel(signal, picker), gallery);
}

function noCollections() {
  const text =
    "A collection is a set of pictures that is indexed once, and then searched quickly. To make one:";
  const command = h("pre", "findling index photos ~/Pictures --server HOST:PORT");
  return empty("search", "No collections yet", text, command);
}

function collectionPicker(collections) {
  if (!collections.some(({ name }) => name === collection.value)) collection.value = collections[0].name;
  const choices = collections.map(({ name, pictures }) => [
    name,
    `${name} · ${counted(pictures, "picture")}`,
  ]);
  return field(
    "Collection",
    select(choices, collection.value, (name) => (collection.value = name)),
  );
}

function show(place, top, signal) {
  if (!target())
    return fill(place, empty("search", "Which pictures show it?", "Add an example, or choose a catalog."));
  const more = () => show(place, undefined, signal);
  load(place, signal, async () => haul(await search(top, signal), top, more, signal), "Searching");
}

async function search(top, signal) {
  const inputs = [top, ...[collection, ...TARGET].map(({ value }) => value)];
  if (last?.inputs.every((input, index) => input === inputs[index])) return last.found;
  const found = await api.json(
    api.post("search", { ...target(), collection: collection.value, top }, signal),
  );
  last = { inputs, found };
  return found;
}

function haul({ hits, unverified, checked, pictures, stopped_early }, top, more, signal) {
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
        sentence(unverified[0].reason),
      ),
    stopped_early && hits.length !== top && h("p.note", "The search stopped early, so there may be more."),
    hits.length > 0
      ? h(
          "ul.gallery",
          hits.map((hit) => card(hit, signal)),
        )
      : empty("search", "No picture shows it", "Try another view of the object, cut close."),
    hits.length === top && h(".row", button("Find all", more)),
  ];
}

function card(hit, signal) {
  const names = { collection: collection.value, hash: hit.hash };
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
