// The gateway's HTTP API. Pictures come this way too, since an <img> could not send the token.
import { askForToken, token } from "./token.js";

export const get = (path, query, signal) => send("GET", `${path}?${queryOf(query)}`, null, signal);
export const remove = (path, query) => send("DELETE", `${path}?${queryOf(query)}`);
export const post = (path, fields, signal) => send("POST", path, formOf(fields), signal);

export const json = async (answer) => (await answer).json();
export const lines = async (answer) =>
  (await (await answer).text()).split("\n").filter(Boolean).map(JSON.parse);

/** A picture's file, with the size of what it shows: a large one comes shrunk. */
export async function picture(answer) {
  const response = await answer;
  const [width, height] = response.headers.get("Findling-Size").split("x").map(Number);
  const pages = Number(response.headers.get("Findling-Pages") ?? 1);
  return { blob: await response.blob(), width, height, pages };
}

async function send(method, path, body, signal) {
  const sent = token.value;
  const headers = sent ? { Authorization: `Bearer ${sent}` } : {};
  const response = await fetch(`v1/${path}`, { method, headers, body, signal }).catch(() => {
    signal?.throwIfAborted();
    throw new Error("the gateway does not answer: see that `findling serve` is still running");
  });
  if (response.ok) return response;
  if (response.status === 401 && (token.value !== sent || (await askForToken()))) {
    return send(method, path, body, signal);
  }
  const { error } = await response.json().catch(() => ({ error: `the gateway answered ${response.status}` }));
  throw Object.assign(new Error(error), { status: response.status });
}

function queryOf(fields) {
  return new URLSearchParams(pairs(fields));
}

function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of pairs(fields)) form.append(name, value);
  return form;
}

/** A list repeats its field, and undefined leaves it out. */
function pairs(fields = {}) {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return given.flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
}
