import { attachLines } from "../chat/attachments.js";
import { ApiError, api, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { openMenu, toast, toastError } from "../lib/overlays.js";
import { prefer, preference } from "../lib/preferences.js";
import { changeParams, currentRoute, href } from "../lib/route.js";
import { button, emptyState, iconButton } from "../lib/widgets.js";
import { serviceChoices } from "../overview/choices.js";
import { operate } from "../stack/actions.js";
import { badge, hueOf, isActive, stageOf } from "../stack/stages.js";
import { store } from "../stack/store.js";
import { FilterBar, filter, filterChips, NO_FILTERS, searchFrom } from "./filters.js";
import { Histogram } from "./histogram.js";
import { InputLine } from "./input.js";
import { locateLine, Pane } from "./pane.js";
import { NO_SERVICE, rowsNamed, sourceList } from "./sources.js";

const ATTACHED_LINES = 500;
const MOST_PANES = 6;
const RETRY_MS = 1000;

/** @returns {Page} */
export function logsPage() {
  return new LogsPage();
}

class LogsPage {
  #bar = new FilterBar();
  /** @type {{ ids: string[], pane: Pane }[]} */
  #panes = [];
  /** @type {Histogram | null} */
  #histogram = null;
  /** @type {Map<string, InputLine>} */
  #inputs = new Map();
  #searchKey = "";
  /** @type {string | null} */
  #placeKey = null;

  leave() {
    this.#bar.dispose();
    this.#closePanes();
  }

  render() {
    const { params } = currentRoute();
    const rows = rowsNamed(params.getAll("service"));
    const search = { ...searchFrom(params), service: rows.map((row) => row.id) };
    const floor = Object.fromEntries(params.getAll("from").map(splitPlace));
    const split = params.has("split") && rows.length > 1;
    this.#openPanes(search, floor, split);
    this.#goToPlace(params);
    const wrap = preference("wrap", "on") === "on";
    const longest = Math.min(22, Math.max(4, ...rows.map((row) => row.label.length)));
    const jump = (/** @type {number} */ ts) => changeParams({ at: String(ts), line: null });
    return [
      h("h1.unseen", null, "Logs"),
      sourceList(params, rows),
      h(
        "div.log-area",
        { class: wrap ? "wrap" : null, style: { "--source-width": `${longest}ch` } },
        h(
          "div.toolbar",
          null,
          this.#bar.view(params),
          this.#tools(params, { ...search, start: floor }, wrap),
        ),
        filterChips(params),
        this.#histogram?.view(this.#panes[0]?.pane.viewedAt ?? null, jump),
        split &&
          rows.length > MOST_PANES &&
          h("p.hint.chips", null, `Only the first ${MOST_PANES} services have a pane.`),
        rows.length
          ? h(
              "div.panes",
              { "data-count": this.#panes.length },
              this.#panes.map((each) => this.#paneView(each, params)),
            )
          : nobody(params),
      ),
    ];
  }

  /**
   * @param {Search} search
   * @param {Cursors} floor
   * @param {boolean} split
   */
  #openPanes(search, floor, split) {
    const homes = search.service.map((id) => store.byId.get(id)?.agent); // each has its own log
    const key = JSON.stringify([search, floor, split, homes]);
    if (key === this.#searchKey) return;
    this.#closePanes();
    [this.#searchKey, this.#placeKey] = [key, null];
    if (!search.service.length) return;
    const groups = split ? search.service.slice(0, MOST_PANES).map((id) => [id]) : [search.service];
    this.#panes = groups.map((ids) => {
      const label = `Log of ${ids.length > 1 ? "several services" : store.byId.get(ids[0] ?? "")?.label}`;
      return { ids, pane: new Pane(label, { ...search, service: ids }, floor) };
    });
    const progress = () => this.#panes.map(({ pane }) => pane.feed.version).join();
    this.#histogram = new Histogram(search, floor, progress);
  }

  #closePanes() {
    for (const { pane } of this.#panes.splice(0)) pane.dispose();
    this.#histogram?.dispose();
    this.#histogram = null;
  }

  /** @param {URLSearchParams} params */
  async #goToPlace(params) {
    const [line, at, panes] = [params.get("line"), Number(params.get("at")), this.#panes];
    const key = `${line}@${at}`;
    if (key === this.#placeKey) return;
    this.#placeKey = key;
    const isCurrent = () => key === this.#placeKey && panes.length > 0;
    const place = line ? await locateOnceReachable(line, isCurrent) : at ? { ts: at } : null;
    if (!isCurrent()) return;
    await Promise.all(panes.map(({ pane }) => pane.open(place)));
    if (!place?.id || !isCurrent()) return;
    const isIt = (/** @type {Line} */ each) => each.id === place.id && each.seq === place.seq;
    if (panes.some(({ pane }) => pane.feed.error || pane.feed.lines.some(isIt))) return;
    // The line matters more than the filters that came with its link.
    if (!panes.some(({ ids }) => ids.includes(place.id ?? "")))
      changeParams({ service: place.id }, true);
    else if (Object.keys(NO_FILTERS).some((name) => params.has(name)))
      changeParams(NO_FILTERS, true);
  }

  /**
   * @param {{ ids: string[], pane: Pane }} described
   * @param {URLSearchParams} params
   */
  #paneView({ ids, pane }, params) {
    const row = ids.length === 1 ? store.byId.get(ids[0] ?? "") : undefined;
    const follow = () => {
      if (params.has("at") || params.has("line")) filter({});
      else if (pane.feed.error) pane.open(null);
      else pane.feed.resume();
    };
    if (store.connection === "live") pane.recover();
    return h(
      "div.pane",
      { key: this.#searchKey + ids[0], class: row ? "single" : null },
      row && paneHead(row),
      pane.view(nothingToShow(params, row), follow),
      row && this.#inputOf(row).view(row, follow),
    );
  }

  /** @param {Row} row */
  #inputOf(row) {
    const input = this.#inputs.get(row.id) ?? new InputLine();
    this.#inputs.set(row.id, input);
    return input;
  }

  /**
   * @param {URLSearchParams} params
   * @param {Json} stretch
   * @param {boolean} wrap
   */
  #tools(params, stretch, wrap) {
    /** @type {(name: string) => [() => void, Json]} */
    const flag = (name) => [
      () => changeParams({ [name]: params.has(name) ? null : "1" }),
      { "aria-pressed": params.has(name) },
    ];
    const clear = () => {
      for (const { pane } of this.#panes) pane.feed.clear();
    };
    const paused = this.#panes.some(({ pane }) => !pane.feed.following);
    const pause = () => {
      if (paused && (params.has("at") || params.has("line"))) return filter({});
      for (const { pane } of this.#panes) pane.feed[paused ? "resume" : "pause"]();
    };
    return h(
      "div.actions",
      null,
      iconButton("pause", "Pause", pause, { "aria-pressed": paused }),
      iconButton("split", "A pane for each service", ...flag("split")),
      iconButton("wrap", "Wrap long lines", () => prefer("wrap", wrap ? "off" : "on"), {
        "aria-pressed": wrap,
      }),
      iconButton("parsers", "Show lines as they were before parsers", ...flag("raw")),
      iconButton("clear", "Clear the view", clear),
      iconButton("attach", `Attach these lines for the AI (the last ${ATTACHED_LINES})`, () =>
        attachStretch(stretch),
      ),
      iconButton("download", "Download the matching lines", () => download(stretch)),
    );
  }
}

/**
 * @param {string} place A service's id and a seq, as in "id:12".
 * @returns {[string, number]}
 */
function splitPlace(place) {
  const colon = place.lastIndexOf(":");
  return [place.slice(0, colon), Number(place.slice(colon + 1)) || 0];
}

/**
 * Find a line. While it can't be reached, say so once and keep asking.
 * @param {string} line
 * @param {() => boolean} isWanted
 */
async function locateOnceReachable(line, isWanted) {
  for (let attempt = 0; isWanted(); attempt++) {
    try {
      return await locateLine(...splitPlace(line));
    } catch (error) {
      if (!attempt) toastError(error);
      // While the controller is away, another stack may answer at its address.
      if (!["unreachable", "unauthorized"].includes(ApiError.from(error).code)) break;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  return null;
}

/** @param {Row} row */
function paneHead(row) {
  const active = isActive(row);
  return h(
    "div.pane-head",
    { style: hueOf(row.id) },
    h("h2.service-name", null, row.label),
    badge(stageOf(row)),
    h("span.detail.reason", { title: row.reason }, store.connection === "live" && row.reason),
    iconButton(active ? "restart" : "play", `${active ? "Restart" : "Start"} ${row.label}`, () =>
      operate(active ? "restart" : "start", [row]),
    ),
    iconButton("more", `More for ${row.label}`, (event) =>
      openMenu(event, row.label, serviceChoices(row).slice(1)),
    ),
  );
}

/**
 * @param {URLSearchParams} params
 * @param {Row | undefined} row
 */
function nothingToShow(params, row) {
  if (Object.keys(NO_FILTERS).some((name) => params.has(name))) {
    const reset = button("Remove the filters", () => filter(NO_FILTERS));
    return emptyState("search", "No line matches", "New lines that do will show up here.", reset);
  }
  const idle = !(row ? [row] : store.rows).some(isActive);
  const start = button(
    row ? `Start ${row.label}` : "Start all",
    () => (row ? operate("start", [row]) : operate("up")),
    { icon: "play" },
  );
  return emptyState(
    "logs",
    "Nothing has been printed yet",
    "Lines show up here as they come.",
    idle && start,
  );
}

/** @param {URLSearchParams} params */
function nobody(params) {
  return store.rows.length
    ? emptyState(
        "unknown",
        params.get("service") === NO_SERVICE ? "No service is ticked" : "No service has that name",
        "",
        h("a.button", { href: href("logs") }, "Show all"),
      )
    : emptyState("logs", "No services yet", "Their lines will show up here, merged by time.");
}

/** @param {Json} stretch */
async function attachStretch(stretch) {
  try {
    const body = { ...stretch, last: ATTACHED_LINES };
    /** @type {{ lines: Line[] }} */
    const { lines } = await api("POST", "/logs/window", { body });
    if (!lines.length) return toast("There is no line to attach.", "warn");
    const told = lines.map(
      ({ ts, service, text }) => `${new Date(ts).toISOString()} ${service} ${text}\n`,
    );
    await attachLines(`${store.stack?.name}.log`, told.join(""));
  } catch (error) {
    toastError(error);
  }
}

/** @param {Json} stretch */
async function download(stretch) {
  try {
    const lines = await (await request("POST", "/logs/download", { body: stretch })).blob();
    if (!lines.size) return toast("There is no line to download.", "warn");
    const address = URL.createObjectURL(lines);
    Object.assign(document.createElement("a"), {
      href: address,
      download: `${store.stack?.name}.log`,
    }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60_000);
  } catch (error) {
    toastError(error);
  }
}
