// A service as the texts of a form, and the way back.

import { ApiError } from "../lib/api.js";

/** @typedef {import("./controls.js").Field} Field */

const HEALTH = "Health check";
const VARIABLES = "Variables and logs";
const LIFECYCLE = "Restarting and stopping";

/** @param {string[]} types */
const checkIs =
  (...types) =>
  (/** @type {Json} */ values) =>
    types.includes(values["healthCheck.type"]);
const probes = checkIs("http", "tcp", "exec");

/**
 * @param {Json[]} projects
 * @returns {Field[]}
 */
export function serviceFields(projects) {
  /** @type {(section: string, fields: Field[]) => Field[]} */
  const within = (section, fields) => fields.map((field) => ({ ...field, section }));
  return [
    { name: "name", label: "Name", required: true, half: true },
    {
      name: "projectId",
      label: "Project",
      half: true,
      options: projects.map(({ name }) => [name]),
    },
    { name: "command", label: "Command", required: true, mono: true, placeholder: "npm run dev" },
    { name: "shell", label: "Run it in a shell, for pipes, && and $VARIABLES", type: "checkbox" },
    { name: "cwd", label: "Folder", mono: true, half: true, hint: "Relative to the root." },
    {
      name: "kind",
      label: "Kind",
      half: true,
      options: [
        ["service", "Service: keeps running"],
        ["task", "Task: runs to its end"],
      ],
    },
    {
      name: "once",
      label: "Only until it has succeeded once",
      type: "checkbox",
      when: (values) => values.kind === "task",
    },
    {
      name: "ports",
      label: "Ports",
      mono: true,
      half: true,
      placeholder: "3000, debug=auto",
      hint: "The first is its PORT.",
    },
    { name: "dependsOn", label: "Depends on", half: true, placeholder: "db, migrate" },
    { name: "groups", label: "Groups", half: true, placeholder: "backend" },
    { name: "replicas", label: "Replicas", type: "number", half: true },
    { name: "description", label: "Description", half: true },
    { name: "agentId", label: "Agent", half: true, placeholder: "local" },
    {
      name: "sync",
      label: "Keep a copy of this checkout's files on that agent",
      type: "checkbox",
      when: (values) => Boolean(values.agentId),
    },
    ...within(HEALTH, [
      {
        name: "healthCheck.type",
        label: "Check",
        half: true,
        options: [
          ["", "Its first port, if it has one"],
          ["http", "HTTP"],
          ["tcp", "TCP"],
          ["exec", "A command"],
          ["log", "A line in its log"],
          ["none", "None"],
        ],
      },
      {
        name: "healthCheck.path",
        label: "Path",
        mono: true,
        half: true,
        placeholder: "/health",
        when: checkIs("http"),
      },
      {
        name: "healthCheck.port",
        label: "Port",
        half: true,
        placeholder: "Its first",
        when: checkIs("http", "tcp"),
      },
      { name: "healthCheck.command", label: "Check command", mono: true, when: checkIs("exec") },
      {
        name: "healthCheck.pattern",
        label: "Pattern",
        mono: true,
        half: true,
        when: checkIs("log"),
      },
      {
        name: "healthCheck.interval",
        label: "Interval (ms)",
        type: "number",
        half: true,
        placeholder: "2000",
        when: probes,
      },
      {
        name: "healthCheck.timeout",
        label: "Timeout (ms)",
        type: "number",
        half: true,
        placeholder: "2000",
        when: probes,
      },
      {
        name: "healthCheck.retries",
        label: "Failures until unhealthy",
        type: "number",
        half: true,
        placeholder: "3",
        when: probes,
      },
      {
        name: "healthCheck.restart",
        label: "Restart it when it is unhealthy",
        type: "checkbox",
        when: probes,
      },
      {
        name: "readyAfterMs",
        label: "With no check, ready after (ms)",
        type: "number",
        half: true,
        when: checkIs("", "none"),
      },
      { name: "url", label: "Link", mono: true, placeholder: "http://localhost:{{port}}" },
    ]),
    ...within(VARIABLES, [
      {
        name: "env",
        label: "Its own variables",
        type: "lines",
        mono: true,
        placeholder: "KEY=value",
        hint: "One a line, stored as plain text. Add secrets on the service's page.",
      },
      { name: "envFiles", label: "Env files", mono: true, half: true, placeholder: ".env" },
      { name: "parserIds", label: "Parsers, in order", half: true },
      {
        name: "shortcuts",
        label: "Shortcuts",
        type: "lines",
        mono: true,
        placeholder: "Seed the database = npm run seed",
        hint: "One a line: a label, =, and a command.",
      },
    ]),
    ...within(LIFECYCLE, [
      {
        name: "restartStrategy",
        label: "Restart",
        half: true,
        options: [
          ["on-failure", "On failure"],
          ["always", "Always"],
          ["none", "Never"],
        ],
      },
      {
        name: "maxRestarts",
        label: "Give up after",
        type: "number",
        half: true,
        hint: "Restarts in a row.",
      },
      { name: "stopSignal", label: "Stop signal", mono: true, half: true },
      { name: "stopTimeoutMs", label: "Kill after (ms)", type: "number", half: true },
      { name: "stopCommand", label: "Stop command", mono: true },
      { name: "autostart", label: "Start it with the stack", type: "checkbox" },
      {
        name: "daemon",
        label: "Its command forks and exits, as pg_ctl start does",
        type: "checkbox",
      },
      { name: "tty", label: "Give it a terminal", type: "checkbox" },
    ]),
  ];
}

