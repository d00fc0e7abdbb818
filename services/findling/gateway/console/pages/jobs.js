// Jobs: what the gateway is working on, and the workers and queues that it has for it.
import { link } from "../core/address.js";
import * as api from "../core/api.js";
import { button, field, iconButton, section, select, table } from "../core/controls.js";
import { ask, confirmed } from "../core/dialogs.js";
import { h, refill } from "../core/dom.js";
import { empty, failure } from "../core/notices.js";
import { pause } from "../core/state.js";
import { counted } from "../core/words.js";
import { catalog as lookedFor } from "../parts/bench.js";
import { downloads } from "../parts/downloads.js";
import { submit } from "../parts/submitting.js";

export const title = "Jobs";

const POLL_MS = 1000;
const BADGES = { done: "span.badge.good", running: "span.badge.busy", open: "span.badge.busy" };
const VERBS = { detection: "Detect", calibration: "Calibrate", indexing: "Index", search: "Search" };

const isActive = ({ state }) => state === "open" || state === "running";

export function open(signal) {
  const [jobs, workers] = [h("div"), h(".stack")];
  poll("jobs", jobs, jobList, signal);
  poll("status", workers, status, signal);
  const heading = h(
    "header.row",
    h("h1", "Jobs"),
    h(".end", button("New job", create, { kind: "primary", symbol: "plus" })),
  );
  return h(".page.narrow.stack", heading, jobs, section("Workers and queues", workers));
}

/** It redraws only after a change. */
async function poll(path, place, draw, signal) {
  for (let last; ; await pause(POLL_MS, signal)) {
    if (document.hidden && last) continue;
    const answer = await api.json(api.get(path, {}, signal)).catch((error) => error);
    const seen = JSON.stringify(answer.message ?? answer);
    if (seen === last || signal.aborted) continue;
    last = seen;
    refill(place, answer instanceof Error ? failure(answer) : draw(answer));
    if (answer.status === 401) return; // The user has declined to give the token.
  }
}

function jobList(jobs) {
  const text =
    "A job searches many scenes, and goes on when you leave. Those from the command line show here too.";
  if (jobs.length === 0) return h(".card", empty("jobs", "No jobs", text));
  return h("ul.card.rows.jobs", jobs.map(jobRow));
}

function jobRow(job) {
  const started = new Date(job.created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const name = h("strong.clipped", `${VERBS[job.kind]} ${job.catalog}`);
  const ender = isActive(job)
    ? iconButton("close", "Cancel the job", () => api.post(`jobs/${job.id}/cancel`))
    : iconButton("trash", "Delete the job", () => destroy(job));
  return h(
    "li",
    h(".stack.tight", name, h("small", started)),
    progress(job),
    h(".row.end", outcome(job), ender),
  );
}

function progress(job) {
  const { state, doing, finished, failed, total } = job;
  const count = doing
    ? isActive(job) && `${doing}: ${finished} of ${total}`
    : `${finished} of ${counted(total, "scene")}`;
  return h(
    ".stack.tight",
    h(
      ".row",
      h(BADGES[state] ?? "span.badge", state),
      h("small", count),
      failed > 0 && h("small.bad", `${failed} failed`),
    ),
    isActive(job) && h("progress", { value: finished, max: total || 1, "aria-label": "Progress" }),
  );
}

function outcome(job) {
  const report = link("catalogs", { catalog: job.catalog, tab: "calibration" });
  if (job.kind === "calibration") return h("a.button", { href: report }, "Open");
  return !job.doing && job.finished > 0 && downloads(job.id, () => resultsOf(job));
}

async function resultsOf({ id }) {
  const lines = [];
  for (let start = 0; ;) {
    const response = await api.get(`jobs/${id}/results`, { start });
    const page = await api.lines(response);
    if (page.length === 0) return lines;
    lines.push(...page);
    start = response.headers.get("Findling-Next");
  }
}

async function destroy({ id }) {
  if (await confirmed("Delete the job?", "Delete", "Its results go with it.")) await api.remove(`jobs/${id}`);
}

async function create() {
  const names = (await api.json(api.get("catalogs")))
    .filter(({ views }) => views > 0)
    .map(({ name }) => name);
  if (names.length === 0) throw new Error("a job needs a catalog with objects: make one under Catalogs");
  const catalog = select(
    names.map((name) => [name, name]),
    lookedFor.value,
  );
  const scenes = h("input", { type: "file", multiple: true, required: true });
  if (!(await ask("A new job", "Start", [field("Catalog", catalog), field("Scenes", scenes)]))) return;
  await submit("jobs", { catalog: catalog.value }, "scene", [...scenes.files]);
}

function status({ stages, backlog, broker }) {
  const row = ({ stage, implementation, workers, interactive, bulk }) => [
    h("strong", stage),
    implementation,
    workers || h("span.badge.bad", "none"),
    interactive,
    bulk,
  ];
  const who = broker
    ? "Workers take their tasks from the broker's queues."
    : "There is no broker: the gateway does the work itself.";
  return [
    h(
      ".card",
      table(["Stage", "Implementation", "Workers#", "Interactive queue#", "Bulk queue#"], stages.map(row)),
    ),
    h("p.hint", `Jobs have ${counted(backlog, "scene")} left. ${who}`),
  ];
}
