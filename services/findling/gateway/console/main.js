// The frame around the pages. An address such as #catalogs?catalog=shop names a page and its parameters.
import { link } from "./core/address.js";
import { h } from "./core/dom.js";
import { report } from "./core/notices.js";
import { themeButton } from "./core/theme.js";
import { tokenButton } from "./core/token.js";
import * as api from "./pages/api.js";
import * as catalogs from "./pages/catalogs.js";
import * as find from "./pages/find.js";
import * as inspect from "./pages/inspect.js";
import * as jobs from "./pages/jobs.js";
import * as search from "./pages/search.js";

// Each has a `title`, and `open(signal, parameters)` gives its element. Leaving it aborts the signal.
const PAGES = { find, inspect, search, catalogs, jobs, api };

let visit = new AbortController();

function show() {
  const [, wanted, query] = location.hash.match(/^#?(\w*)\??(.*)/);
  const name = Object.hasOwn(PAGES, wanted) ? wanted : "find";
  visit.abort();
  visit = new AbortController();
  for (const tab of tabs) tab.ariaCurrent = tab.hash === link(name) ? "page" : null;
  document.title = `${PAGES[name].title} · Findling`;
  const page = PAGES[name].open(visit.signal, Object.fromEntries(new URLSearchParams(query)));
  document.querySelector("main").replaceChildren(page);
}

const tabs = Object.entries(PAGES).map(([name, page]) => h("a", { href: link(name) }, page.title));
document.querySelector("nav").append(...tabs);
document.querySelector("#settings").append(tokenButton(), themeButton());
addEventListener("hashchange", show);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  report(event.reason);
});
// A file that misses its target must not take the browser away from the page.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
show();
