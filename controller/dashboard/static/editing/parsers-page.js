import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { currentRoute, go, href } from "../lib/route.js";
import { callout, card, emptyState, errorText, iconButton, pageHead } from "../lib/widgets.js";
import { configuration } from "../stack/fetched.js";
import { codeEditor } from "./code-editor.js";
import { control } from "./controls.js";
import { Draft } from "./draft.js";
import { confirmRemoval } from "./form.js";
import { listAndDetail, listLink, withConfiguration } from "./layout.js";
import { ParserPreview } from "./parser-preview.js";

const NEW = "new";
const STARTER = `(line) => {
  // Set line.msg, line.level or line.json, or line.hide = true.
  if (line.msg.includes("GET /health")) line.hide = true;
  return line;
}
`;
/** @type {import("./controls.js").Field} */
const NAME = { name: "name", label: "Name", required: true, half: true };
/** @type {import("./controls.js").Field} */
const VERSION = {
  name: "version",
  label: "Version",
  half: true,
  options: [
    ["2", "2: (line) => line"],
    ["1", "1: (raw, stream) => result"],
  ],
};
const FIELDS = [
  NAME,
  VERSION,
  { name: "code", label: "Code" },
  { name: "services", label: "Used by", separator: "\n" },
];

/** @returns {Page} */
export function parsersPage() {
  /** @type {Editor | null} */
  let editor = null;
  /** @type {string | null} What the URL asked for when it was last drawn. */
  let asked = null;
  const mayLeave = () => !editor?.draft.isDirty || confirm("Discard your changes to this parser?");
  const onbeforeunload = (/** @type {Event} */ event) =>
    editor?.draft.isDirty && event.preventDefault();
  addEventListener("beforeunload", onbeforeunload);

  /** @param {Configuration} files */
  const view = ({ parsers }) => {
    const wanted = currentRoute().params.get("id");
    const named =
      wanted === NEW ? NEW : (parsers.find((each) => each.id === wanted) ?? parsers[0])?.id;
    // Only the user leaves a parser that they are typing in, whatever becomes of the file.
    const id = editor?.draft.isDirty && wanted === asked ? editor.id : named;
    asked = wanted;
    if (editor?.id !== id) {
      editor?.preview.dispose();
      editor = id ? new Editor(id) : null;
    }
    const add = h("a.button.primary", { href: href("parsers", { id: NEW }) }, "Write a parser");
    const head = pageHead(
      "Parsers",
      "JavaScript that reshapes a service's lines. An edit applies at once.",
      id && add,
    );
    if (!editor) {
      const advice =
        "JSON, logfmt and the common formats already get their levels and fields. Write one for a format of your own, or to hide noise.";
      return [head, h("div.card", null, emptyState("parsers", "No parsers yet", advice, add))];
    }
    const listed = editor.isNew ? [...parsers, { id, name: "New parser" }] : parsers;
    const links = listed.map((each) =>
      listLink(href("parsers", { id: each.id }), each.id === id, each.name),
    );
    return [head, listAndDetail("Parsers", links, editor.view())];
  };
  return {
    render: () => withConfiguration("Parsers", view),
    mayLeave,
    leave: () => {
      editor?.preview.dispose();
      removeEventListener("beforeunload", onbeforeunload);
    },
  };
}

