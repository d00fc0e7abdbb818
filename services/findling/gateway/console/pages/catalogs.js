// Catalogs: the list of them, and the one that is open.
import { go, link, refresh } from "../core/address.js";
import * as api from "../core/api.js";
import { button, iconButton, section } from "../core/controls.js";
import { askName, confirmed } from "../core/dialogs.js";
import { fill, h } from "../core/dom.js";
import { chooser, download } from "../core/files.js";
import { empty, load } from "../core/notices.js";
import { counted, stem } from "../core/words.js";
import { catalog as lookedFor, revision, sampleExamples } from "../parts/bench.js";
import { calibration } from "../parts/calibration.js";
import { objects } from "../parts/objects.js";
import { addViews } from "../parts/teaching.js";

export const title = "Catalogs";

const TABS = { objects: ["Objects", objects], calibration: ["Calibration", calibration] };

let scrolled = {}; // A change draws the page anew, and the user keeps their place.

export function open(signal, { catalog, tab }) {
  revision.value++;
  const [list, page] = [h("ul.menu"), h("section.page.stack")];
  page.onscroll = () => (scrolled = { address: location.hash, top: page.scrollTop });
  load(page, signal, async () => {
    const catalogs = await api.json(api.get("catalogs", {}, signal));
    if (catalogs.length === 0) return none();
    const chosen = catalogs.find(({ name }) => name === catalog) ?? catalogs[0];
    fill(
      list,
      catalogs.map((one) => entry(one, one === chosen)),
    );
    return detail(chosen, Object.hasOwn(TABS, tab) ? tab : "objects", signal);
  });
  const adder = button("New catalog", create, { kind: "drop", symbol: "plus" });
  const importer = chooser("Import a file", upload, {
    kind: "quiet",
    symbol: "upload",
    multiple: false,
    accept: ".findling",
  });
  return h(".split", h("aside.panel", section("Catalogs", list, adder, importer)), page);
}

function none() {
  const text = "A catalog keeps the views of your objects, ready to be found in any scene, from any program.";
  const actions = [
    button("New catalog", create, { kind: "primary" }),
    button("Start from the sample", fromSample),
  ];
  return empty("catalog", "No catalogs yet", text, ...actions);
}

function entry({ name, objects }, current) {
  const attributes = { href: link("catalogs", { catalog: name }), "aria-current": current };
  return h("li", h("a", attributes, h("span.clipped", name), h("small", counted(objects, "object"))));
}

function detail({ name, ...size }, tab, signal) {
  const tabLink = ([key, [label]]) =>
    h("a", { href: link("catalogs", { catalog: name, tab: key }), "aria-current": key === tab }, label);
  const body = h(".stack.grow");
  load(body, signal, () => TABS[tab][1](name, signal)).then(() => {
    if (scrolled.address === location.hash) body.parentElement?.scrollTo({ top: scrolled.top });
  });
  return [
    h(
      "header.row.wrap",
      h(
        "div",
        h("h1", name),
        h("p.hint", `${counted(size.objects, "object")} · ${counted(size.views, "view")}`),
      ),
      h(
        ".row.end",
        size.views > 0 && button("Find these", () => findWith(name), { symbol: "search" }),
        iconButton("download", "Export the catalog", () => save(name)),
        iconButton("trash", "Delete the catalog", () => destroy(name, size.views)),
      ),
    ),
    h("nav.tabs", { "aria-label": "The catalog" }, Object.entries(TABS).map(tabLink)),
    body,
  ];
}

function findWith(name) {
  lookedFor.value = name;
  go("find");
}

async function create() {
  const name = await askName("A new catalog", "Create", "Name");
  if (name === null) return;
  await api.post("catalogs", { catalog: name });
  go("catalogs", { catalog: name });
}

async function fromSample() {
  const files = await sampleExamples();
  await addViews(
    "sample",
    files.map((file) => ({ file, object: stem(file.name) })),
  );
  refresh();
}

async function upload([file]) {
  const catalog = await askName("Import a catalog", "Import", "Name", stem(file.name));
  if (catalog === null) return;
  await api.post("catalogs/import", { file, catalog });
  go("catalogs", { catalog });
}

async function save(catalog) {
  download(`${catalog}.findling`, await (await api.get("catalogs/export", { catalog })).blob());
}

async function destroy(name, views) {
  if (
    !(await confirmed(`Delete ${name}?`, "Delete", `Its ${counted(views, "view")} cannot be brought back.`))
  )
    return;
  await api.remove("catalogs", { catalog: name });
  refresh();
}
