// A scene's detections: their counts, and a row for each that is tied to its outline.
import { h } from "../core/dom.js";
import { colourOf, markAll } from "./marks.js";

const CROP = 112; // Pixels of a row's piece of the scene.

export function counts(detections) {
  const groups = [...Map.groupBy(detections, ({ object }) => object)];
  groups.sort(([, some], [, others]) => others.length - some.length);
  const chip = ([object, all]) => h("li.chip", swatch(object), h("span.clipped", object), h("b", all.length));
  return h("ul.row.wrap.tight", { "aria-label": "Counts" }, groups.map(chip));
}

export function swatch(object) {
  return h("span.swatch", { "--colour": colourOf(object) });
}

/** Marks the viewer too. `viewOf(detection)` gives the matched view's picture, and `actionsOf` buttons. */
export function detectionList(viewer, detections, picture, viewOf, actionsOf) {
  const marks = markAll(viewer, detections);
  const bitmap = createImageBitmap(picture.blob);
  const rows = detections.map((detection, index) => {
    const [shape] = marks[index];
    const pictures = h("span.twins", viewOf(detection), crop(bitmap, picture, detection.box));
    const opener = h(
      "button.bare",
      { onclick: () => viewer.focusOn(detection.box) },
      pictures,
      facts(detection),
    );
    const row = h("li", opener, h(".actions", actionsOf(detection)));
    const light = (on) => () => [row, ...marks[index]].forEach((part) => part.classList.toggle("lit", on));
    row.onpointerenter = shape.onpointerenter = opener.onfocus = light(true);
    row.onpointerleave = shape.onpointerleave = opener.onblur = light(false);
    shape.onclick = () => opener.focus();
    return row;
  });
  return h("ol.rows.detections", { "aria-label": "Detections" }, rows);
}

function facts({ object, view, score, scale, angle, visible, mirrored, ambiguous, runner_up }) {
  const pose = [`×${scale.toFixed(2)}`, `${Math.round(angle) + 0}°`.replace("-", "−")];
  if (visible < 0.95) pose.push(`${Math.round(visible * 100)}% seen`);
  if (mirrored) pose.push("mirrored");
  return h(
    "span.facts",
    { title: `The view ${view}, on the left, and what it matched` },
    h("span.row", swatch(object), h("strong.clipped", object), h("b.score", score.toFixed(2))),
    h("small", pose.join(" · ")),
    ambiguous && runner_up && h("small.warning", `or ${runner_up.object}`),
  );
}

function crop(bitmap, { width }, [x, y, across, down]) {
  const canvas = h("canvas.thumbnail", { width: CROP, height: CROP });
  const side = 1.1 * Math.max(across, down);
  bitmap.then((image) => {
    const square = [x + (across - side) / 2, y + (down - side) / 2, side, side].map(
      (n) => (n * image.width) / width,
    );
    Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" }).drawImage(
      image,
      ...square,
      0,
      0,
      CROP,
      CROP,
    );
  });
  return canvas;
}
