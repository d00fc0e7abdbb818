// A picture to zoom and pan, with marks on top in the picture's own pixels.
import { iconButton } from "../core/controls.js";
import { fill, h, set, svg } from "../core/dom.js";
import { showBlob } from "../core/pictures.js";
import { Value } from "../core/state.js";
import { listenForGestures } from "./gestures.js";
import { Selection } from "./selection.js";

const MARGIN = 8; // Screen pixels around a picture that fits.
const MOST_ZOOM = 40;
const STEP = 1.5;

export class Viewer {
  /** Screen pixels for each of the picture's, and where its corner lies. */
  zoom = 1;
  left = 0;
  top = 0;
  width = 1;
  height = 1;
  /** Whether a drag draws a box. If not, it pans. */
  boxing = new Value(false);
  #fitted = true;

  /** `boxActions(box)` gives the controls to offer once a box is drawn. Without it, none can be. */
  constructor(label, signal, boxActions) {
    this.image = h("img", { alt: "", draggable: "false" });
    this.marks = svg("g");
    this.labels = h(".labels", { "aria-hidden": true });
    this.selection = boxActions && new Selection(this, boxActions);
    this.overlay = svg("svg", { "aria-hidden": true }, this.marks, this.selection?.shape);
    this.sheet = h(".sheet", this.image, this.overlay, this.labels);
    const keys = `Arrows pan, plus and minus zoom, and 0 fits.${boxActions ? " B starts a box." : ""}`;
    this.surface = h(
      ".surface",
      { tabindex: 0, role: "application", "aria-label": `${label}. ${keys}` },
      this.sheet,
    );
    this.element = h(".viewer", this.surface, this.selection?.bar, this.#tools());
    listenForGestures(this);
    const resizing = new ResizeObserver(() => this.#fitted && this.fit());
    resizing.observe(this.surface);
    signal.addEventListener("abort", () => resizing.disconnect());
  }

  /** Another picture of the same size keeps the view, so that layers can be compared. */
  async show({ blob, width, height }) {
    const same = width === this.width && height === this.height;
    Object.assign(this, { width, height });
    set(this.overlay, { viewBox: `0 0 ${width} ${height}` });
    this.selection?.clear();
    if (!same) this.fit();
    await showBlob(this.image, blob);
  }

  mark(shapes = [], labels = []) {
    fill(this.marks, shapes);
    fill(this.labels, labels);
    this.#thinLabels();
  }

  fit() {
    this.#frame([0, 0, this.width, this.height], this.#fittingZoom());
    this.#fitted = true;
    this.boxing.value = Boolean(this.selection);
  }

  /** Bring a box to the middle, with some of its surroundings. */
  focusOn(box) {
    const { clientWidth, clientHeight } = this.surface;
    const zoom = Math.min(clientWidth / box[2], clientHeight / box[3]) / 2;
    if (zoom <= this.#fittingZoom()) return this.fit();
    this.#leaveFit();
    this.#frame(box, Math.min(zoom, MOST_ZOOM / 4));
  }

  /** The point (x, y) of the surface stays where it is. */
  zoomBy(factor, x = this.surface.clientWidth / 2, y = this.surface.clientHeight / 2) {
    const zoom = Math.min(this.zoom * factor, MOST_ZOOM);
    if (zoom <= this.#fittingZoom()) return this.fit();
    this.#leaveFit();
    this.#place(x - ((x - this.left) * zoom) / this.zoom, y - ((y - this.top) * zoom) / this.zoom, zoom);
  }

  /** The picture never leaves the middle of the surface. */
  panBy(dx, dy) {
    const within = (corner, side, room) => Math.min(room / 2, Math.max(room / 2 - side * this.zoom, corner));
    const { clientWidth, clientHeight } = this.surface;
    this.#place(
      within(this.left + dx, this.width, clientWidth),
      within(this.top + dy, this.height, clientHeight),
    );
  }

  /** The picture's nearest pixel corner to a point of the surface. */
  pointAt(x, y) {
    const within = (value, side) => Math.min(side, Math.max(0, Math.round(value / this.zoom)));
    return [within(x - this.left, this.width), within(y - this.top, this.height)];
  }

  /** Whoever has just zoomed in wants to look around. */
  #leaveFit() {
    if (this.#fitted) this.boxing.value = false;
    this.#fitted = false;
  }

  #fittingZoom() {
    const room = (side) => Math.max(side - 2 * MARGIN, MARGIN);
    const { clientWidth, clientHeight } = this.surface;
    return Math.min(room(clientWidth) / this.width, room(clientHeight) / this.height, MOST_ZOOM / 10);
  }

  #frame([x, y, width, height], zoom) {
    const { clientWidth, clientHeight } = this.surface;
    this.#place(clientWidth / 2 - (x + width / 2) * zoom, clientHeight / 2 - (y + height / 2) * zoom, zoom);
  }

  #place(left, top, zoom = this.zoom) {
    if (zoom !== this.zoom) requestAnimationFrame(() => this.#thinLabels());
    Object.assign(this, { left, top, zoom });
    const sides = { left, top, width: this.width * zoom, height: this.height * zoom };
    for (const [name, pixels] of Object.entries(sides)) this.sheet.style[name] = `${pixels}px`;
    this.sheet.style.setProperty("--zoom", zoom);
    this.sheet.classList.toggle("pixels", zoom > 4);
  }

  /** A label gives way to any earlier one that it would touch. */
  #thinLabels() {
    const labels = [...this.labels.children];
    const taken = [];
    labels
      .map((label) => label.getBoundingClientRect())
      .forEach((box, index) => {
        const crowded = taken.some(
          (o) => o.left < box.right && box.left < o.right && o.top < box.bottom && box.top < o.bottom,
        );
        labels[index].classList.toggle("crowded", crowded);
        if (!crowded) taken.push(box);
      });
  }

  #tools() {
    const mode = (symbol, label, boxing) => {
      const tool = iconButton(symbol, label, () => (this.boxing.value = boxing));
      this.boxing.addEventListener("change", () => (tool.ariaPressed = this.boxing.value === boxing));
      return tool;
    };
    this.boxing.addEventListener("change", () => this.surface.classList.toggle("boxing", this.boxing.value));
    return h(
      ".floating.tools",
      this.selection && [mode("box", "Draw a box (B)", true), mode("move", "Pan", false), h("hr")],
      iconButton("plus", "Zoom in (+)", () => this.zoomBy(STEP)),
      iconButton("minus", "Zoom out (−)", () => this.zoomBy(1 / STEP)),
      iconButton("fit", "Fit (0)", () => this.fit()),
    );
  }
}
