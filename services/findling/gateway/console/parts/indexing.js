// Making a collection of pictures that are uploaded.
import * as api from "../core/api.js";
import { field } from "../core/controls.js";
import { ask } from "../core/dialogs.js";
import { h } from "../core/dom.js";
import { choose } from "../core/files.js";
import { toast } from "../core/notices.js";
import { pause } from "../core/state.js";
import { counted, sentence } from "../core/words.js";
import { submit } from "./submitting.js";

const POLL_MS = 500;

/** Ask for a folder and a name, and give the name once the folder is indexed. `bar` shows the progress. */
export async function indexFolder(bar) {
  const files = await choose({ folder: true });
  if (files.length === 0) return null;
  const name = h("input", {
    value: files[0].webkitRelativePath.split("/")[0],
    required: true,
    maxlength: 500,
  });
  const hint = "The gateway keeps a copy of each picture. To add to a collection, give its name.";
  if (!(await ask(`Index ${counted(files.length, "picture")}`, "Index", field("Collection", name, hint))))
    return null;

  const show = (job) => Object.assign(bar, { max: files.length, value: job.finished, hidden: false });
  const pictures = files.map((file) => new File([file], file.webkitRelativePath));
  try {
    let job = await submit("collections", { collection: name.value }, "picture", pictures, show);
    while (job.state === "running") {
      await pause(POLL_MS);
      show((job = await api.json(api.get(`jobs/${job.id}`))));
    }
    await tellFailures(job);
  } finally {
    bar.hidden = true;
  }
  return name.value;
}

async function tellFailures({ id }) {
  const [first, ...more] = await api.json(api.get(`jobs/${id}/failures`));
  const rest = more.length > 0 ? ` ${counted(more.length, "other file")} failed too.` : "";
  if (first) toast(sentence(`${first.example}: ${first.reason}`) + rest, "bad");
}
