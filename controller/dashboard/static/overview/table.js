import { askAboutService } from "../chat/actions.js";
import { h } from "../lib/dom.js";
import { count, duration, memory, moment, plural, webAddress } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { openMenu } from "../lib/overlays.js";
import { changeParams, currentRoute, href } from "../lib/route.js";
import { iconButton, table } from "../lib/widgets.js";
import { operate } from "../stack/actions.js";
import { configuration } from "../stack/fetched.js";
import { badge, hueOf, isActive, stageOf } from "../stack/stages.js";
import { store } from "../stack/store.js";
import { serviceChoices } from "./choices.js";
import { sparkline } from "./sparkline.js";
import { needsExplaining, openWhy } from "./why.js";

const TITLES = ["Service", "Status", "Ports", "Uptime", "CPU", "Memory", "Errors", ""];

const TONES = ["bad", "warn", "ok", "idle"];
/** By a column's title. What needs attention comes first. @type {Record<string, (a: Row, b: Row) => number>} */
const ORDERS = {
  Service: (a, b) => a.name.localeCompare(b.name, "en", { numeric: true }),
  Status: (a, b) => TONES.indexOf(stageOf(a).tone) - TONES.indexOf(stageOf(b).tone),
  Uptime: (a, b) => (b.startedAt ?? 0) - (a.startedAt ?? 0),
  CPU: (a, b) => (b.cpu ?? 0) - (a.cpu ?? 0),
  Memory: (a, b) => (b.memory ?? 0) - (a.memory ?? 0),
  Errors: (a, b) => b.errors - a.errors,
};

/**
 * @param {string} project
 * @param {Row[]} rows
 */
export function serviceTable(project, rows) {
  const sort = currentRoute().params.get("sort") ?? "";
  const titles = TITLES.map((title) => {
    if (!(title in ORDERS)) return title;
    const onclick = () => changeParams({ sort: title === sort ? null : title }, true);
    const described = { type: "button", title: "Sort by this", "aria-pressed": title === sort };
    return h("button.sort", { ...described, onclick }, title);
  });
  const sorted = Object.hasOwn(ORDERS, sort) ? rows.toSorted(ORDERS[sort]) : rows;
  const described = new Map(configuration.value?.services.map((each) => [each.id, each]));
  const body = sorted.map((row) => serviceRow(row, described.get(row.serviceId)));
  return h("div.services", null, table(`Services of ${project}`, titles, body));
}

/**
 * @param {Row} row
 * @param {Json | undefined} service
 */
function serviceRow(row, service) {
  const usage = store.usage.get(row.id);
  const stage = stageOf(row);
  const live = store.connection === "live";
  return h(
    "tr",
    { key: row.id, class: `row-${stage.tone}`, "data-service": row.label },
    h("th.cell-name", { scope: "row" }, identity(row, service)),
    h(
      "td.cell-status",
      null,
      h(
        "div.line",
        null,
        badge(stage),
        live && row.health === "healthy" && h("span.tag.tone-ok", null, "healthy"),
        row.outdated && h("span.tag.tone-info", null, "outdated"),
        needsExplaining(row) && whyButton(row),
        live && stage.tone === "bad" && askButton(row),
      ),
      h("div.detail.reason", { title: row.reason }, live ? row.reason : `was ${row.status}`),
    ),
    h("td.cell-ports", null, h("div.ports", null, ports(row))),
    h(
      "td.cell-uptime",
      null,
      row.startedAt &&
        h("div", { title: `Since ${moment(row.startedAt)}` }, duration(store.now - row.startedAt)),
      row.restarts > 0 && h("div.detail.tone-warn", null, plural(row.restarts, "restart")),
    ),
    h("td.cell-cpu", null, row.cpu !== null && meter(`${Math.round(row.cpu)}%`, usage?.cpu, 10)),
    h("td.cell-memory", null, row.memory !== null && meter(memory(row.memory), usage?.memory, 0)),
    h("td.cell-errors", null, errors(row)),
    h("td.cell-actions", null, h("div.actions", null, buttons(row))),
  );
}

/** @param {Row} row */
function whyButton(row) {
  const described = { "aria-label": `Why? Diagnose ${row.label}`, "aria-haspopup": "dialog" };
  return h("button.why-button", { ...described, onclick: () => openWhy(row) }, "Why?");
}

/** @param {Row} row */
function askButton(row) {
  const described = { "aria-label": `Ask the AI about ${row.label}`, title: "Ask about this" };
  return h("button.why-button", { ...described, onclick: () => askAboutService(row) }, "Ask");
}

/**
 * @param {Row} row
 * @param {Json | undefined} service
 */
function identity(row, service) {
  const tags = [
    row.kind === "task" && "task",
    row.onDemand && "on demand",
    service?.shared && "shared",
    (service?.image || service?.compose) && "container",
    service?.personal && "personal",
  ];
  const details = store.stack?.services[row.serviceId];
  const logs = { href: href("logs", { service: row.label }), title: details?.description };
  return [
    h(
      "div.line",
      { style: hueOf(row.id) },
      h("a.service-name", logs, row.name),
      tags.map(
        (tag) => tag && h("span.tag", { title: tag === "container" ? service?.image : null }, tag),
      ),
    ),
    h(
      "div.detail.line",
      null,
      h("span.fact", { title: "Agent" }, icon("machine"), row.agent),
      details?.branch &&
        h("span.fact", { title: "Git branch" }, icon("branch"), h("span", null, details.branch)),
    ),
  ];
}

/** @param {Row} row */
function ports(row) {
  const links = [...new Set([...row.ports, ...row.listening])].map((port, index) => ({
    text: `:${port}`,
    address: index || !row.url ? `localhost:${port}` : row.url,
  }));
  if (!links.length && row.url) links.push({ text: "link", address: row.url });
  if (row.namedUrl) links.unshift({ text: new URL(row.namedUrl).hostname, address: row.namedUrl });
  return links.map(({ text, address }) =>
    webAddress(address)
      ? h("a.port", { href: address, title: address, target: "_blank", rel: "noreferrer" }, text)
      : h("span.port", { title: address }, text),
  );
}

/**
 * @param {string} text
 * @param {number[] | undefined} samples
 * @param {number} leastTop
 */
function meter(text, samples, leastTop) {
  return h("div.meter", null, h("span", null, text), sparkline(samples ?? [], leastTop));
}

/** @param {Row} row */
function errors(row) {
  if (!row.errors) return h("span.none", { "aria-label": "No errors", role: "img" }, "–");
  const from = `${row.id}:${row.firstSeq}`;
  const label = `${plural(row.errors, "error")} of ${row.label}`;
  return h(
    "a.error-count",
    { href: href("logs", { service: row.label, level: "error", from }), "aria-label": label },
    count(row.errors),
  );
}

/** @param {Row} row */
function buttons(row) {
  const active = isActive(row);
  return [
    active
      ? iconButton("restart", `Restart ${row.label}`, () => operate("restart", [row]))
      : iconButton("play", `Start ${row.label}`, () => operate("start", [row])),
    iconButton("stop", `Stop ${row.label}`, () => operate("stop", [row]), { disabled: !active }),
    iconButton(
      "more",
      `More for ${row.label}`,
      (event) => openMenu(event, row.label, serviceChoices(row)),
      { "aria-haspopup": "menu" },
    ),
  ];
}
