// Showing variables, and the forms that set them. A secret can be replaced, but never read.

import { ApiError, api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { confirmRemoval, openForm } from "./form.js";
import { fileOfService } from "./service-form.js";

/** @typedef {{ environment?: string, service?: string, personal?: boolean }} Scope */

const SECRET_HINT =
  "Stored encrypted and masked in logs. It can be replaced, but never shown again.";

/** @param {Json} variable */
export function shownValue({ value, secret, command, problem }) {
  if (problem) return h("span.tone-bad", null, problem);
  if (command) return h("span.secret", null, icon("lock"), `printed by ${command}`);
  if (secret) return h("span.secret", null, icon("lock"), "secret");
  return value ? h("span.value", null, value) : h("span.none", null, "empty");
}

/** @param {Scope} scope */
function fileOf(scope) {
  return scope.personal ? "local.private.json" : "environments.json";
}

/**
 * @param {Configuration | null} from
 * @param {Scope} scope
 * @returns {Json[]}
 */
function variablesIn(from, { environment, service, personal }) {
  if (!personal)
    return Object.values(
      from?.environments.find(({ name }) => name === environment)?.variables ?? {},
    );
  const inScope = (/** @type {Json} */ each) =>
    (each.environment ?? undefined) === environment && (each.service ?? undefined) === service;
  return from?.personalVariables.filter(inScope) ?? [];
}

/**
 * @param {Scope} scope
 * @param {Json} [variable] By default, a new one.
 */
export function editVariable(scope, variable) {
  const where = scope.personal ? "for you alone" : `in ${scope.environment}`;
  const storedIn = (/** @type {Configuration | null} */ from) =>
    variablesIn(from, scope).find(({ key }) => key === variable?.key);
  return openForm({
    title: variable
      ? `${variable.secret ? "Replace" : "Edit"} ${variable.key} ${where}`
      : `Add a variable ${where}`,
    fields: [
      {
        name: "key",
        label: "Key",
        required: true,
        mono: true,
        placeholder: "DATABASE_URL",
        when: () => !variable,
      },
      {
        name: "value",
        label: "Value",
        type: "lines",
        mono: true,
        hint: "{{OTHER_KEY}} and {{services.db.port}} are filled in.",
        when: (values) => !values.secret && !values.command,
      },
      {
        name: "command",
        label: "Command that prints it",
        mono: true,
        hint: "It runs at each start. Empty it to store a value instead.",
        when: () => Boolean(variable?.command),
      },
      {
        name: "value",
        label: "Secret value",
        type: "concealed",
        required: true,
        hint: SECRET_HINT,
        when: (values) => values.secret && !values.command,
      },
      {
        name: "secret",
        label: "It is a secret",
        type: "checkbox",
        when: (values) => !variable?.secret && !values.command,
      },
      {
        name: "plain",
        label: "Keep it readable, even if it looks like a credential",
        type: "checkbox",
        when: (values) => !values.secret && !values.command,
      },
    ],
    files: [fileOf(scope)],
    removed: (now) => Boolean(variable) && !storedIn(now) && `${variable?.key} has been removed.`,
    unseen: (now) => Boolean(storedIn(now)?.secret) && secretClash(variable?.key),
    read: (from) => {
      const stored = storedIn(from);
      return {
        key: variable?.key ?? "",
        value: stored?.secret ? "" : (stored?.value ?? ""),
        secret: Boolean(stored?.secret),
        command: stored?.command ?? "",
        plain: false,
      };
    },
    save: async ({ values: { key, value, secret, command, plain }, changes, unchanged, base }) => {
      if (variable && !Object.keys(changes).length) return;
      if (!variable) refuseTaken(key, variablesIn(base, scope));
      return api("PUT", path`/variables/${key.trim()}`, {
        body: command
          ? { ...scope, value: command, command: true }
          : { ...scope, value, secret: secret || (plain ? false : undefined) },
        unchanged,
      });
    },
  });
}

/**
 * @param {Scope} scope
 * @param {Json} variable
 */
export function removeVariable(scope, { key, secret }) {
  const given = Object.entries(scope).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const consequence = `${secret && scope.personal ? "Its value can't be brought back. " : ""}Running services keep it until they restart.`;
  return confirmRemoval(
    `Remove ${key}?`,
    consequence,
    `${path`/variables/${key}`}?${query}`,
    fileOf(scope),
  );
}

/**
 * @param {Json} service
 * @param {string} [key] By default, a new one.
 */
export function editSecret(service, key) {
  return openForm({
    title: key ? `Replace ${key} of ${service.name}` : `Add a secret to ${service.name}`,
    fields: [
      {
        name: "key",
        label: "Key",
        required: true,
        mono: true,
        placeholder: "API_TOKEN",
        when: () => !key,
      },
      {
        name: "value",
        label: "Secret value",
        type: "concealed",
        required: true,
        hint: SECRET_HINT,
      },
    ],
    files: [fileOfService(service)],
    removed: (now) =>
      !now.services.some(({ id }) => id === service.id) && `${service.name} has been removed.`,
    unseen: () => Boolean(key) && secretClash(key),
    read: () => ({ key: key ?? "", value: "" }),
    save: ({ values, unchanged }) => {
      if (!key) refuseTaken(values.key, service.envSecrets);
      return api("PUT", path`/services/${service.id}/secrets/${values.key.trim()}`, {
        body: { value: values.value },
        unchanged,
      });
    },
  });
}

/**
 * @param {Json} service
 * @param {string} key
 */
export function removeSecret(service, key) {
  const route = path`/services/${service.id}/secrets/${key}`;
  return confirmRemoval(
    `Remove ${key}?`,
    "Running services keep it until they restart.",
    route,
    fileOfService(service),
  );
}

/** @param {string | undefined} key */
function secretClash(key) {
  return `The secret ${key} may have been set meanwhile. Saving replaces it.`;
}

/**
 * Adding must not overwrite a value, least of all one that nobody can read back.
 * @param {string} key
 * @param {Json[]} existing
 */
function refuseTaken(key, existing) {
  if (!existing.some((each) => each.key === key.trim())) return;
  throw new ApiError({
    code: "bad_request",
    message: `${key} is already set.`,
    fix: "Edit it in the list.",
    field: "key",
  });
}
