// The scene in its viewer, with the means to take another, and to step through files and pages.
import { button, iconButton } from "../core/controls.js";
import { fill, h, refill } from "../core/dom.js";
import { accepting, chooser, onPaste } from "../core/files.js";
import { empty, load } from "../core/notices.js";
import { preview } from "../core/pictures.js";
import { follow } from "../core/state.js";
import { addExampleFiles, scene, showScenes, target, trySample } from "./bench.js";

export function sceneStage(viewer, signal) {
  const [caption, stage] = [h("header.caption"), h(".stage")];
  follow([scene], signal, (run) => {
    const shown = scene.value;
    caption.hidden = !shown;
    if (!shown) return fill(stage, invitation());
    load(stage, run, async () => {
      let picture;
      try {
        picture = await preview(shown.files[shown.index], shown.page);
      } finally {
        // Even for a bad file, which must not bar the way to the next.
        if (!run.aborted) refill(caption, heading(shown, picture));
      }
      run.throwIfAborted();
      await viewer.show(picture);
      return viewer.element;
    });
  });
  // The first picture is the scene, and the next is what to look for.
  onPaste(signal, (files) => (scene.value && !target() ? addExampleFiles(files) : showScenes(files)));
  return accepting(h("section.centre", { "aria-label": "The scene" }, caption, stage), showScenes);
}

/** The fields of a request for the scene that is shown. */
export function sceneFields({ files, index, page }) {
  return { scene: files[index], page };
}

function invitation() {
  return empty(
    "picture",
    "Drop or paste a scene here",
    "A photo, a screenshot, a scan or a PDF. Findling finds your objects in it from one example of each.",
    button("Try the sample", trySample, { kind: "primary" }),
    chooser("Choose a scene", showScenes),
  );
}

function heading(shown, picture) {
  const { files, index, page } = shown;
  return [
    h("h1.clipped", { title: files[index].name }, files[index].name),
    picture && h("small", `${picture.width} × ${picture.height}`),
    h(
      ".row.end",
      stepper("page", page, picture?.pages, (page) => (scene.value = { ...shown, page })),
      stepper(
        "scene",
        index + 1,
        files.length,
        (number) => (scene.value = { files, index: number - 1, page: 1 }),
      ),
      chooser("Change", showScenes, { kind: "quiet", symbol: "picture" }),
    ),
  ];
}

function stepper(noun, number, count, go) {
  if (!(count > 1)) return null;
  return h(
    ".row.tight",
    iconButton("back", `The ${noun} before`, () => go(number > 1 ? number - 1 : count)),
    h("small", `${noun} ${number} of ${count}`),
    iconButton("next", `The next ${noun}`, () => go((number % count) + 1)),
  );
}
