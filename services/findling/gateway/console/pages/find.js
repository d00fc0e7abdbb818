// Find: a scene, what to look for, and what is there. Any change searches again.
import { link } from "../core/address.js";
import * as api from "../core/api.js";
import { button } from "../core/controls.js";
import { fill, h } from "../core/dom.js";
import { empty, load } from "../core/notices.js";
import { preview } from "../core/pictures.js";
import { follow, Value } from "../core/state.js";
import { duration } from "../core/words.js";
import { matchedViews, scene, TARGET, target } from "../parts/bench.js";
import { downloads } from "../parts/downloads.js";
import { counts, detectionList } from "../parts/results.js";
import { sceneFields, sceneStage } from "../parts/stage.js";
import { targetPanel } from "../parts/targets.js";
import { boxActions, detectionActions } from "../parts/teaching.js";
import { Viewer } from "../parts/viewer.js";

export const title = "Find";

const LOWEST_SCORE = 0.01;
const USUAL_SCORE = 0.5; // Where the slider rests. A calibrated catalog has a threshold for each object.

/** The least score that is shown, or null for the recogniser's own thresholds. */
const least = new Value(null);

export function open(signal) {
  const viewer = new Viewer("The scene", signal, boxActions);
  const panel = h("aside.panel.results", { "aria-label": "Results" });
  follow([scene, ...TARGET], signal, (run) => {
    viewer.mark();
    viewer.selection.clear();
    if (scene.value && target()) load(panel, run, () => search(viewer, run), "Searching");
    else fill(panel, guidance());
  });
  return h(".bench", targetPanel(signal), sceneStage(viewer, signal), panel);
}

function guidance() {
  if (!scene.value)
    return empty("search", "Results appear here", "Each with its outline, its score and its pose.");
  return empty("box", "Now show what to look for", "Drag a box around it on the scene, or add an example.");
}

async function search(viewer, signal) {
  const fields = { ...target(), ...sceneFields(scene.value) };
  const found = filtered(fields, signal);
  const [line, picture] = await Promise.all([found(), preview(fields.scene, fields.page)]);
  const [heading, summary, list] = [h("h2", { role: "status" }), h("div"), h(".grow.scrolling")];
  const viewOf = matchedViews(signal);
  let shown = null;
  follow([least], signal, async (run) => {
    const next = await found();
    if (run.aborted || next.detections.length === shown?.detections.length) return;
    const { detections } = (shown = next);
    fill(heading, `${detections.length} found`);
    fill(summary, counts(detections));
    const rows = detectionList(viewer, detections, picture, viewOf, detectionActions);
    fill(list, detections.length > 0 ? rows : nothing());
  });
  return [
    h("section", h(".row", heading, h("small.end", duration(line.elapsed_ms))), summary, slider(signal)),
    list,
    downloads(line.image, () => [shown], picture),
  ];
}

/** Gives the scene's line for the slider's place. The gateway is asked at most twice, however it moves. */
function filtered(fields, signal) {
  const ask = (more) =>
    api.json(api.post(fields.catalog ? "detect" : "find", { ...fields, ...more }, signal));
  let [usual, weak] = [null, null];
  return async () => {
    if (least.value === null) return (usual ??= ask());
    const line = await (weak ??= ask({ min_score: LOWEST_SCORE }));
    return { ...line, detections: line.detections.filter(({ score }) => score >= least.value) };
  };
}

function slider(signal) {
  const range = { type: "range", min: LOWEST_SCORE, max: 1, step: 0.01, "aria-label": "Least score" };
  const input = h("input", { ...range, oninput: () => (least.value = input.valueAsNumber) });
  const [figure, reset] = [h("b.end"), button("Reset", () => (least.value = null), { kind: "link" })];
  follow([least], signal, () => {
    input.value = least.value ?? USUAL_SCORE;
    fill(figure, least.value?.toFixed(2) ?? "automatic");
    reset.hidden = least.value === null;
  });
  return h(".slider", h(".row", h("span", "Least score"), reset, figure), input);
}

function nothing() {
  const advice = "Lower the least score to see near misses, or add a view from the same side.";
  return empty("search", "Nothing found", advice, h("a.button", { href: link("inspect") }, "See why"));
}
