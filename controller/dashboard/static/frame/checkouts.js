// The way to the dashboard of another checkout.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { dialogHead, moveFocus, openDialog, toastError } from "../lib/overlays.js";
import { emptyState } from "../lib/widgets.js";

export async function chooseCheckout() {
  /** @type {Json[] | undefined} */
  const others = await api("GET", "/checkouts").catch(toastError);
  if (!others) return;
  const items = others.map(({ root, branch }) => {
    const onclick = () =>
      api("POST", "/checkouts/link", { body: { root } }).then(
        ({ link }) => location.assign(link),
        toastError,
      );
    const tag = branch && h("span.tag", null, branch);
    return h("button", { role: "menuitem", onclick }, icon("branch"), root, tag);
  });
  openDialog("Switch checkout", (close) => [
    dialogHead("Switch checkout", close),
    items.length
      ? h(
          "div.menu-items",
          { role: "menu", "aria-label": "Checkouts", onkeydown: moveFocus },
          items,
        )
      : emptyState("branch", "No other stack is up", "Those that are show up here."),
  ]);
}
