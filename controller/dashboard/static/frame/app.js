// The frame around every page: the top bar, the banners, and which page is open.

import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { icon, logo } from "../lib/icons.js";
import { toastStack } from "../lib/overlays.js";
import { isDark, toggleTheme } from "../lib/preferences.js";
import { redrawNow } from "../lib/redraw.js";
import { currentRoute, href } from "../lib/route.js";
import { callout, code, emptyState, iconButton, select } from "../lib/widgets.js";
import { openWhy } from "../overview/why.js";
import { useEnvironment } from "../stack/actions.js";
import { badge, failingRows, overallStage } from "../stack/stages.js";
import { store } from "../stack/store.js";
import { chooseCheckout } from "./checkouts.js";
import { inboxButton } from "./inbox.js";
import { sectionLinks, tabs } from "./navigation.js";
import { PAGES } from "./pages.js";
import { openPalette } from "./palette.js";

/** @type {{ name: string, hash: string, page: Page } | null} */
let current = null;

export function followRoute() {
  if (current && current.hash !== location.hash && current.page.mayLeave?.() === false) {
    history.pushState(null, "", current.hash);
    return;
  }
  const name = currentRoute().page;
  let page = current?.page;
  if (!page || current?.name !== name) {
    // As after Back. One that holds typed text asks first.
    for (const dialog of document.querySelectorAll("dialog")) dialog.requestClose();
    page?.leave?.();
    page = PAGES.find((each) => each.name === name)?.open() ?? { render: notFound };
  }
  current = { name, hash: location.hash, page };
  redrawNow();
}

export function appView() {
  if (store.connection === "locked") return locked();
  if (!store.stack) return store.connection === "lost" && h("main.gate", null, disconnected());
  return [
    topBar(store.stack),
    sectionLinks(current?.name),
    h(
      "main.main",
      { class: store.connection === "live" ? null : "stale" },
      store.connection === "lost" && h("div.banner", { key: "lost" }, disconnected()),
      store.stack.problem && h("div.banner", { key: "invalid" }, invalid(store.stack.problem)),
      h(`div.page.page-${current?.name}`, { key: current?.name }, current?.page.render()),
    ),
    toastStack(),
  ];
}

/** @param {Overview} stack */
function topBar(stack) {
  const choices = stack.environments.map((name) => [name]);
  const mac = navigator.userAgent.includes("Mac");
  return h(
    "header.top-bar",
    null,
    h(
      "a.brand",
      { href: href("overview"), title: stack.root },
      logo(),
      h("span", null, stack.name),
    ),
    iconButton("branch", "Switch checkout", chooseCheckout, { class: "theme-button" }),
    h("span.overall", { role: "status" }, overall()),
    tabs(current?.name),
    h(
      "div.actions",
      null,
      stack.environment &&
        h(
          "label.environment",
          { title: "The active environment" },
          icon("environments"),
          select(stack.environment, choices, useEnvironment, { "aria-label": "Environment" }),
        ),
      h(
        "button.palette-button",
        { type: "button", onclick: openPalette, title: "Commands" },
        icon("search"),
        h("span.unseen", null, "Commands"),
        h("kbd", { "aria-hidden": true }, mac ? "⌘ K" : "Ctrl K"),
      ),
      inboxButton(),
      iconButton(
        isDark() ? "sun" : "moon",
        `Use the ${isDark() ? "light" : "dark"} theme`,
        toggleTheme,
        {
          class: "theme-button",
        },
      ),
    ),
  );
}

function overall() {
  const [failing] = failingRows();
  if (!failing) return badge(overallStage());
  const described = { type: "button", title: "Show why", "aria-haspopup": "dialog" };
  return h("button", { ...described, onclick: () => openWhy(failing) }, badge(overallStage()));
}

function disconnected() {
  const since = store.stack ? `Disconnected since ${moment(store.now)}.` : "Disconnected.";
  return callout("warn", [
    h("strong", null, since),
    " Trying again. If the stack is down, run ",
    code("runeya up -d"),
    " and use the new link that it prints.",
  ]);
}

/** @param {string} problem */
function invalid(problem) {
  const lead = "The state files are invalid, so the last valid version stays in use. ";
  return callout("bad", [h("strong", null, lead), problem]);
}

function locked() {
  return h(
    "main.gate",
    null,
    logo(),
    h("h1", null, "This page needs a fresh link"),
    h("p", null, "A link works until its stack is taken down. In the stack's folder, run"),
    h("pre.output", null, "runeya open"),
  );
}

function notFound() {
  const back = h("a.button", { href: href("overview") }, "Go to the overview");
  return [
    h("h1.unseen", null, "Not found"),
    emptyState("unknown", "There is no such page", "", back),
  ];
}
