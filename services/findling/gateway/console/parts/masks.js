// A detection's mask, from COCO's compressed run lengths to an outline or a file.
import { h } from "../core/dom.js";

const SMOOTHING = 3; // Steps to either side. More would round the corners off.

/** The mask's runs down its columns, as [x, top, bottom]. */
function spans({ size: [height], counts }) {
  const found = [];
  let at = 0;
  runLengths(counts).forEach((length, index) => {
    const end = at + length;
    while (index % 2 && at < end) {
      const [x, top] = [Math.floor(at / height), at % height];
      const bottom = Math.min(height, top + end - at);
      found.push([x, top, bottom]);
      at += bottom - top;
    }
    at = end;
  });
  return found;
}

/** Signed numbers in groups of five bits. From the fourth on, each is added to the one two before. */
function runLengths(text) {
  const runs = [];
  let [value, weight] = [0, 1];
  for (const letter of text) {
    const bits = letter.charCodeAt(0) - 48;
    value += (bits & 31) * weight;
    weight *= 32;
    if (bits & 32) continue;
    runs.push(value - (bits & 16 ? weight : 0) + (runs.length > 2 ? runs.at(-2) : 0));
    [value, weight] = [0, 1];
  }
  return runs;
}

/** The border's steps of one pixel, clockwise: from each corner, the corners that follow it. */
function border(mask, key) {
  const steps = new Map();
  const step = (from, to) => steps.set(from, [...(steps.get(from) ?? []), to]);
  const columns = Map.groupBy(spans(mask), ([x]) => x);
  for (const [x, top, bottom] of [...columns.values()].flat()) {
    step(key(x, top), key(x + 1, top));
    step(key(x + 1, bottom), key(x, bottom));
    for (const y of beside(top, bottom, columns.get(x - 1))) step(key(x, y + 1), key(x, y));
    for (const y of beside(top, bottom, columns.get(x + 1))) step(key(x + 1, y), key(x + 1, y + 1));
  }
  return steps;
}

/** The rows from `top` to `bottom` that no span of the next column covers. */
function* beside(top, bottom, neighbours = []) {
  let y = top;
  for (const [, from, to] of [...neighbours, [0, bottom, bottom]]) {
    for (; y < Math.min(from, bottom); y++) yield y;
    y = Math.max(y, to);
  }
}

/** Each point is the mean of itself and its neighbours, which takes the stairs out of a loop. */
function smoothed(loop) {
  const reach = Math.min(SMOOTHING, Math.floor(loop.length / 40));
  return loop.map((_, index) => {
    const near = Array.from({ length: 2 * reach + 1 }, (_, step) =>
      loop.at((index + step - reach) % loop.length),
    );
    return [0, 1].map((axis) => (near.reduce((sum, point) => sum + point[axis], 0) / near.length).toFixed(1));
  });
}

/** An SVG path through the middles of the border's steps. */
export function outline(mask) {
  const stride = mask.size[0] + 1;
  const steps = border(mask, (x, y) => x * stride + y);
  const middle = (a, b) => [
    (Math.floor(a / stride) + Math.floor(b / stride)) / 2,
    ((a % stride) + (b % stride)) / 2,
  ];
  let path = "";
  for (const start of steps.keys()) {
    const loop = [];
    for (let at = start, next; (next = steps.get(at).pop()) !== undefined; at = next)
      loop.push(middle(at, next));
    if (loop.length > 0) path += `M${smoothed(loop).join(" ")}Z`;
  }
  return path;
}

/** A PNG of the scene's size, opaque on the object. */
export async function maskFile(mask) {
  const canvas = h("canvas", { height: mask.size[0], width: mask.size[1] });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "white";
  for (const [x, top, bottom] of spans(mask)) pen.fillRect(x, top, 1, bottom - top);
  return new File([await new Promise((resolve) => canvas.toBlob(resolve))], "mask.png");
}
