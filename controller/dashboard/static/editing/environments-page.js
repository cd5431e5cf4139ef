import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { currentRoute, go, href } from "../lib/route.js";
import { button, card, emptyState, iconButton, pageHead, table } from "../lib/widgets.js";
import { useEnvironment } from "../stack/actions.js";
import { confirmRemoval, openForm } from "./form.js";
import { listAndDetail, listLink, withConfiguration } from "./layout.js";
import { editVariable, removeVariable, shownValue } from "./variables.js";

const FILE = "environments.json";
const ACTIVE = h("span.tag.tone-ok", null, "active");

/** @returns {Page} */
export function environmentsPage() {
  return { render: () => withConfiguration("Environments", view) };
}

/** @param {Configuration} files */
function view({ environments, personalVariables }) {
  const name = currentRoute().params.get("name");
  const chosen =
    environments.find((each) => each.name === name) ?? environments.find((each) => each.active);
  const add = (/** @type {Json} */ props) =>
    button("Add an environment", () => addEnvironment(environments), { icon: "plus", ...props });
  const head = pageHead(
    "Environments",
    "Sets of variables. Services get those of the active one.",
    add({ class: "primary" }),
  );
  const personal = personalCard(personalVariables);
  if (!chosen) {
    const advice = "Keep the values of development and staging apart, and switch with one click.";
    return [
      head,
      h("div.card", null, emptyState("environments", "No environments yet", advice)),
      personal,
    ];
  }
  const links = environments.map((each) =>
    listLink(
      href("environments", { name: each.name }),
      each === chosen,
      each.name,
      each.active && ACTIVE,
    ),
  );
  return [head, listAndDetail("Environments", links, environmentCard(chosen), personal)];
}

/** @param {Json} environment */
function environmentCard(environment) {
  const { name, active, immutable } = environment;
  const scope = { environment: name };
  const rows = Object.values(environment.variables).map((variable) => variableRow(scope, variable));
  const remove = () =>
    confirmRemoval(
      `Remove ${name}?`,
      "Its variables and secrets go with it.",
      path`/environments/${environment.id}`,
      FILE,
    );
  return card(
    [name, active && ACTIVE],
    [
      !active && button("Use it", () => useEnvironment(name)),
      button("Add a variable", () => editVariable(scope), { icon: "plus" }),
      iconButton("edit", `Rename ${name}`, () => rename(environment)),
      iconButton("trash", `Remove ${name}`, remove, { disabled: immutable }),
    ],
    rows.length
      ? h("div.variables", null, table(`Variables of ${name}`, ["Key", "Value", ""], rows))
      : h("p.card-body.hint", null, "It has no variables yet."),
  );
}

/** @param {Json[]} variables */
function personalCard(variables) {
  const rows = variables.map((variable) => {
    const scope = {
      personal: true,
      environment: variable.environment ?? undefined,
      service: variable.service ?? undefined,
    };
    return variableRow(
      scope,
      variable,
      [scope.environment, scope.service].filter(Boolean).join(", "),
    );
  });
  return card(
    "Your own overrides",
    button("Add an override", () => editVariable({ personal: true }), { icon: "plus" }),
    rows.length
      ? h("div.variables", null, table("Your own overrides", ["Key", "Value", ""], rows))
      : h("p.card-body.hint", null, "These beat every other value, and stay out of git."),
  );
}

/**
 * @param {import("./variables.js").Scope} scope
 * @param {Json} variable
 * @param {string} [only]
 */
function variableRow(scope, variable, only = "") {
  const { key, secret } = variable;
  return h(
    "tr",
    { key: `${key} ${only}` },
    h("th.mono", { scope: "row" }, key, only && [" ", h("span.tag", null, only)]),
    h("td.mono", null, shownValue(variable)),
    h(
      "td.cell-actions",
      null,
      h(
        "div.actions",
        null,
        iconButton("edit", `${secret ? "Replace" : "Edit"} ${key}`, () =>
          editVariable(scope, variable),
        ),
        iconButton("trash", `Remove ${key}`, () => removeVariable(scope, variable)),
      ),
    ),
  );
}

/** @param {Json} values */
function show({ name }) {
  go(href("environments", { name: name.trim() }));
}

/** @param {Json[]} existing */
function addEnvironment(existing) {
  const options = [
    ["", "No variables"],
    ...existing.map(({ name }) => [name, `A copy of ${name}`]),
  ];
  return openForm({
    title: "Add an environment",
    action: "Add",
    fields: [
      { name: "name", label: "Name", required: true, placeholder: "staging" },
      { name: "copyOf", label: "Start with", options, when: () => existing.length > 0 },
    ],
    files: [],
    read: () => ({ name: "", copyOf: "" }),
    save: ({ values }) => api("POST", "/environments", { body: values }),
    saved: show,
  });
}

/** @param {Json} environment */
function rename({ id, name }) {
  return openForm({
    title: `Rename ${name}`,
    fields: [{ name: "name", label: "Name", required: true }],
    files: [FILE],
    read: (from) => ({ name: from?.environments.find((each) => each.id === id)?.name ?? name }),
    save: async ({ changes, unchanged }) =>
      changes.name && api("PATCH", path`/environments/${id}`, { body: changes, unchanged }),
    saved: show,
  });
}
