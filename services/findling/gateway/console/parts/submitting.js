// Starting a job of more files than one request should carry.
import * as api from "../core/api.js";
import { batches } from "../core/files.js";

/** Send `files` as the field `name`, a few at a time. `onprogress` gets the job after each request. */
export async function submit(path, fields, name, files, onprogress) {
  const [parts, request_id] = [[...batches(files)], crypto.getRandomValues(new Uint32Array(4)).join("-")];
  let job = { batches: 0 };
  for (const part of parts) {
    const place = { request_id, batch: job.batches, more: part !== parts.at(-1) };
    job = await api.json(api.post(path, { ...fields, ...place, [name]: part }));
    onprogress?.(job);
  }
  return job;
}
