// Where the user is, kept in the URL's fragment so that any view can be linked to and reloaded.

export function currentRoute() {
  const [path = "", ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { page: path || "overview", params: new URLSearchParams(query.join("?")) };
}

/** @typedef {Record<string, string | string[] | null | undefined>} Params */

/**
 * @param {string} page
 * @param {Params} [changes] A value of null, or an empty one, removes the parameter.
 * @param {URLSearchParams} [base]
 */
export function href(page, changes = {}, base = undefined) {
  const params = new URLSearchParams(base);
  for (const [name, value] of Object.entries(changes)) {
    params.delete(name);
    for (const each of [value].flat()) if (each) params.append(name, each);
  }
  return `#/${page === "overview" ? "" : page}${params.size ? `?${params}` : ""}`;
}

/**
 * @param {string} target
 * @param {boolean} [replace] Leave no step for the Back button, as while typing.
 */
export function go(target, replace = false) {
  history[replace ? "replaceState" : "pushState"](null, "", target);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/**
 * @param {Params} changes
 * @param {boolean} [replace]
 */
export function changeParams(changes, replace = false) {
  const { page, params } = currentRoute();
  go(href(page, changes, params), replace);
}
