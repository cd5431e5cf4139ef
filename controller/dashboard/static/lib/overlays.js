// Dialogs, menus and toasts. The browser's own top layer gives them focus handling and Escape.

import { ApiError } from "./api.js";
import { h, render } from "./dom.js";
import { icon } from "./icons.js";
import { onRedraw, redraw } from "./redraw.js";
import { errorText, iconButton } from "./widgets.js";

/**
 * @param {string} label
 * @param {(close: () => void) => Child} view
 * @param {{ look?: string, mayDismiss?: () => boolean, closed?: () => void }} [options]
 */
export function openDialog(label, view, { look = "", mayDismiss = () => true, closed } = {}) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const close = () => dialog.close();
  const paint = () => render(dialog, view(close));
  const stopPainting = onRedraw(paint);
  dialog.className = look;
  dialog.ariaLabel = label;
  dialog.oncancel = (event) => {
    if (!mayDismiss()) event.preventDefault();
  };
  dialog.onmousedown = (event) => {
    if (event.target === dialog && mayDismiss()) close(); // on the backdrop
  };
  dialog.onclose = () => {
    stopPainting();
    dialog.remove();
    closed?.();
  };
  paint();
  dialog.showModal();
  return dialog;
}

/**
 * @param {Child} title
 * @param {() => void} close
 * @param {Child[]} actions
 */
export function dialogHead(title, close, ...actions) {
  const end = h("div.actions", null, actions, iconButton("close", "Close", close));
  return h("div.dialog-head", null, h("h2", null, title), end);
}

/** @typedef {{ label: string, icon: import("./icons.js").IconName, act: () => unknown }} Choice */

/**
 * @param {MouseEvent} event The click on the button that it belongs to.
 * @param {string} label
 * @param {Choice[]} choices
 */
export function openMenu(event, label, choices) {
  const from = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
  const menu = openDialog(
    label,
    (close) =>
      h(
        "div.menu-items",
        { role: "menu", "aria-label": label, onkeydown: moveFocus },
        choices.map((choice) => {
          const onclick = () => {
            close();
            choice.act();
          };
          return h("button", { role: "menuitem", onclick }, icon(choice.icon), choice.label);
        }),
      ),
    { look: "menu" },
  );
  const fitsBelow = from.bottom + menu.offsetHeight + 12 < innerHeight;
  menu.style.top = `${fitsBelow ? from.bottom + 4 : Math.max(8, from.top - menu.offsetHeight - 4)}px`;
  menu.style.left = `${Math.max(8, from.right - menu.offsetWidth)}px`;
}

/**
 * Arrow keys move among the focused element's siblings.
 * @param {KeyboardEvent} event
 */
export function moveFocus(event) {
  const from = /** @type {HTMLElement} */ (event.target);
  const targets = {
    ArrowDown: from.nextElementSibling,
    ArrowRight: from.nextElementSibling,
    ArrowUp: from.previousElementSibling,
    ArrowLeft: from.previousElementSibling,
    Home: from.parentElement?.firstElementChild,
    End: from.parentElement?.lastElementChild,
  };
  if (!(event.key in targets)) return;
  event.preventDefault();
  /** @type {HTMLElement | null} */ (Reflect.get(targets, event.key))?.focus();
}

/** @typedef {{ key: number, tone: string, text: Child }} Toast */
/** @type {Toast[]} */
let toasts = [];
let toastCount = 0;
/** @type {Map<number, () => Child>} */
const standing = new Map();

/**
 * Show a view among the toasts, until the returned function is called.
 * @param {() => Child} view
 */
export function standingToast(view) {
  const key = ++toastCount;
  standing.set(key, view);
  redraw();
  return () => dismiss(key);
}

/**
 * @param {Child} text
 * @param {"ok" | "warn" | "bad"} [tone]
 */
export function toast(text, tone = "ok") {
  const key = ++toastCount;
  toasts = [...toasts.slice(-3), { key, tone, text }];
  setTimeout(() => dismiss(key), tone === "ok" ? 3500 : 12_000);
  redraw();
}

/** @param {unknown} error */
export function toastError(error) {
  toast(errorText(ApiError.from(error)), "bad");
}

/** @param {number} key */
function dismiss(key) {
  toasts = toasts.filter((each) => each.key !== key);
  standing.delete(key);
  redraw();
}

export function toastStack() {
  return h(
    "div.toasts",
    { role: "status" },
    [...standing].map(([key, view]) => h("div.toast.standing", { key }, view())),
    toasts.map(({ key, tone, text }) =>
      h(
        `div.toast.tone-${tone}`,
        { key },
        icon(tone === "ok" ? "ready" : "warning"),
        h("div", null, text),
        iconButton("close", "Dismiss", () => dismiss(key)),
      ),
    ),
  );
}

/**
 * @param {string} text
 * @param {string} what
 */
export function copy(text, what) {
  navigator.clipboard.writeText(text).then(
    () => toast(`Copied ${what}.`),
    () => toast("The browser did not allow copying.", "warn"),
  );
}