class Editor {
  preview = new ParserPreview();

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    const files = id === NEW ? [] : ["settings.json", "services.json"];
    const subject = {
      fields: FIELDS,
      files,
      read: this.#read.bind(this),
      save: this.#save.bind(this),
    };
    this.draft = new Draft(subject, configuration.value);
  }

  /** Also true of one that has been removed from the file, which saving adds again. */
  get isNew() {
    return !configuration.value?.parsers.some((each) => each.id === this.id);
  }

  /** @param {Configuration | null} from */
  #read(from) {
    const parser = from?.parsers.find((each) => each.id === this.id);
    const uses = (/** @type {Json} */ service) =>
      parser && [parser.id, parser.name].some((each) => service.parserIds.includes(each));
    const services =
      from?.services.filter(uses).map((service) => `${service.project}/${service.name}`) ?? [];
    const { name = "", code = STARTER, version = 2 } = parser ?? {};
    return { name, code, version: String(version), services: services.join("\n") };
  }

  /** @param {import("./draft.js").Submission} submission */
  #save({ values, changes, unchanged }) {
    const body = { ...(this.isNew ? values : changes) };
    if ("version" in body) body.version = Number(body.version);
    if ("services" in body) body.services = body.services.split("\n").filter(Boolean);
    return this.isNew
      ? api("POST", "/parsers", { body })
      : api("PATCH", path`/parsers/${this.id}`, { body, unchanged });
  }

  async #submit() {
    const name = this.draft.values.name.trim();
    const { isNew } = this;
    if (!(await this.draft.submit()) || !isNew) return;
    go(
      href("parsers", { id: configuration.value?.parsers.find((each) => each.name === name)?.id }),
      true,
    );
  }

  view() {
    const { draft, id } = this;
    draft.keepCurrent();
    const { name, code, version } = draft.values;
    const services = configuration.value?.services ?? [];
    const users = services.filter((each) =>
      draft.values.services.split("\n").includes(`${each.project}/${each.name}`),
    );
    const preview = this.preview.view(
      code,
      Number(version),
      users.map((each) => each.id),
    );
    const { fault } = this.preview;
    const error =
      draft.errorAt("code") ??
      (fault && {
        message: `${fault.line ? `Line ${fault.line}: ` : ""}${fault.message}`,
        fix: null,
      });
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      this.#submit();
    };
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      if ((event.ctrlKey || event.metaKey) && event.key === "s") onsubmit(event);
    };
    const remove = () =>
      confirmRemoval(
        `Remove ${name}?`,
        "The services that use it go on without.",
        path`/parsers/${id}`,
        "settings.json",
        () => {
          draft.rebase(configuration.value);
          go(href("parsers"), true);
        },
      );
    const described = {
      id: "field-code",
      "aria-invalid": error ? true : null,
      "aria-describedby": error ? "code-note" : null,
    };
    const form = card(
      id === NEW ? "New parser" : name,
      [
        !this.isNew && iconButton("trash", `Remove ${name}`, remove),
        h(
          "button.button.primary",
          { type: "submit", disabled: id !== NEW && !draft.isDirty, "aria-busy": draft.busy },
          "Save",
        ),
      ],
      id !== NEW &&
        this.isNew &&
        callout("warn", "This parser has been removed from settings.json. Saving adds it again."),
      draft.problem(() => this.#submit()),
      h(
        "div.card-body.fields",
        null,
        control(NAME, draft),
        control(VERSION, draft),
        h(
          "div.field",
          null,
          h("label", { for: "field-code" }, "Code"),
          codeEditor(code, (typed) => draft.set("code", typed), fault?.line ?? null, described),
          error && h("p.field-error", { id: "code-note", role: "alert" }, errorText(error)),
        ),
        this.#userChoice(services, users),
      ),
    );
    return h(
      "div.parser-editor",
      { key: id },
      h("form", { onsubmit, onkeydown, novalidate: true }, form),
      preview,
    );
  }

  /**
   * @param {Json[]} services
   * @param {Json[]} users
   */
  #userChoice(services, users) {
    const error = this.draft.errorAt("services");
    const boxes = services.map((service) => {
      const toggled = services.filter((each) => users.includes(each) !== (each === service));
      const onchange = () =>
        this.draft.set(
          "services",
          toggled.map((each) => `${each.project}/${each.name}`).join("\n"),
        );
      return h(
        "label.check",
        { key: service.id },
        h("input", { type: "checkbox", checked: users.includes(service), onchange }),
        service.name,
      );
    });
    return h(
      "fieldset.field",
      null,
      h("legend", null, "Used by"),
      h("div.checks", null, boxes),
      error && h("p.field-error", null, errorText(error)),
    );
  }
}
