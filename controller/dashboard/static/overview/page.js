import { addService } from "../editing/service-form.js";
import { h, valueFrom } from "../lib/dom.js";
import { count, memory, plural } from "../lib/format.js";
import { changeParams, currentRoute, href } from "../lib/route.js";
import { button, callout, card, code, emptyState, iconButton, pageHead } from "../lib/widgets.js";
import { operate, stopAll } from "../stack/actions.js";
import { isActive, stageOf } from "../stack/stages.js";
import { store } from "../stack/store.js";
import { dependencyGraph } from "./graph.js";
import { serviceTable } from "./table.js";

/** @returns {Page} */
export function overviewPage() {
  return { render };
}

function render() {
  const { rows } = store;
  if (!rows.length) {
    const advice = ["Add one here, or run ", code('runeya service add web "npm start"'), "."];
    const add = button("Add a service", addService, { icon: "plus", class: "primary" });
    return [pageHead("Overview", ""), emptyState("services", "No services yet", advice, add)];
  }
  const anyActive = rows.some(isActive);
  const typed = currentRoute().params.get("q") ?? "";
  const shown = rows.filter((row) =>
    [row.label, row.agent, stageOf(row).word, ...row.groups].some((text) =>
      text.toLowerCase().includes(typed.trim().toLowerCase()),
    ),
  );
  const graph = dependencyGraph(rows);
  return [
    pageHead(
      "Overview",
      summary(rows),
      h("input.where-box", {
        type: "text",
        "aria-label": "Filter the services",
        placeholder: "Filter",
        value: typed,
        oninput: (/** @type {Event} */ event) => changeParams({ q: valueFrom(event) }, true),
      }),
      button("Start all", () => operate("up"), {
        icon: "play",
        class: anyActive ? null : "primary",
      }),
      button("Restart all", () => operate("restart"), { icon: "restart", disabled: !anyActive }),
      button("Stop all", stopAll, { icon: "stop", disabled: !anyActive }),
    ),
    notices(rows),
    !shown.length && callout("info", "No service matches the filter."),
    [...Map.groupBy(rows, (row) => row.project)].map(([project, members]) =>
      h(
        "div.project",
        { key: project },
        card(
          project,
          groupControls(project, members),
          serviceTable(
            project,
            members.filter((row) => shown.includes(row)),
          ),
        ),
      ),
    ),
    graph && card("Dependencies", h("span.hint", null, "Starts from left to right"), graph),
  ];
}

/** @param {Row[]} rows */
function summary(rows) {
  const words = [...Map.groupBy(rows, (row) => stageOf(row).word.toLowerCase())];
  const parts = words.map(([word, members]) => `${count(members.length)} ${word}`);
  const measured = rows.filter((row) => row.memory !== null);
  if (measured.length && store.connection === "live") {
    const cpu = measured.reduce((total, row) => total + (row.cpu ?? 0), 0);
    const bytes = measured.reduce((total, row) => total + (row.memory ?? 0), 0);
    parts.push(`${Math.round(cpu)}% CPU`, memory(bytes));
  }
  return parts.join(" · ");
}

/** @param {Row[]} rows */
function notices(rows) {
  const outdated = rows.filter((row) => row.outdated).map((row) => row.label);
  const which = outdated.length > 4 ? plural(outdated.length, "service") : outdated.join(", ");
  const dropping = rows.filter((row) => row.droppedLines);
  return [
    outdated.length > 0 &&
      callout(
        "info",
        ["The files have changed since ", h("strong", null, which), " started."],
        button("Apply changes", applyChanges, { class: "primary" }),
      ),
    dropping.map((row) =>
      callout(
        "bad",
        `${row.label}: ${plural(row.droppedLines, "log line")} could not be stored. Is the disk full?`,
      ),
    ),
    store.stack?.warnings.slice(0, 3).map((warning) => callout("warn", warning)),
  ];
}

/** Unlike a plain `up`, this leaves alone what the user has stopped. */
function applyChanges() {
  const outdated = store.rows.filter((row) => row.outdated);
  const removed = outdated.filter((row) => store.stack?.removed.includes(row.id));
  const changed = outdated.filter((row) => !removed.includes(row));
  if (changed.length) operate("restart", changed);
  if (removed.length) operate("stop", removed);
}

/**
 * @param {string} project
 * @param {Row[]} members
 */
function groupControls(project, members) {
  const groups = [...new Set(members.flatMap((row) => row.groups))];
  return [
    groups.map((group) =>
      controls(
        group,
        store.rows.filter((row) => row.groups.includes(group)),
      ),
    ),
    members.length < store.rows.length && controls(project, members, "all"),
  ];
}

/**
 * @param {string} name
 * @param {Row[]} rows
 * @param {string} [shown]
 */
function controls(name, rows, shown = name) {
  const logs = href("logs", { service: rows.map((row) => row.label) });
  const idle = { disabled: !rows.some(isActive) };
  return h(
    "div.group",
    { key: name, role: "group", "aria-label": name },
    h("a", { href: logs, title: `Logs of ${name}` }, shown),
    iconButton("play", `Start ${name}`, () => operate("start", rows)),
    iconButton("restart", `Restart ${name}`, () => operate("restart", rows), idle),
    iconButton("stop", `Stop ${name}`, () => operate("stop", rows), idle),
  );
}
