import { ApiError, api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration, moment } from "../lib/format.js";
import { redraw } from "../lib/redraw.js";
import { href } from "../lib/route.js";
import {
  button,
  callout,
  card,
  code,
  errorText,
  factList,
  iconButton,
  pageHead,
} from "../lib/widgets.js";
import { badge } from "../stack/stages.js";
import { store } from "../stack/store.js";
import { confirmRemoval, openForm } from "./form.js";

const REFRESH_MS = 2000;

/** @returns {Page} */
export function agentsPage() {
  /** @type {Json[]} */
  let agents = [];
  /** @type {ApiError | null} */
  let error = null;
  let timer = 0;
  const aborter = new AbortController();

  const refresh = async () => {
    try {
      [agents, error] = [await api("GET", "/agents", { signal: aborter.signal }), null];
    } catch (failure) {
      error = ApiError.from(failure);
    }
    clearTimeout(timer);
    if (!aborter.signal.aborted) timer = setTimeout(refresh, REFRESH_MS);
    redraw();
  };
  refresh();

  const render = () => [
    pageHead(
      "Agents",
      "The machines that run this stack's services.",
      button("Pair an agent", () => pair(refresh), { icon: "plus", class: "primary" }),
    ),
    error && store.connection === "live" && callout("bad", errorText(error)),
    h(
      "div.agents",
      null,
      agents.map((agent) => agentCard(agent, refresh)),
    ),
    agents.length === 1 &&
      callout("info", [
        "To use another machine, run ",
        code("runeya agent install user@host"),
        ", then set a service's agent.",
      ]),
  ];
  const leave = () => {
    aborter.abort();
    clearTimeout(timer);
  };
  return { render, leave };
}

/**
 * @param {Json} agent
 * @returns {import("../stack/stages.js").Stage}
 */
function reach(agent) {
  if (store.connection !== "live") return { word: "Unknown", icon: "unknown", tone: "idle" };
  return agent.reachable
    ? { word: "Reachable", icon: "ready", tone: "ok" }
    : { word: "Out of reach", icon: "failed", tone: "bad" };
}

/**
 * @param {Json} agent
 * @param {() => void} changed
 */
function agentCard(agent, changed) {
  const { name, reachable, latencyMs, load, cpus, lastSeenAt } = agent;
  const links = store.rows
    .filter((row) => row.agent === name)
    .map((row, index) => [
      index > 0 && ", ",
      h("a.quiet-link", { href: href("logs", { service: row.label }) }, row.label),
    ]);
  const lastSeen = lastSeenAt && `${moment(lastSeenAt)}, ${duration(store.now - lastSeenAt)} ago`;
  const facts = {
    Address: agent.url && code(agent.url),
    Latency: reachable && latencyMs !== null && `${latencyMs.toFixed(1)} ms`,
    Load: reachable && load !== null && `${load.toFixed(2)} on ${cpus} cores`,
    Version: agent.version,
    "Last seen": reachable ? "now" : lastSeen || "never",
    Folder: agent.workdir && code(agent.workdir),
    Certificate:
      agent.fingerprint &&
      h("span.mono", { title: agent.fingerprint }, `${agent.fingerprint.slice(0, 24)}…`),
    Services: links.length ? links : h("span.none", null, "none"),
  };
  const consequence = "This checkout forgets it and its passphrase. The agent itself runs on.";
  const remove = () =>
    confirmRemoval(`Remove ${name}?`, consequence, path`/agents/${name}`, null, changed);
  return h(
    "div.agent",
    { key: name },
    card(
      [name, badge(reach(agent))],
      agent.local
        ? h("span.tag", null, "this machine")
        : iconButton("trash", `Remove ${name}`, remove),
      h("div.card-body", null, agent.problem && callout("warn", agent.problem), factList(facts)),
    ),
  );
}

/** @param {() => void} saved */
function pair(saved) {
  return openForm({
    title: "Pair an agent",
    intro: ["Over there, run ", code("runeya agent serve --listen 0.0.0.0:9546"), "."],
    action: "Pair",
    fields: [
      { name: "name", label: "Name", required: true, half: true, placeholder: "big" },
      {
        name: "url",
        label: "Address",
        required: true,
        half: true,
        mono: true,
        placeholder: "https://host:9546",
      },
      {
        name: "passphrase",
        label: "Passphrase",
        type: "concealed",
        required: true,
        hint: "It never crosses the wire, and is stored encrypted.",
      },
      {
        name: "workdir",
        label: "Folder over there",
        mono: true,
        hint: "It stands for this checkout's root. By default, one of the agent's own.",
      },
    ],
    read: () => ({}),
    save: ({ values: { name, url, passphrase, workdir } }) =>
      api("POST", "/agents", {
        body: { name, url, passphrase: passphrase.trim(), workdir: workdir || null },
      }),
    saved,
  });
}
