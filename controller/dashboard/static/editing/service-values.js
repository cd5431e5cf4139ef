// A service as the texts of a form, and the way back.

import { ApiError } from "../lib/api.js";

/** @typedef {import("./controls.js").Field} Field */

/** @param {string} text */
const items = (text, separator = ",") =>
  text
    .split(separator)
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
  groups: { show: (names) => names.join(", "), read: (text) => items(text) },
  watch: { show: (globs) => globs.join("\n"), read: (text) => items(text, "\n") },
  inputs: { show: (globs) => globs.join("\n"), read: (text) => items(text, "\n") },
  outputs: { show: (globs) => globs.join("\n"), read: (text) => items(text, "\n") },
  "healthCheck.expectedStatus": {
    show: (statuses) => statuses.join(", "),
    read: (text) => items(text).map(numeric),
  },
  envFiles: { show: (names) => names.join(", "), read: (text) => items(text) },
  volumes: { show: (names) => names.join(", "), read: (text) => items(text) },
  parserIds: { show: (names) => names.join(", "), read: (text) => items(text) },
  ports: {
    show: (ports) =>
      ports
        .map((/** @type {any} */ each) => {
          const numbers = [each.port ?? each, each.target].filter(Boolean).join(":");
          return each.name ? `${each.name}=${numbers}` : numbers;
        })
        .join(", "),
    read: (text) =>
      items(text).map((item) => {
        const [port = "", name] = item
          .split("=")
          .map((part) => part.trim())
          .reverse();
        const [, outside, target] = /^(.+):(\d+)$/.exec(port) ?? [];
        if (outside)
          return { ...(name && { name }), port: numeric(outside), target: Number(target) };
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
        id: old?.find((/** @type {Json} */ each) => each.label === label)?.id || undefined,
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
 * @param {Json} [defaults] Its project's, which null would bring back in place of an empty list.
 */
export function toChanges(changes, service, fields, defaults = {}) {
  /** @type {Json} */
  const sent = {};
  for (const { name, type } of fields.filter((field) => field.name in changes)) {
    if (name === "plain") continue;
    const typed = changes[name];
    const value =
      SPELLINGS[name]?.read(typed, service[name]) ?? (type === "number" ? numeric(typed) : typed);
    refuseInherited(name, service[name], value, defaults[name]);
    if (name === "env") Object.assign(sent, changedVariables(service.env ?? {}, value));
    else if (Array.isArray(value) && name in defaults) sent[name] = value;
    else sent[name] = value.length === 0 ? null : value;
  }
  // What the user's choice rules out goes with it.
  const ruledOut = [
    ...(changes.kind === "service" ? ["once", "inputs", "outputs", "schedule"] : []),
    ...(changes.onDemand === false ? ["idleTimeoutMs"] : []),
  ];
  for (const name of ruledOut) if (String(service[name] || "")) sent[name] = null;
  // In the file, the check's type may only follow from the field that is being emptied.
  const emptied = sent["healthCheck.url"] === null || sent["healthCheck.path"] === null;
  if (emptied && !("healthCheck.type" in sent)) sent["healthCheck.type"] = "http";
  if (sent["healthCheck.type"] !== null) return sent;
  const others = Object.entries(sent).filter(([name]) => !name.startsWith("healthCheck."));
  return { ...Object.fromEntries(others), healthCheck: null };
}

/**
 * Variables and env files add to the project's, so leaving one of those out would change nothing.
 * @param {string} field
 * @param {any} before
 * @param {any} after
 * @param {any} shared
 */
function refuseInherited(field, before, after, shared) {
  let lost = [];
  if (field === "envFiles" && after.length)
    lost = [shared ?? []].flat().filter((file) => before?.includes(file) && !after.includes(file));
  if (field === "env") {
    const given = Array.isArray(shared) ? pairs(shared.join("\n"), field, "KEY=value") : null;
    lost = (given ?? Object.entries(shared ?? {}))
      .filter(([key = "", value]) => before?.[key] === String(value) && !(key in after))
      .map(([key]) => key);
  }
  if (!lost.length) return;
  const message = `${lost[0]} comes from the project's defaults, and can't be removed here.`;
  const alone = field === "env" ? ", or set it to null in this service's env in its file" : "";
  const fix = `Remove it from the defaults in projects.json${alone}.`;
  throw new ApiError({ code: "bad_request", message, fix, field });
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
