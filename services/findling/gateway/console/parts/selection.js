// The box that is drawn on a viewer, and the bar that offers what can be done with it.
import { iconButton } from "../core/controls.js";
import { fill, h, set, svg } from "../core/dom.js";

export class Selection {
  /** X, y, width and height in the picture's pixels, or null. */
  box = null;
  shape = svg("path.selection");
  bar = h(".floating.offer", { hidden: true });
  #viewer;
  #actions;

  constructor(viewer, actions) {
    [this.#viewer, this.#actions] = [viewer, actions];
    this.bar.onkeydown = ({ key, target }) => {
      if (key === "Escape") this.clear();
      if (key === "Enter" && target.matches("input")) this.accept();
    };
  }

  /** From one corner to the opposite one. All around the box is dimmed. */
  stretch([x, y], [u, v]) {
    const [left, top, width, height] = [Math.min(x, u), Math.min(y, v), Math.abs(x - u), Math.abs(y - v)];
    const whole = `M0 0H${this.#viewer.width}V${this.#viewer.height}H0Z`;
    this.box = [left, top, width, height];
    set(this.shape, { d: `${whole}M${left} ${top}h${width}v${height}h${-width}Z` });
    this.bar.hidden = true;
  }

  offer(hint) {
    const [, , width, height] = this.box;
    if (width === 0 || height === 0) return this.clear();
    const cancel = iconButton("close", "Drop the box (Esc)", () => this.clear());
    fill(this.bar, h("small", `${width} × ${height}`, hint), this.#actions(this.box), cancel).hidden = false;
  }

  /** For the keyboard: a box in the middle of what is seen. */
  start() {
    const { clientWidth, clientHeight } = this.#viewer.surface;
    const at = (share) => this.#viewer.pointAt(clientWidth * share, clientHeight * share);
    this.stretch(at(0.4), at(0.6));
    this.offer(" · arrows move it, and resize it with Shift");
  }

  nudge(dx, dy, resizing) {
    const [x, y, width, height] = this.box;
    const from = resizing ? [x, y] : [x + dx, y + dy];
    const to = [x + width + dx, y + height + dy];
    const inside = Math.min(...from) >= 0 && to[0] <= this.#viewer.width && to[1] <= this.#viewer.height;
    if (!inside || to[0] <= from[0] || to[1] <= from[1]) return;
    this.stretch(from, to);
    this.offer();
  }

  accept() {
    if (this.box) this.bar.querySelector(".primary").click();
  }

  clear() {
    if (this.bar.contains(document.activeElement)) this.#viewer.surface.focus();
    this.box = null;
    set(this.shape, { d: undefined });
    this.bar.hidden = true;
  }
}
