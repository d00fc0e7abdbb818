// What the mouse, fingers and keys do to a viewer.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PAN_STEP = 60; // Screen pixels, as are the next two.
const BOX_STEP = 8;
const SHORTEST_DRAG = 5;
const KEY_ZOOM = 1.25;

export function listenForGestures(viewer) {
  listenForPointers(viewer);
  viewer.surface.onwheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * 30;
    viewer.zoomBy(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), ...placeOf(event)); // Ctrl is a pinch.
  };
  viewer.surface.onkeydown = (event) => {
    const action = event.ctrlKey || event.metaKey || event.altKey ? null : actionOf(viewer, event);
    if (!action) return;
    event.preventDefault();
    action();
  };
}

function listenForPointers(viewer) {
  const { surface, selection } = viewer;
  const pointers = new Map();
  let drag = null;

  surface.onpointerdown = (event) => {
    pointers.set(event.pointerId, placeOf(event));
    const boxes = selection && event.button === 0 && viewer.boxing.value !== event.shiftKey;
    drag = { from: placeOf(event), boxes: boxes && pointers.size === 1, moved: false };
  };
  surface.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    const [before, now] = [pointers.get(event.pointerId), placeOf(event)];
    if (!drag.moved && distance(drag.from, now) < SHORTEST_DRAG) return;
    drag.moved = true;
    surface.setPointerCapture(event.pointerId); // Only now, so that a mere click reaches an outline.
    pointers.set(event.pointerId, now);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) viewer.zoomBy(distance(now, other) / distance(before, other), ...other);
    else if (drag.boxes) selection.stretch(viewer.pointAt(...drag.from), viewer.pointAt(...now));
    else viewer.panBy(now[0] - before[0], now[1] - before[1]);
  };
  surface.onpointerup =
    surface.onpointercancel =
    surface.onpointerleave =
      (event) => {
        if (pointers.delete(event.pointerId) && drag.boxes)
          drag.moved ? selection.offer() : selection.clear();
      };
}

function actionOf(viewer, { key, shiftKey }) {
  const { selection } = viewer;
  const [dx, dy] = ARROWS[key] ?? [];
  if (key in ARROWS && selection?.box) {
    const step = Math.max(1, Math.round(BOX_STEP / viewer.zoom));
    return () => selection.nudge(dx * step, dy * step, shiftKey);
  }
  if (key in ARROWS) return () => viewer.panBy(-dx * PAN_STEP, -dy * PAN_STEP);
  return {
    "+": () => viewer.zoomBy(KEY_ZOOM),
    "=": () => viewer.zoomBy(KEY_ZOOM),
    "-": () => viewer.zoomBy(1 / KEY_ZOOM),
    0: () => viewer.fit(),
    b: () => selection?.start(),
    enter: () => selection?.accept(),
    escape: () => selection?.clear(),
  }[key.toLowerCase()];
}

function placeOf({ clientX, clientY, currentTarget }) {
  const { left, top } = currentTarget.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

function distance([x, y], [u, v]) {
  return Math.hypot(x - u, y - v);
}
