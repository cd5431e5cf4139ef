// The forms for services and projects.

import { api, path } from "../lib/api.js";
import { go, href } from "../lib/route.js";
import { configuration } from "../stack/fetched.js";
import { confirmRemoval, openForm } from "./form.js";
import { BLANK, serviceFields } from "./service-fields.js";
import { toChanges, toValues } from "./service-values.js";

const SERVICES = "services.json";
const PROJECTS = "projects.json";

/** @param {Json} service */
export function fileOfService({ personal }) {
  return personal ? "local.private.json" : SERVICES;
}

/** @param {string | null} [stored] It stays a choice, even if this machine does not know it. */
async function agentNames(stored) {
  /** @type {Json[]} */
  const agents = await api("GET", "/agents").catch(() => []);
  const names = agents.filter(({ local }) => !local).map(({ name }) => name);
  return [...new Set(stored ? [...names, stored] : names)];
}

export async function addService() {
  const [files, agents] = await Promise.all([configuration.reload(), agentNames()]);
  const projects = files?.projects ?? [];
  const fields = serviceFields(projects, agents);
  return openForm({
    title: "Add a service",
    action: "Add",
    look: "sheet",
    fields,
    files: [],
    read: () => toValues({ ...BLANK, project: projects[0]?.name }, fields),
    save: ({ changes, values }) =>
      api("POST", `/services?plain=${values.plain}`, { body: toChanges(changes, {}, fields) }),
    saved: ({ name, projectId }) => {
      const isIt = (/** @type {Json} */ each) =>
        each.name === name.trim() && each.project === projectId;
      go(href("services", { id: configuration.value?.services.find(isIt)?.id }));
    },
  });
}

/** @param {Json} service */
export async function editService(service) {
  const { id, name } = service;
  const agents = await agentNames(service.agentId);
  const fields = serviceFields(configuration.value?.projects ?? [], agents);
  const within = (/** @type {Configuration | null} */ from) =>
    from?.services.find((each) => each.id === id) ?? {};
  return openForm({
    title: `Edit ${name}`,
    look: "sheet",
    fields,
    files: [fileOfService(service)],
    read: (from) => toValues(within(from), fields),
    removed: (now) => !within(now).id && `${name} has been removed from ${fileOfService(service)}.`,
    save: ({ changes, values, unchanged, base }) =>
      api("PATCH", `${path`/services/${id}`}?plain=${values.plain}`, {
        body: toChanges(
          changes,
          within(base),
          fields,
          base?.projects.find((each) => each.id === service.projectId)?.defaults ?? {},
        ),
        unchanged,
      }),
  });
}

/** @param {Json} service */
export function removeService(service) {
  const { id, name } = service;
  return openForm({
    title: `Remove ${name}?`,
    intro: `It is taken out of ${fileOfService(service)}. If it runs, it stops when you apply the changes.`,
    action: "Remove",
    dangerous: true,
    fields: [{ name: "force", label: "Even if other services depend on it", type: "checkbox" }],
    files: [fileOfService(service)],
    read: () => ({ force: false }),
    save: ({ values, unchanged }) =>
      api("DELETE", `${path`/services/${id}`}?force=${values.force}`, { unchanged }).catch(
        (error) => {
          if (error.fix?.includes("--force")) error.fix = "Tick the box to remove it all the same.";
          throw error;
        },
      ),
    saved: () => go(href("services")),
  });
}

/** @param {Json} [project] By default, a new one. */
export function editProject(project) {
  return openForm({
    title: project ? `Edit ${project.name}` : "Add a project",
    action: project ? "Save" : "Add",
    fields: [
      { name: "name", label: "Name", required: true },
      { name: "description", label: "Description" },
    ],
    files: project ? [PROJECTS] : [],
    removed: (now) =>
      !now.projects.some((each) => each.id === project?.id) &&
      `${project?.name} has been removed from ${PROJECTS}.`,
    read: (from) => {
      const stored = from?.projects.find((each) => each.id === project?.id);
      return { name: stored?.name ?? "", description: stored?.description ?? "" };
    },
    save: ({ changes, unchanged }) => {
      const body = { ...changes, ...(changes.description === "" && { description: null }) };
      return project
        ? api("PATCH", path`/projects/${project.id}`, { body, unchanged })
        : api("POST", "/projects", { body });
    },
  });
}

/** @param {Json} project */
export function removeProject({ id, name }) {
  return confirmRemoval(
    `Remove ${name}?`,
    "It is taken out of projects.json.",
    path`/projects/${id}`,
    PROJECTS,
  );
}
