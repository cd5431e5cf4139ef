// The forms for services and projects.

import { api, path } from "../lib/api.js";
import { go, href } from "../lib/route.js";
import { configuration } from "../stack/fetched.js";
import { confirmRemoval, openForm } from "./form.js";
import { BLANK, serviceFields } from "./service-fields.js";
import { toChanges, toValues } from "./service-values.js";

const SERVICES = "services.json";
const PROJECTS = "projects.json";

export async function addService() {
  const projects = (await configuration.reload())?.projects ?? [];
  const fields = serviceFields(projects);
  return openForm({
    title: "Add a service",
    action: "Add",
    look: "sheet",
    fields,
    files: [],
    read: () => toValues({ ...BLANK, project: projects[0]?.name }, fields),
    save: ({ changes }) => api("POST", "/services", { body: toChanges(changes, {}, fields) }),
    saved: ({ name, projectId }) => {
      const isIt = (/** @type {Json} */ each) =>
        each.name === name.trim() && each.project === projectId;
      go(href("services", { id: configuration.value?.services.find(isIt)?.id }));
    },
  });
}

/** @param {Json} service */
export function editService({ id, name }) {
  const fields = serviceFields(configuration.value?.projects ?? []);
  const within = (/** @type {Configuration | null} */ from) =>
    from?.services.find((each) => each.id === id) ?? {};
  return openForm({
    title: `Edit ${name}`,
    look: "sheet",
    fields,
    files: [SERVICES],
    read: (from) => toValues(within(from), fields),
    save: ({ changes, unchanged, base }) =>
      api("PATCH", path`/services/${id}`, {
        body: toChanges(changes, within(base), fields),
        unchanged,
      }),
  });
}

/** @param {Json} service */
export function removeService({ id, name }) {
  const consequence =
    "It is taken out of services.json. If it runs, it stops when you apply the changes.";
  return confirmRemoval(`Remove ${name}?`, consequence, path`/services/${id}`, SERVICES, () =>
    go(href("services")),
  );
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
