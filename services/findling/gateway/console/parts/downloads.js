// A scene's results as files, with the detections that are shown.
import { button } from "../core/controls.js";
import { h } from "../core/dom.js";
import { download } from "../core/files.js";
import { showBlob } from "../core/pictures.js";
import { stem } from "../core/words.js";
import { colourOf, crowded, labelOf, pathOf } from "./marks.js";

// Those of the command's --csv.
const COLUMNS = [
  ..."image object view score x y width height center_x center_y".split(" "),
  ..."scale angle visible mirrored ambiguous page".split(" "),
];
const INK = "#101413";

/** `lines()` gives the scenes' results. With the `picture` of the only one, it can be drawn too. */
export function downloads(name, lines, picture) {
  const offer = (label, suffix, make) =>
    button(label, async () => download(stem(name) + suffix, await make(await lines())), {
      symbol: "download",
    });
  return h(
    ".row.downloads",
    { role: "group", "aria-label": "Download" },
    offer("JSON", ".jsonl", (all) => new Blob(all.map((line) => `${JSON.stringify(line)}\n`))),
    offer("CSV", ".csv", csv),
    picture && offer("Picture", "-found.png", ([line]) => drawing(picture, line)),
  );
}

function csv(lines) {
  const rows = lines.flatMap(({ image, page = "", detections = [] }) =>
    detections.map((d) => {
      const place = [...d.box, ...d.center, d.scale, d.angle, d.visible];
      return [image, d.object, d.view, d.score, ...place, Number(d.mirrored), Number(d.ambiguous), page];
    }),
  );
  const text = [COLUMNS, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`);
  return new Blob(["\ufeff", ...text]); // Without the byte order mark, Excel garbles accents.
}

/** A name is never a formula. */
function cell(value) {
  if (typeof value !== "string") return value;
  const text = /^[=+\-@\t\r]./s.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

async function drawing({ blob }, { width, height, detections }) {
  const image = h("img");
  await showBlob(image, blob);
  const canvas = h("canvas", { width: image.naturalWidth, height: image.naturalHeight });
  const pen = canvas.getContext("2d");
  const unit = Math.max(1, Math.sqrt(width * height) / 500);
  pen.scale(canvas.width / width, canvas.height / height);
  pen.drawImage(image, 0, 0, width, height);
  for (const detection of detections.toReversed()) drawOutline(pen, detection, unit);
  for (const detection of crowded(detections) ? [] : detections.toReversed())
    drawLabel(pen, detection, unit, width);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

function drawOutline(pen, detection, unit) {
  for (const [strokeStyle, lineWidth] of [
    [INK, 3.5 * unit],
    [colourOf(detection.object), 2 * unit],
  ]) {
    Object.assign(pen, { strokeStyle, lineWidth, lineJoin: "round" }).stroke(new Path2D(pathOf(detection)));
  }
}

function drawLabel(pen, detection, unit, room) {
  const [text, [x, y, width]] = [labelOf(detection), detection.box];
  Object.assign(pen, { font: `600 ${12 * unit}px system-ui`, fillStyle: colourOf(detection.object) });
  const [across, down] = [pen.measureText(text).width + 8 * unit, 17 * unit];
  const [left, top] = [Math.max(0, Math.min(x + (width - across) / 2, room - across)), Math.max(0, y - down)];
  pen.fillRect(left, top, across, down);
  Object.assign(pen, { fillStyle: INK }).fillText(text, left + 4 * unit, top + 13 * unit);
}
