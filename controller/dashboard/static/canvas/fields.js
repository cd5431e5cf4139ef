// The side panel's controls. Each edit applies at once, and can be undone.

import { checkedFrom, h, valueFrom } from "../lib/dom.js";
import { redrawNow } from "../lib/redraw.js";
import { select } from "../lib/widgets.js";

const SWATCHES = {
  Grey: "#64748b",
  Blue: "#3b82f6",
  Green: "#16a34a",
  Amber: "#d97706",
  Red: "#e11d48",
  Violet: "#8b5cf6",
};

/**
 * A colour from a file is only ever a colour: no url(), var() or image gets through.
 * @param {string | null | undefined} text
 */
export function safeColour(text) {
  const colour = text?.trim() ?? "";
  const plain = /^(#[\da-f]+|[a-z]+|(rgba?|hsla?|hwb|(ok)?l(ab|ch))\([\w\s.,%/+-]*\))$/i;
  return plain.test(colour) && CSS.supports("color", colour) ? colour : null;
}

/** The controls for the fields of one record. */
export class Fields {
  #values;
  #set;

  /**
   * @param {Json} values
   * @param {(changes: Json, cause: string | null) => void} set
   */
  constructor(values, set) {
    this.#values = values;
    this.#set = (/** @type {string} */ name, /** @type {unknown} */ value, typed = false) => {
      set({ [name]: value }, typed ? `${values.id}.${name}` : null);
      redrawNow();
    };
  }

  /**
   * @param {string} name
   * @param {string} label
   * @param {number} most Characters. More can be pasted, and is then named as too much.
   * @param {{ rows?: number, half?: boolean, placeholder?: string, error?: string | false }} [options]
   * @param {Child} [below]
   */
  text(name, label, most, { rows, half, placeholder, error } = {}, below = null) {
    const value = String(this.#values[name] ?? "");
    const over = value.length > most && [...value].length > most;
    const fault = error || (over && `Over the limit of ${most.toLocaleString("en")} characters.`);
    const input = h(rows ? "textarea" : "input", {
      id: `inspect-${name}`,
      value,
      rows,
      placeholder,
      autocomplete: "off",
      "aria-invalid": fault ? true : null,
      "aria-describedby": fault ? `inspect-${name}-note` : null,
      oninput: (/** @type {Event} */ event) => this.#set(name, valueFrom(event), true),
    });
    const note = fault && h("p.field-error", { id: `inspect-${name}-note`, role: "alert" }, fault);
    return labelled(name, label, half, input, below, note);
  }

  /**
   * @param {string} name
   * @param {string} label
   * @param {string[][]} options The value "" stands for null.
   * @param {boolean} [half]
   */
  choice(name, label, options, half = false) {
    const choose = (/** @type {string} */ value) => this.#set(name, value || null);
    const input = select(this.#values[name] ?? "", options, choose, { id: `inspect-${name}` });
    return labelled(name, label, half, input);
  }

  /**
   * @param {string} name
   * @param {string} label
   */
  flag(name, label) {
    const onchange = (/** @type {Event} */ event) => this.#set(name, checkedFrom(event));
    const box = h("input", { type: "checkbox", checked: this.#values[name], onchange });
    return h("div.field", { key: name }, h("label.check", null, box, label));
  }

  /**
   * @param {string} name
   * @param {string} label
   * @param {string} [opacity] Two hex digits, added to a swatch.
   */
  colour(name, label, opacity = "") {
    const value = this.#values[name];
    const swatches = Object.entries(SWATCHES).map(([title, hex]) =>
      h("button.swatch", {
        type: "button",
        title,
        "aria-label": `${label}: ${title}`,
        "aria-pressed": value === hex + opacity,
        style: { "background-color": hex },
        onclick: () => this.#set(name, value === hex + opacity ? null : hex + opacity),
      }),
    );
    const error =
      Boolean(value) && !safeColour(value) && "This is not a colour, so it is not used.";
    const options = { placeholder: "Default", error };
    return this.text(name, label, 50, options, h("div.swatches", null, swatches));
  }
}

/**
 * @param {string} name
 * @param {string} label
 * @param {boolean | undefined} half
 * @param {Child[]} control
 */
export function labelled(name, label, half, ...control) {
  const title = h("label", { for: `inspect-${name}` }, label);
  return h("div.field", { key: name, class: half ? "half" : null }, title, control);
}

/**
 * @param {string} key Another one gets fresh controls, without the last one's scroll or undo.
 * @param {Child} title
 * @param {Child} actions
 * @param {Child[]} fields
 */
export function inspector(key, title, actions, ...fields) {
  return h(
    "div.inspector",
    { key },
    h("div.inspector-head", null, h("h2", null, title), h("div.actions", null, actions)),
    h("div.fields", null, fields),
  );
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
export function fieldGroup(title, ...content) {
  return h("fieldset.field", { key: title }, h("legend", null, title), content);
}

/**
 * @template {Design} T
 * @param {import("./session.js").Session<T>} session
 */
export function nameAndDescription(session) {
  const { value } = session;
  const fields = new Fields(value, (changes, cause) =>
    session.change({ ...session.value, ...changes }, cause),
  );
  return [
    fields.text("name", "Name", 200, { error: !value.name.trim() && "This can't be empty." }),
    fields.text("description", "Description", 2000, { rows: 3 }),
  ];
}

/** @param {string} name */
export function focusField(name) {
  redrawNow();
  const field = document.getElementById(`inspect-${name}`);
  field?.focus();
  if (field instanceof HTMLInputElement) field.select();
}
