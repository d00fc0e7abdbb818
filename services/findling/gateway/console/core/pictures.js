// Pictures that the gateway sends, as elements.
import * as api from "./api.js";
import { h } from "./dom.js";

const REMEMBERED = 4; // Previews, each of a few megabytes.
// An image with no source at all gets a border.
const NOTHING = `data:image/svg+xml,<svg xmlns="http://www.w3.org/2000/svg"/>`;

const pending = new WeakMap();
const watcher = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => start(target)),
  { rootMargin: "200px" },
);

/** An <img> of the picture that `fetch` gives. It is asked for only once it is about to be seen. */
export function thumbnail(fetch) {
  const image = h("img.thumbnail", { alt: "", src: NOTHING, draggable: "false" });
  pending.set(image, fetch);
  watcher.observe(image);
  return image;
}

const cutouts = new WeakMap();

/** Of a catalog's view. Until `signal`, each is fetched once. */
export function viewThumbnail(names, signal) {
  if (!cutouts.has(signal)) cutouts.set(signal, new Map());
  const [known, key] = [cutouts.get(signal), JSON.stringify(names)];
  return thumbnail(() => {
    if (!known.has(key)) known.set(key, api.picture(api.get("views/cutout", names, signal)));
    return known.get(key);
  });
}

export async function showBlob(image, blob) {
  const url = (image.src = URL.createObjectURL(blob));
  await image.decode().catch(() => {}); // It fails only if another picture has taken its place.
  URL.revokeObjectURL(url);
}

const previews = [];

/** A page of a file as the gateway sees it, which is how coordinates are meant. */
export async function preview(file, page = 1) {
  const known = previews.find((one) => one.file === file && one.page === page);
  if (known) return known.picture;
  const picture = await api.picture(api.post("preview", { picture: file, page }));
  previews.unshift({ file, page, picture });
  previews.splice(REMEMBERED);
  return picture;
}

async function start(image) {
  watcher.unobserve(image);
  try {
    await showBlob(image, (await pending.get(image)()).blob);
  } catch (error) {
    image.title = error.message;
    image.classList.add("missing");
  }
}
