// One labelled control of a form, with its hint and its error.

import { checkedFrom, h, valueFrom } from "../lib/dom.js";
import { errorText, select } from "../lib/widgets.js";

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {"text" | "number" | "concealed" | "datetime-local" | "checkbox" | "lines"} [type]
 * @property {string[][]} [options] Makes it a select.
 * @property {string} [section] Fields with the same one fold away together.
 * @property {string} [hint]
 * @property {string} [placeholder]
 * @property {string} [separator] Makes it a list, whose items merge with someone else's edit.
 * @property {boolean} [required]
 * @property {boolean} [half]
 * @property {boolean} [mono]
 * @property {(values: Json) => boolean} [when]
 */

/** @param {KeyboardEvent} event */
function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  /** @type {HTMLTextAreaElement} */ (event.target).form?.requestSubmit();
}

/**
 * @param {Field} field
 * @param {import("./draft.js").Draft} draft
 * @param {Json} [extra]
 */
export function control(field, draft, extra = {}) {
  const { name, label, type = "text", hint } = field;
  const id = `field-${name}`;
  const error = draft.errorAt(name);
  const value = draft.values[name] ?? "";
  const shared = {
    id,
    name,
    "aria-invalid": error ? true : null,
    "aria-required": field.required ? true : null,
    "aria-describedby": error || hint ? `${id}-note` : null,
    ...extra,
  };
  const typed = {
    ...shared,
    class: type === "concealed" ? "concealed" : field.mono ? "mono" : null,
    value: String(value),
    placeholder: field.placeholder,
    autocomplete: "off",
    spellcheck: "false",
    oninput: (/** @type {Event} */ event) => draft.set(name, valueFrom(event)),
  };
  /** @type {Child} */
  let input;
  if (type === "checkbox") {
    const onchange = (/** @type {Event} */ event) => draft.set(name, checkedFrom(event));
    input = h(
      "label.check",
      null,
      h("input", { ...shared, type, checked: Boolean(value), onchange }),
      label,
    );
  } else if (field.options) {
    input = select(String(value), field.options, (chosen) => draft.set(name, chosen), shared);
  } else if (type === "lines" || type === "concealed" || draft.hadLines(name)) {
    // An input drops newlines, and one for passwords also offers to save what is typed.
    const rows = Math.min(12, String(value).split("\n").length + 1);
    input = h("textarea", {
      ...typed,
      rows,
      onkeydown: type === "concealed" ? submitOnEnter : null,
    });
  } else {
    // A number is typed as text, so that what is wrong with it is said and not silently dropped.
    const kind = type === "number" ? { type: "text", inputmode: "decimal" } : { type };
    input = h("input", { ...typed, ...kind, step: type === "datetime-local" ? 1 : null });
  }
  return h(
    "div.field",
    { key: name, class: field.half ? "half" : null },
    type !== "checkbox" && h("label", { for: id }, label),
    input,
    error
      ? h("p.field-error", { id: `${id}-note`, role: "alert" }, errorText(error))
      : hint && h("p.hint", { id: `${id}-note` }, hint),
  );
}
