// Inspect: what each stage saw, what became of each candidate, and where the time went.
import * as api from "../core/api.js";
import { choice, section, select, tick } from "../core/controls.js";
import { enlarge } from "../core/dialogs.js";
import { fill, h, svg } from "../core/dom.js";
import { empty, load } from "../core/notices.js";
import { follow, Value } from "../core/state.js";
import { counted, duration, sentence } from "../core/words.js";
import { scene, TARGET, target } from "../parts/bench.js";
import { sceneFields, sceneStage } from "../parts/stage.js";
import { targetPanel } from "../parts/targets.js";
import { Viewer } from "../parts/viewer.js";

export const title = "Inspect";

const PRESETS = [
  ["", "The gateway's own"],
  ["mascot", "MASCOT: graphs of features"],
  ["memori", "MEMORI: groups of regions"],
];

const preset = new Value("");
const tab = new Value("Layers");
const switchedOn = new Set(["dim", "graph"]);

export function open(signal) {
  const viewer = new Viewer("The scene", signal);
  const [sheets, panel] = [h(".sheets"), h("aside.panel.results", { "aria-label": "Findings" })];
  viewer.image.after(sheets);
  follow([scene, preset, ...TARGET], signal, (run) => {
    fill(sheets);
    viewer.mark();
    const why =
      "Give a scene and what to look for, to see each stage's work and why a candidate was rejected.";
    if (scene.value && target()) load(panel, run, () => inspect(viewer, sheets, run), "Inspecting");
    else fill(panel, empty("layers", "Watch the method work", why));
  });
  const method = select(PRESETS, preset.value, (name) => (preset.value = name));
  method.ariaLabel = "Method";
  return h(".bench", targetPanel(signal, section("Method", method)), sceneStage(viewer, signal), panel);
}

async function inspect(viewer, sheets, signal) {
  const fields = { ...target(), ...sceneFields(scene.value), preset: preset.value || undefined };
  const found = await api.json(api.post("inspect", fields, signal));
  const parts = {
    Layers: layers(found.layers, sheets),
    Candidates: candidates(found, viewer),
    Time: times(found),
  };
  const [body, choices] = [h(".grow.scrolling"), Object.keys(parts).map((name) => [name, name])];
  follow([tab], signal, () => fill(body, parts[tab.value]));
  return [choice("segments", "Show", choices, tab.value, (name) => (tab.value = name)), body];
}

function layers(list, sheets) {
  if (!list.some(({ name }) => switchedOn.has(name))) switchedOn.add("detections");
  const dimmer = { name: "dim", title: "Dim the scene", caption: "Lines and points then stand out." };
  const rows = [dimmer, ...list].map(({ name, title, caption, picture }) => {
    const sheet = picture ? h("img", { src: picture, alt: "" }) : h(".dimmer");
    sheet.hidden = !switchedOn.has(name);
    sheets.append(sheet);
    const toggle = (on) => {
      sheet.hidden = !on;
      switchedOn[on ? "add" : "delete"](name);
    };
    return h("li", tick([h("strong", title), h("small", caption)], switchedOn.has(name), toggle));
  });
  return h("ul.rows.layers", rows);
}

function candidates({ candidates, others, advice }, viewer) {
  return h(
    ".stack",
    h(
      "ol.rows.candidates",
      candidates.map((one) => h("li", candidate(one, viewer))),
    ),
    others > 0 && h("p.hint", `And ${counted(others, "weaker candidate")}.`),
    advice.map((text) => h("p.note", text)),
  );
}

function candidate({ object, score, verdict, reason, evidence, picture, box }, viewer) {
  const clue = ({ words, weight }) => h(weight < 0 ? "li.against" : "li.for", words);
  const badge = h(verdict === "reported" ? "span.badge.good" : "span.badge", verdict);
  const image = h("img.comparison", { src: picture, alt: "The view, the scene, and where they disagree" });
  const spot = svg("rect.spot", { x: box[0], y: box[1], width: box[2], height: box[3] });
  function ontoggle({ target }) {
    if (!target.open) return spot.remove();
    viewer.mark(spot);
    viewer.focusOn(box);
  }
  return h(
    "details",
    { name: "candidate", ontoggle },
    h("summary", h("strong.clipped", object), badge, h("b.score", score.toFixed(2))),
    h(
      ".stack",
      h("p", sentence(reason)),
      h("button.bare", { onclick: () => enlarge(image), title: "Enlarge" }, image),
      h("ul.clues", evidence.map(clue)),
    ),
  );
}

function times({ timings }) {
  const longest = Math.max(...timings.map(({ ms }) => ms));
  const row = ({ stage, implementation, ms }) =>
    h(
      "li.stack.tight",
      h(".row", h("strong", stage), h("small", implementation), h("b.score", duration(ms))),
      h("progress", { value: ms, max: longest, "aria-hidden": true }),
    );
  return h(
    ".stack",
    h("ul.rows.times", timings.map(row)),
    h("p.hint", "Independent stages run side by side."),
  );
}
