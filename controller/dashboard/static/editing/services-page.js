import { path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { openMenu } from "../lib/overlays.js";
import { currentRoute, href } from "../lib/route.js";
import {
  button,
  callout,
  card,
  code,
  emptyState,
  errorText,
  factList,
  iconButton,
  pageHead,
  table,
} from "../lib/widgets.js";
import { operate } from "../stack/actions.js";
import { Fetched } from "../stack/fetched.js";
import { badge, stageMark, stageOf } from "../stack/stages.js";
import { store } from "../stack/store.js";
import { listAndDetail, listLink, withConfiguration } from "./layout.js";
import { serviceFields } from "./service-fields.js";
import {
  addService,
  editProject,
  editService,
  removeProject,
  removeService,
} from "./service-form.js";
import { toValues } from "./service-values.js";
import { editSecret, removeSecret, shownValue } from "./variables.js";

/** @typedef {Fetched<Record<string, Json>>} Variables */

/** @returns {Page} */
export function servicesPage() {
  /** @type {Map<string, Variables>} */
  const fetched = new Map();
  /** @param {string} id */
  const variablesOf = (id) => {
    /** @type {Variables} */
    const variables = fetched.get(id) ?? new Fetched(path`/services/${id}/variables`);
    fetched.set(id, variables);
    return variables;
  };
  const render = () =>
    withConfiguration("Services", (files) => {
      const id = currentRoute().params.get("id");
      const chosen = files.services.find((service) => service.id === id) ?? files.services[0];
      return [
        pageHead(
          "Services",
          `${plural(files.services.length, "service")} in ${plural(files.projects.length, "project")}`,
          button("Add a project", () => editProject()),
          button("Add a service", addService, { icon: "plus", class: "primary" }),
        ),
        listAndDetail(
          "Services",
          files.projects.map((project) => projectList(project, files.services, chosen)),
          chosen
            ? [definition(chosen), variableCard(chosen, variablesOf(chosen.id))]
            : emptyState(
                "services",
                "No services yet",
                "A name and a command are all that one needs.",
              ),
        ),
      ];
    });
  return { render };
}

/** @param {Json} service */
function rowsOf(service) {
  return store.rows.filter((row) => row.serviceId === service.id);
}

/**
 * @param {Json} project
 * @param {Json[]} services
 * @param {Json | undefined} chosen
 */
function projectList(project, services, chosen) {
  const more = (/** @type {MouseEvent} */ event) =>
    openMenu(event, project.name, [
      { label: "Edit the project", icon: "edit", act: () => editProject(project) },
      { label: "Remove the project", icon: "trash", act: () => removeProject(project) },
    ]);
  const links = services
    .filter((service) => service.projectId === project.id)
    .map((service) =>
      listLink(
        href("services", { id: service.id }),
        service === chosen,
        service.name,
        rowsOf(service).slice(0, 3).map(stageMark),
      ),
    );
  return [
    h(
      "div.side-head",
      { key: project.id, title: project.description },
      h("span.side-name", null, project.name),
      iconButton("more", `More for the project ${project.name}`, more),
    ),
    links,
  ];
}

/** @param {Json} service */
function definition(service) {
  const rows = rowsOf(service);
  const values = toValues(service, serviceFields([]));
  const check = service.healthCheck;
  const probed =
    check &&
    (check.command ??
      check.pattern ??
      check.url ??
      (check.type === "http" ? check.path : check.port));
  const facts = {
    Image: service.image && code(service.image),
    Hostname: rows[0]?.namedUrl && code(rows[0].namedUrl),
    Starts: service.onDemand && "At the first request to its hostname",
    Shared: service.shared && "One instance for all worktrees",
    Personal: service.personal && "Yours alone, and not in git",
    Inputs: service.inputs.join(", "),
    Compose: service.compose && code(service.compose.service),
    Command: service.command && code(service.command),
    Folder: code(service.cwd),
    Kind:
      service.kind === "task"
        ? `Task, run ${service.once ? "until it has succeeded" : "at every up"}`
        : "",
    Ports: values.ports.includes("auto")
      ? `${values.ports} (${rows.flatMap((row) => row.ports).join(", ")})`
      : values.ports,
    "Depends on": values.dependsOn,
    "Health check": check && [check.type, probed && [" ", code(probed)]],
    Agent: service.agentId && `${service.agentId}${service.sync ? ", with these files" : ""}`,
    Restart: service.restartStrategy,
    Replicas: service.replicas > 1 && String(service.replicas),
    Schedule: service.schedule && code(service.schedule),
    Watches: service.watch.join(", "),
    Groups: values.groups,
    Parsers: values.parserIds,
    Shortcuts: service.shortcuts.map((/** @type {Json} */ each) => each.label).join(", "),
  };
  const outdated = rows.filter((row) => row.outdated);
  return card(
    [service.name, rows.length === 1 && rows.map((row) => badge(stageOf(row)))],
    [
      h("a.button", { href: href("logs", { service: rows.map((row) => row.label) }) }, "Logs"),
      button("Edit", () => editService(service), { icon: "edit" }),
      iconButton("trash", `Remove ${service.name}`, () => removeService(service)),
    ],
    h(
      "div.card-body",
      null,
      outdated.length > 0 &&
        callout(
          "info",
          "It still runs as it was described before.",
          button("Restart to apply", () => operate("restart", outdated), { class: "primary" }),
        ),
      service.description && h("p.description", null, service.description),
      factList(facts),
    ),
  );
}

/**
 * @param {Json} service
 * @param {Variables} variables
 */
function variableCard(service, variables) {
  const all = Object.entries(variables.value ?? {});
  const inherited = all.filter(([, { source }]) => source === "inherited");
  const own = all.filter(([, { source }]) => source !== "inherited");
  /** @param {[string, Json]} entry */
  const row = ([key, variable]) =>
    h(
      "tr",
      { key },
      h("th.mono", { scope: "row" }, key),
      h("td.mono", null, shownValue(variable)),
      h("td", null, h("span.tag", null, variable.source)),
      h(
        "td.cell-actions",
        null,
        service.envSecrets.some((/** @type {Json} */ each) => each.key === key) &&
          h(
            "div.actions",
            null,
            iconButton("edit", `Replace ${key}`, () => editSecret(service, key)),
            iconButton("trash", `Remove ${key}`, () => removeSecret(service, key)),
          ),
      ),
    );
  const titles = ["Key", "Value", "Source", ""];
  return card(
    "Variables at its next start",
    button("Add a secret", () => editSecret(service), { icon: "lock" }),
    variables.error && h("div.card-body", null, callout("bad", errorText(variables.error))),
    own.length > 0 && h("div.variables", null, table("Variables", titles, own.map(row))),
    inherited.length > 0 &&
      h(
        "details.section.inherited",
        { key: service.id },
        h(
          "summary",
          null,
          `${inherited.length} inherited from the shell that started the controller`,
        ),
        h("div.variables", null, table("Inherited variables", titles, inherited.map(row))),
      ),
  );
}
