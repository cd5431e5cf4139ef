// The conversations to choose from.

import { h, valueFrom } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { redraw } from "../lib/redraw.js";
import { changeParams, currentRoute, href } from "../lib/route.js";
import { button, callout, errorText, select } from "../lib/widgets.js";
import { newConversation } from "./actions.js";
import { Listing } from "./listing.js";
import { briefly, designOf, statusBadge, titleOf } from "./status.js";

const AT_ONCE = 100;
const SHELVES = [
  ["", "Current"],
  ["archived", "Archived"],
  ["all", "All"],
];

export class Sidebar {
  listing = new Listing();
  #most = AT_ONCE;

  view() {
    const { params } = currentRoute();
    const [search, show] = [params.get("q") ?? "", params.get("show") ?? ""];
    this.listing.narrow(show === "all" ? { search } : { search, archived: `${Boolean(show)}` });
    const { rows, error } = this.listing;
    const showMore = () => {
      this.#most += AT_ONCE;
      redraw();
    };
    const nothing = search ? "Nothing matches." : show ? "None here." : "No conversations yet.";
    return h(
      "nav.chat-list",
      { "aria-label": "Conversations" },
      h(
        "div.chat-list-head",
        null,
        h("h1", null, "Conversations"),
        button("New", () => newConversation(), { icon: "plus", "aria-label": "New conversation" }),
        h("input", {
          type: "search",
          "aria-label": "Search the conversations",
          placeholder: "Search",
          value: search,
          oninput: (/** @type {Event} */ event) => changeParams({ q: valueFrom(event) }, true),
        }),
        select(show, SHELVES, (to) => changeParams({ show: to }, true), { "aria-label": "Show" }),
      ),
      h(
        "div.chat-rows",
        null,
        error && error.code !== "unreachable" && callout("bad", errorText(error)),
        search && this.listing.isBehind
          ? h("p.hint.searching", { role: "status" }, "Searching…")
          : rows?.length === 0 && h("p.hint", null, nothing),
        rows?.slice(0, this.#most).map((row) => {
          const target = href("chat", { id: row.id, new: null, about: null, seq: null }, params);
          return conversationLink(row, target, row.id === params.get("id"));
        }),
        (rows?.length ?? 0) > this.#most && button("Show more", showMore, { class: "small" }),
      ),
    );
  }
}

/**
 * @param {Conversation} row
 * @param {string} target
 */
export function conversationLink(row, target, current = false) {
  const design = designOf(row);
  return h(
    "a.chat-row",
    { key: row.id, href: target, "aria-current": current ? true : null },
    h("span.chat-title", null, titleOf(row)),
    h("time", null, briefly(row.updatedAt)),
    h(
      "span.chat-marks",
      null,
      statusBadge(row),
      design && h("span.chat-kind", null, icon(design.page), design.label),
      row.archived && h("span.tag", null, "archived"),
    ),
    row.match && h("span.chat-match", null, row.match),
  );
}
