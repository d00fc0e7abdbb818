// A catalog's calibration: starting it, its progress, and its report.
import { refresh } from "../core/address.js";
import * as api from "../core/api.js";
import { button, field } from "../core/controls.js";
import { fill, h } from "../core/dom.js";
import { download } from "../core/files.js";
import { report as complain } from "../core/notices.js";
import { pause } from "../core/state.js";

const POLL_MS = 500;

export async function calibration(catalog, signal) {
  const [jobs, report] = await Promise.all([
    api.json(api.get("jobs", {}, signal)),
    lastReport(catalog, signal),
  ]);
  const running = jobs.find(
    (job) => job.catalog === catalog && job.kind === "calibration" && job.state === "running",
  );
  const card = h(".card.stack");
  if (running) watch(card, running, signal);
  else
    fill(
      card,
      starter(catalog, report, (job) => watch(card, job, signal)),
    );
  return [card, report && reportFrame(catalog, report, signal)];
}

async function lastReport(catalog, signal) {
  try {
    return await api.json(api.get("calibrations", { catalog }, signal));
  } catch (error) {
    if (error.status !== 404) throw error;
    return null;
  }
}

function starter(catalog, report, onstart) {
  const backgrounds = h("input", { type: "file", multiple: true });
  const start = async () =>
    onstart(await api.json(api.post("calibrations", { catalog, background: [...backgrounds.files] })));
  const why =
    "Calibration pastes your views into test scenes, and fits each object's score and threshold to what it " +
    "finds there. It is optional, and helps most with plain objects and look-alikes.";
  return [
    h("p.muted", why),
    report?.stale &&
      h("p.note", "The catalog has changed since this report. New objects keep the default threshold."),
    h(
      ".row.wrap",
      field("Your own scenes with none of the objects, if you have any", backgrounds),
      h(
        ".end",
        button(report ? "Calibrate again" : "Calibrate", start, { kind: "primary", symbol: "sliders" }),
      ),
    ),
  ];
}

async function watch(card, job, signal) {
  const [doing, count, bar] = [
    h("strong", { role: "status" }),
    h("small"),
    h("progress", { "aria-label": "Progress" }),
  ];
  const cancel = button("Cancel", () => api.post(`jobs/${job.id}/cancel`));
  fill(
    card,
    h(".row", doing, count, h(".end", cancel)),
    bar,
    h("p.hint", "It goes on if you leave this page."),
  );
  while (job.state === "running") {
    if (doing.textContent !== job.doing) fill(doing, job.doing);
    fill(count, job.total > 0 && `${job.finished} of ${job.total}`);
    Object.assign(bar, { max: job.total || 1, value: job.finished });
    await pause(POLL_MS, signal);
    job = await api.json(api.get(`jobs/${job.id}`, {}, signal));
  }
  if (job.failed > 0) await api.get(`jobs/${job.id}/report`).catch(complain); // Which tells why.
  refresh();
}

function reportFrame(catalog, { html }, signal) {
  const page = new Blob([html], { type: "text/html" });
  const src = URL.createObjectURL(page);
  signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  // It can run no script. Its origin is ours, so that the frame can be made as tall as the page in it.
  const frame = h("iframe.report", { src, title: "The calibration's report", sandbox: "allow-same-origin" });
  frame.onload = () => {
    const root = frame.contentDocument.documentElement;
    const { fontFamily, fontSize, colorScheme } = getComputedStyle(document.body);
    Object.assign(root.style, { colorScheme });
    Object.assign(root.querySelector("body").style, { fontFamily, fontSize, marginTop: "16px" });
    root.querySelector("h1").style.fontSize = "17px";
    new ResizeObserver(() => (frame.style.height = `${root.offsetHeight}px`)).observe(root);
  };
  const saver = button("Download the report", () => download(`${catalog}-calibration.html`, page), {
    symbol: "download",
  });
  return [frame, h(".row", saver)];
}
