// Files that come in by choosing, dropping or pasting, and files that go out.
import { button } from "./controls.js";
import { h } from "./dom.js";

const PICTURES = "image/*,.heic,.heif,.tif,.tiff,.jp2,.pdf";

/** The files that the user picks. */
export function choose({ multiple = true, folder = false, accept = PICTURES } = {}) {
  const input = h("input", { type: "file", accept, multiple, webkitdirectory: folder });
  return new Promise((resolve) => {
    input.onchange = () => resolve([...input.files].filter((file) => !folder || isPicture(file)));
    input.oncancel = () => resolve([]);
    input.click();
  });
}

export function chooser(label, take, { multiple, folder, accept, ...looks } = {}) {
  return button(label, async () => given(await choose({ multiple, folder, accept }), take), looks);
}

/** Have `element` take the files that are dropped on it, or pasted while it has the focus. */
export function accepting(element, take) {
  element.ondragover = (event) =>
    element.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
  element.ondragleave = () => element.classList.remove("dropping");
  element.ondrop = element.onpaste = (event) => {
    element.classList.remove("dropping");
    receive(event, take);
  };
  return element;
}

export function onPaste(signal, take) {
  addEventListener("paste", (event) => receive(event, take), { signal });
}

export function download(name, blob) {
  const url = URL.createObjectURL(blob);
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** In groups that one request can carry. */
export function* batches(items, size = 32) {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** For a folder's files, among which are notes and hidden ones. */
function isPicture({ type, name, webkitRelativePath }) {
  const hidden = /\/(\.|__MACOSX\/)/.test(webkitRelativePath);
  return !hidden && (type.startsWith("image/") || /\.(hei[cf]|tiff?|jp2|p[bgp]m)$/i.test(name));
}

function receive(event, take) {
  const files = [...(event.dataTransfer ?? event.clipboardData).files];
  if (files.length === 0 || event.defaultPrevented) return;
  event.preventDefault();
  take(files);
}

function given(files, take) {
  if (files.length > 0) return take(files);
}
