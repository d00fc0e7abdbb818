// Links between pages.

export function link(page, parameters = {}) {
  const query = new URLSearchParams(parameters).toString();
  return query ? `#${page}?${query}` : `#${page}`;
}

export function go(page, parameters) {
  if (location.hash === link(page, parameters)) refresh();
  else location.hash = link(page, parameters);
}

/** Open the current page again. */
export function refresh() {
  dispatchEvent(new Event("hashchange"));
}