/** A new service, as far as the form shows its defaults. */
export const BLANK = { kind: "service", restartStrategy: "on-failure", autostart: true };

/** @param {string} text */
const items = (text) =>
  text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

/**
 * @param {string} text
 * @param {string} field
 * @param {string} form
 */
function pairs(text, field, form) {
  const lines = text.split("\n").filter((line) => line.trim());
  return lines.map((line) => {
    const [left = "", ...right] = line.split("=");
    if (right.length && left.trim()) return [left.trim(), right.join("=")];
    throw new ApiError({ code: "bad_request", message: `Each line must be ${form}.`, field });
  });
}

/**
 * How a field that is no plain text is shown, and read back. `old` is the stored value.
 * @type {Record<string, { show: (value: any) => string, read: (text: string, old: any) => unknown }>}
 */
const SPELLINGS = {
  groups: { show: (names) => names.join(", "), read: items },
  envFiles: { show: (names) => names.join(", "), read: items },
  parserIds: { show: (names) => names.join(", "), read: items },
  ports: {
    show: (ports) =>
      ports
        .map((/** @type {any} */ each) => (each.name ? `${each.name}=${each.port}` : each))
        .join(", "),
    read: (text) =>
      items(text).map((item) => {
        const [port = "", name] = item
          .split("=")
          .map((part) => part.trim())
          .reverse();
        return name ? { name, port: numeric(port) } : numeric(port);
      }),
  },
  dependsOn: {
    show: (needs) => needs.map((/** @type {Json} */ need) => need.service).join(", "),
    // The form has no room for a dependency's conditions, so those that it has are kept.
    read: (text, old) =>
      items(text).map((name) => {
        const need = old?.find((/** @type {Json} */ each) => each.service === name);
        return need && (need.condition !== "ready" || need.restart) ? need : name;
      }),
  },
  shortcuts: {
    show: (shortcuts) =>
      shortcuts
        .map((/** @type {Json} */ each) => `${each.label} = ${escaped(each.command)}`)
        .join("\n"),
    read: (text, old) =>
      pairs(text, "shortcuts", "a label, =, and a command").map(([label, command = ""]) => ({
        id: old?.find((/** @type {Json} */ each) => each.label === label)?.id || label,
        label,
        command: unescaped(command.trim()),
      })),
  },
  env: {
    show: (env) =>
      Object.entries(env)
        .map(([key, value]) => `${key}=${escaped(value)}`)
        .join("\n"),
    read: (text) =>
      Object.fromEntries(
        pairs(text, "env", "KEY=value").map(([key, value = ""]) => [key, unescaped(value)]),
      ),
  },
};

/**
 * A value of several lines is shown as a JSON string.
 * @param {string} value
 */
function escaped(value) {
  return /[\r\n]|^"/.test(value) ? JSON.stringify(value) : value;
}

/** @param {string} text */
function unescaped(text) {
  try {
    return text.startsWith('"') ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}

/** @param {string} text */
function numeric(text) {
  return /^\d+$/.test(text.trim()) ? Number(text) : text;
}

/**
 * @param {Json} service
 * @param {Field[]} fields
 */
export function toValues(service, fields) {
  const values = fields.map(({ name, type }) => {
    const stored =
      name === "projectId"
        ? service.project
        : name.split(".").reduce((at, key) => at?.[key], service);
    if (type === "checkbox") return [name, Boolean(stored)];
    return [name, stored == null ? "" : (SPELLINGS[name]?.show(stored) ?? String(stored))];
  });
  return Object.fromEntries(values);
}

/**
 * As the API takes them: null brings a field's default back.
 * @param {Json} changes
 * @param {Json} service
 * @param {Field[]} fields
 */
export function toChanges(changes, service, fields) {
  /** @type {Json} */
  const sent = {};
  for (const { name, type } of fields.filter((field) => field.name in changes)) {
    const typed = changes[name];
    const value =
      SPELLINGS[name]?.read(typed, service[name]) ?? (type === "number" ? numeric(typed) : typed);
    if (name === "env") Object.assign(sent, changedVariables(service.env ?? {}, value));
    else sent[name] = value.length === 0 ? null : value;
  }
  if (sent["healthCheck.type"] !== null) return sent;
  const others = Object.entries(sent).filter(([name]) => !name.startsWith("healthCheck."));
  return { ...Object.fromEntries(others), healthCheck: null };
}

/**
 * One by one, so that a value that is shown with a secret masked in it is left alone.
 * @param {Json} before
 * @param {Json} after
 */
function changedVariables(before, after) {
  const changed = Object.keys({ ...before, ...after }).filter((key) => before[key] !== after[key]);
  return Object.fromEntries(changed.map((key) => [`env.${key}`, after[key] ?? null]));
}
