// A dialog that shows which pixels of an example are the object, and corrects them.
import * as api from "../core/api.js";
import { button, tick } from "../core/controls.js";
import { fill, h, set } from "../core/dom.js";
import { chooser } from "../core/files.js";
import { load } from "../core/notices.js";
import { preview } from "../core/pictures.js";
import { follow, Value } from "../core/state.js";
import { sentence } from "../core/words.js";
import { exampleFields } from "./bench.js";
import { Viewer } from "./viewer.js";

const HINT = "The shaded part is not the object. To correct that, drag a box around the object.";

/** Only pressing `verb` changes anything: it gives the example to `save`. `more(close)` adds buttons. */
export function edit(example, verb, save, more = () => []) {
  const open = new AbortController();
  const draft = new Value(example);
  const viewer = new Viewer("The example", open.signal, (box) => boxActions(draft, box));
  const [stage, note] = [h(".stage"), h("p.hint", { role: "status" })];
  const close = () => dialog.close();
  const saver = button(verb, async () => close(await save(draft.value)), { kind: "primary" });
  const dialog = h(
    "dialog.wide",
    { "aria-label": "Mark the object", onclose: () => (open.abort(), dialog.remove()) },
    h(
      "header",
      h("h1", example.object, example.view !== example.object && h("span.muted", ` · ${example.view}`)),
      note,
    ),
    stage,
    h("footer.row.wrap", corrections(draft), more(close), h(".row.end", button("Cancel", close), saver)),
  );
  document.body.append(dialog);
  dialog.showModal();

  const veil = h(".veil");
  viewer.image.after(veil);
  load(stage, open.signal, async () => {
    await viewer.show(await preview(example.file, example.page));
    return viewer.element;
  });
  follow([draft], open.signal, async (run) => {
    viewer.selection.clear();
    saver.disabled = true;
    const problem = await shade(veil, draft.value, run).catch((error) => error);
    if (run.aborted) return;
    saver.disabled = Boolean(problem) || draft.value === example;
    veil.hidden = Boolean(problem);
    fill(note, problem ? sentence(problem.message) : HINT).classList.toggle("bad", Boolean(problem));
  });
}

async function shade(veil, example, signal) {
  const url = URL.createObjectURL(await maskOf(example, {}, signal));
  signal.addEventListener("abort", () => setTimeout(() => URL.revokeObjectURL(url), 60_000));
  set(veil, { "--mask": `url(${url})` });
}

async function maskOf(example, fields, signal) {
  const response = await api.post("mask", { ...exampleFields([example]), ...fields }, signal);
  return new File([await response.blob()], "mask.png");
}

function boxActions(draft, box) {
  const boxed = () => ({ ...draft.value, box, mask: undefined });
  async function cutOut() {
    const mask = await maskOf(boxed(), { grabcut: true });
    draft.value = { ...draft.value, box: undefined, mask };
  }
  return [button("Cut out", cutOut, { kind: "primary" }), button("Only crop", () => (draft.value = boxed()))];
}

function corrections(draft) {
  const change = (changes) => (draft.value = { ...draft.value, ...changes });
  return [
    chooser("Upload a mask", ([mask]) => change({ mask, box: undefined }), {
      multiple: false,
      symbol: "upload",
    }),
    button("Reset", () => change({ mask: undefined, box: undefined })),
    tick("A line drawing", Boolean(draft.value.sketch), (sketch) => change({ sketch })),
  ];
}
