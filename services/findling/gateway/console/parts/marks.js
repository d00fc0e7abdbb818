// Detections as they are drawn on a scene.
import { h, svg } from "../core/dom.js";
import { outline } from "./masks.js";

// Light, so that they show on a photo and carry dark text.
const COLOURS = [
  "#5eead4",
  "#fcd34d",
  "#f9a8d4",
  "#93c5fd",
  "#bef264",
  "#fdba74",
  "#c4b5fd",
  "#fca5a5",
  "#67e8f9",
];
const CROWD = 24; // With more detections than this, labels would hide them.

const names = new Map();
const paths = new WeakMap();

export function colourOf(object) {
  if (!names.has(object)) names.set(object, COLOURS[names.size % COLOURS.length]);
  return names.get(object);
}

export function pathOf(detection) {
  if (!paths.has(detection)) paths.set(detection, outline(detection.mask));
  return paths.get(detection);
}

export const labelOf = ({ object, score }) => `${object} ${score.toFixed(2)}`;

export const crowded = (detections) => detections.length > CROWD;

/** The outline, over a dark rim. */
export function shapeOf(detection) {
  const d = pathOf(detection);
  return svg(
    "g.outline",
    { "--colour": colourOf(detection.object) },
    svg("path.rim", { d }),
    svg("path", { d }),
  );
}

export function tagOf(detection) {
  const [x, y, width] = detection.box;
  return h(
    "span.tag",
    { "--colour": colourOf(detection.object), "--x": x + width / 2, "--y": y },
    labelOf(detection),
  );
}

/** Draw detections on a viewer, the best on top, and give each one's marks. */
export function markAll(viewer, detections) {
  const marks = detections.map((detection) => [shapeOf(detection), tagOf(detection)]);
  viewer.mark(
    marks.map(([shape]) => shape).reverse(),
    marks.map(([, tag]) => tag),
  );
  viewer.labels.classList.toggle("many", crowded(detections));
  return marks;
}
