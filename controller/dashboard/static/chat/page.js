import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { openMenu } from "../lib/overlays.js";
import { changeParams, currentRoute, href } from "../lib/route.js";
import { iconButton } from "../lib/widgets.js";
import { conversationChoices, openingPlace } from "./actions.js";
import { draftAt, keepDraft } from "./drafts.js";
import { Opening } from "./opening.js";
import { lacksTool, tools } from "./run-options.js";
import { Sidebar } from "./sidebar.js";
import { designOf, statusBadge, titleOf } from "./status.js";
import { Talk } from "./talk.js";

/** @returns {Page} */
export function chatPage() {
  const sidebar = new Sidebar();
  /** @type {Talk | null} */
  let talk = null;
  /** @type {Opening | null} */
  let opening = null;
  tools.reload();

  const begin = () => {
    const mine = new Opening((id, runOptions) => {
      if (opening !== mine) return; // the user has gone elsewhere meanwhile
      keepDraft(id, draftAt(mine.place));
      keepDraft(mine.place, "");
      talk = new Talk(id, runOptions);
      changeParams({ id, new: null, about: null, seq: null });
    });
    return mine;
  };
  const leave = () => {
    talk?.thread.close();
    [talk, opening] = [null, null];
  };
  const render = () => {
    const { params } = currentRoute();
    const id = params.get("id");
    if (talk && talk.thread.id !== id) leave();
    if (id) [talk, opening] = [talk ?? new Talk(id), null];
    else if (opening?.place !== openingPlace(params.get("about"), params.get("seq")))
      opening = begin();
    // A phone has room for the list or for a conversation.
    const nothingToList = !params.size && sidebar.listing.rows?.length === 0 && lacksTool();
    return h(
      "div.chat",
      { class: id || params.has("new") || nothingToList ? "inside" : null },
      sidebar.view(),
      h("section.talk", null, head(talk), (talk ?? opening)?.view()),
    );
  };
  return {
    render,
    leave: () => {
      leave();
      sidebar.listing.close();
    },
  };
}

/** @param {Talk | null} talk */
function head(talk) {
  const row = talk?.thread.row;
  const design = row && designOf(row);
  const list = href("chat", { id: null, new: null, about: null, seq: null }, currentRoute().params);
  return h(
    "div.talk-head",
    null,
    h("a.icon-button.to-list", { href: list, "aria-label": "All conversations" }, icon("back")),
    h("h2", null, row ? titleOf(row) : talk ? "Conversation" : "New conversation"),
    row && [
      h("span.talk-status", { role: "status" }, statusBadge(row)),
      row.archived && h("span.tag", null, "archived"),
      h(
        "div.actions",
        null,
        design &&
          h(
            "a.button",
            { href: href(design.page, { id: design.id, run: row.id }) },
            icon(design.page),
            design.label,
          ),
        iconButton("more", "More for this conversation", (event) =>
          openMenu(event, titleOf(row), conversationChoices(row)),
        ),
      ),
    ],
  );
}
