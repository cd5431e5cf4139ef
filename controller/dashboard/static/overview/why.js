// The panel that explains a service. It asks again whenever a row that it tells of changes.

import { askAboutService } from "../chat/actions.js";
import { ApiError, api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { dialogHead, openDialog } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";
import { href } from "../lib/route.js";
import { button, callout, code, errorText, factList } from "../lib/widgets.js";
import { operate } from "../stack/actions.js";
import { badge, failingRows, hueOf, isActive, stageOf } from "../stack/stages.js";
import { onUpdate, store } from "../stack/store.js";

/**
 * @typedef {object} Diagnosis
 * @property {boolean} ok
 * @property {string} summary
 * @property {{ id: string, service: string, reason: string }[]} chain
 * @property {string} root
 * @property {number | null} exitCode
 * @property {string | null} signal
 * @property {string | null} check
 * @property {string | null} explanation
 * @property {string | null} fix
 * @property {{ seq: number, text: string, telling: boolean }[]} lines
 * @property {number | null} lastGoodAt
 * @property {{ text: string }[]} changes
 * @property {string[]} notes
 * @property {Api.FailedRequest | null} failedRequest
 */

const PAUSE_MS = 600;

/** @param {Row} row */
export function needsExplaining(row) {
  if (store.connection !== "live") return false;
  const late = row.health === "starting" && row.reason.startsWith("not healthy yet");
  return stageOf(row).tone === "bad" || ["waiting", "unknown"].includes(row.status) || late;
}

/** @param {Row} row */
export function openWhy(row) {
  /** @type {Diagnosis | null} */
  let diagnosis = null;
  /** @type {ApiError | null} */
  let error = null;
  let askedFor = "";
  let busy = false;

  function situation() {
    const rows = (diagnosis?.chain ?? [row]).map(({ id }) => store.byId.get(id));
    const told = rows.map((each) => each && [each.status, each.reason, each.outdated]);
    return JSON.stringify([store.connection, told]);
  }
  async function follow() {
    if (busy || !dialog.open || askedFor === situation()) return;
    [busy, askedFor] = [true, situation()];
    try {
      [diagnosis, error] = [await api("GET", path`/services/${row.id}/why`), null];
    } catch (failure) {
      [diagnosis, error] = [null, ApiError.from(failure)];
    }
    redraw();
    setTimeout(() => {
      busy = false;
      follow();
    }, PAUSE_MS);
  }

  const title = `Diagnosis of ${row.label}`;
  const dialog = openDialog(
    title,
    (close) => [
      dialogHead(title, close),
      h(
        "div.dialog-body.why",
        { tabindex: 0, role: "group", "aria-label": "Findings" },
        error && callout("bad", errorText(error)),
        diagnosis ? findings(diagnosis) : !error && h("p.hint", null, "Looking…"),
        diagnosis?.failedRequest && failedRequest(diagnosis.failedRequest, close),
        otherFailures(row, close),
      ),
      diagnosis && footer(diagnosis, close),
    ],
    { look: "sheet", closed: onUpdate(follow) },
  );
  follow();
}

/**
 * @param {Row} row
 * @param {() => void} close
 */
function otherFailures(row, close) {
  const others = failingRows().filter(({ id }) => id !== row.id);
  const buttons = others.map((other) =>
    button(
      other.label,
      () => {
        close();
        openWhy(other);
      },
      { class: "small" },
    ),
  );
  return others.length > 0 && section("Also failing", h("div.checks", null, buttons));
}

/**
 * @param {Api.FailedRequest} request
 * @param {() => void} close
 */
function failedRequest({ trace, name, ts, service, error }, close) {
  const link = h("a.quiet-link", { href: href("traces", { id: trace }), onclick: close }, name);
  const told = h("p", null, link, ` failed in ${service}: ${error}`);
  return section(`Its latest failed request, at ${moment(ts)}`, told);
}

/** @param {Diagnosis} diagnosis */
function findings(diagnosis) {
  const { summary, explanation, fix, chain, notes, lines, root } = diagnosis;
  const facts = {
    "Exit code": diagnosis.exitCode !== null && code(String(diagnosis.exitCode)),
    Signal: diagnosis.signal && code(diagnosis.signal),
    "Health check": diagnosis.check,
  };
  return [
    h("p.why-summary", { role: "status" }, summary),
    (explanation || fix) &&
      h(
        "div.why-verdict",
        null,
        explanation &&
          h("p.why-cause", null, h("span", null, "Cause"), h("span", null, explanation)),
        fix && h("p.why-fix", null, h("span", null, "Fix"), h("span", null, withCommand(fix))),
      ),
    section(
      chain.length > 1 ? "Down to the root" : "State",
      h("ol.why-chain", null, chain.map(step)),
    ),
    Object.values(facts).some(Boolean) && factList(facts),
    diagnosis.lastGoodAt && changes(diagnosis, diagnosis.lastGoodAt),
    lines.length > 0 && section(`From the log of ${root}`, logLines(diagnosis)),
    notes.map((note) => h("p.why-note", null, icon("info"), h("span", null, note))),
  ];
}

/**
 * @param {string} title
 * @param {Child[]} body
 */
function section(title, ...body) {
  return h("section.why-section", { key: title }, h("h3", null, title), body);
}

/** @param {string} text Where it ends in a command to type, that is set as code. */
function withCommand(text) {
  const [, words, command] =
    /^(.*: )((?:runeya|kill|chmod|sudo|docker) [^()]*[^.()])$/.exec(text) ?? [];
  return command ? [words, code(command)] : text;
}

/** @param {Diagnosis["chain"][number]} link */
function step({ id, service, reason }) {
  const row = store.byId.get(id);
  return h(
    "li",
    { key: id, style: hueOf(id) },
    h("span.service-name", null, service),
    row && badge(stageOf(row)),
    h("span.detail", null, reason),
  );
}

/** @param {Diagnosis} diagnosis */
function logLines({ lines }) {
  return h(
    "div.why-lines.mono",
    null,
    lines.map(({ seq, text, telling }) => h(telling ? "mark" : "div", { key: seq }, text)),
  );
}

/**
 * @param {Diagnosis} diagnosis
 * @param {number} since
 */
function changes(diagnosis, since) {
  const items = diagnosis.changes.map(({ text }) => h("li", null, text));
  return section(
    `Since its last good run, at ${moment(since)}`,
    items.length
      ? h("ul.why-changes.mono", null, items)
      : h("p.hint", null, "No change in its command, variables or commit was seen."),
  );
}

/**
 * @param {Diagnosis} diagnosis
 * @param {() => void} close
 */
function footer({ chain, lines, ok }, close) {
  const root = store.byId.get(chain.at(-1)?.id ?? "");
  if (!root) return null;
  const told = lines.find((line) => line.telling);
  const logs = href("logs", { service: root.label, line: told && `${root.id}:${told.seq}` });
  const verb = isActive(root) ? "restart" : "start";
  const label = `${isActive(root) ? "Restart" : "Start"} ${root.label}`;
  return h(
    "div.dialog-foot.why-foot",
    null,
    h("a.button", { href: logs, onclick: close }, icon("logs"), `Logs of ${root.label}`),
    button("Ask about this", () => askAboutService(root), { icon: "sparkle" }),
    !ok && button(label, () => operate(verb, [root]), { class: "primary" }),
  );
}
