import { h } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5";

/** Strokes on a grid of 16 by 16. */
const PATHS = {
  ready: `${RING}M5.3 8.2l1.9 1.9 3.5-3.9`,
  done: "M3 8.5l3.3 3.3L13 4.5",
  busy: "M8 1.75a6.25 6.25 0 1 1-6.25 6.25",
  waiting: `${RING}M8 4.8V8l2.2 1.4`,
  stopped: RING,
  failed: `${RING}M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4`,
  warning: "M8 2.2l6.4 11.3H1.6zM8 6.6v3.2M8 11.7v.01",
  unknown: `${RING}M6.2 6.5a1.8 1.8 0 1 1 2.6 1.6c-.5.3-.8.6-.8 1.1M8 11.3v.01`,
  info: `${RING}M8 7.4v3.6M8 5.1v.01`,
  play: "M4.5 2.8v10.4L13 8z",
  stop: "M3.75 3.75h8.5v8.5h-8.5z",
  restart: "M13.25 8a5.25 5.25 0 1 1-1.7-3.87M12.25 1.5v3.25H9",
  overview:
    "M2.25 2.25h4.5v4.5h-4.5zM9.25 2.25h4.5v4.5h-4.5zM2.25 9.25h4.5v4.5h-4.5zM9.25 9.25h4.5v4.5h-4.5z",
  logs: "M2 3.5h12M2 6.5h8M2 9.5h11M2 12.5h6",
  services: "M8 1.75l5.75 3.1v6.3L8 14.25l-5.75-3.1v-6.3zM2.5 5L8 8l5.5-3M8 8v6",
  environments:
    "M8 2l6.25 3.25L8 8.5 1.75 5.25zM1.75 8.25L8 11.5l6.25-3.25M1.75 11L8 14.25 14.25 11",
  parsers: "M5.25 4.25L1.5 8l3.75 3.75M10.75 4.25L14.5 8l-3.75 3.75M9 3L7 13",
  settings:
    "M2 4.75h6M11.5 4.75H14M2 11.25h2.5M8 11.25h6M9.75 3a1.75 1.75 0 1 0 0 3.5a1.75 1.75 0 1 0 0-3.5M6.25 9.5a1.75 1.75 0 1 0 0 3.5a1.75 1.75 0 1 0 0-3.5",
  search: "M7 2.25a4.75 4.75 0 1 0 0 9.5a4.75 4.75 0 1 0 0-9.5M10.5 10.5L14 14",
  bell: "M3.75 11.25V6.5a4.25 4.25 0 0 1 8.5 0v4.75M2.25 11.25h11.5M6.5 13.75h3",
  muted: "M3.75 11.25V6.5a4.25 4.25 0 0 1 8.5 0v4.75M2.25 11.25h11.5M6.5 13.75h3M2 2l12 12",
  sun: "M8 5.25a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 1 0 0-5.5M8 1.25v1.5M8 13.25v1.5M1.25 8h1.5M13.25 8h1.5M3.2 3.2l1.1 1.1M11.7 11.7l1.1 1.1M3.2 12.8l1.1-1.1M11.7 4.3l1.1-1.1",
  moon: "M13.75 9.6A6 6 0 1 1 6.4 2.25a4.9 4.9 0 0 0 7.35 7.35",
  close: "M3.75 3.75l8.5 8.5M12.25 3.75l-8.5 8.5",
  plus: "M8 2.75v10.5M2.75 8h10.5",
  edit: "M2.5 13.5l.7-3.2 7.9-7.9 2.5 2.5-7.9 7.9zM9.6 3.9l2.5 2.5",
  trash: "M2.5 4.25h11M6 4.25v-2h4v2M3.9 4.25l.6 9.5h7l.6-9.5",
  copy: "M5.75 5.75h8v8h-8zM10.25 3.5V2.25h-8v8H3.5",
  link: "M6.6 9.4l2.8-2.8M7 4.3l1.2-1.2a3.3 3.3 0 0 1 4.7 4.7L11.7 9M9 11.7l-1.2 1.2a3.3 3.3 0 0 1-4.7-4.7L4.3 7",
  context: "M2 8h12M5.5 4.5L8 2l2.5 2.5M5.5 11.5L8 14l2.5-2.5",
  download: "M8 2v8.5M4.5 7.25L8 10.75l3.5-3.5M2.5 13.75h11",
  clear: `${RING}M3.6 3.6l8.8 8.8`,
  split: "M1.75 2.75h12.5v10.5H1.75zM8 2.75v10.5",
  wrap: "M2 3.75h12M2 8h9.5a2.25 2.25 0 0 1 0 4.5H8.5M10 10.75L8.25 12.5 10 14.25M2 12.5h3",
  down: "M8 2.75v10.5M3.75 9L8 13.25 12.25 9",
  up: "M8 13.25V2.75M3.75 7L8 2.75 12.25 7",
  chevron: "M6 3.75L10.25 8 6 12.25",
  more: "M3 8v.01M8 8v.01M13 8v.01",
  branch:
    "M4.5 2v8.5M4.5 10.5a1.75 1.75 0 1 0 0 3.5a1.75 1.75 0 1 0 0-3.5M11.5 2.5a1.75 1.75 0 1 0 0 3.5a1.75 1.75 0 1 0 0-3.5M11.5 6c0 3-3 3.5-6 4.7",
  agents: "M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.75 4.75v.01M4.75 11.25v.01",
  machine: "M2 3h12v7.75H2zM5.5 13.5h5M8 10.75v2.75",
  lock: "M3.25 7.25h9.5v6.5h-9.5zM5.25 7.25V5a2.75 2.75 0 0 1 5.5 0v2.25",
  bolt: "M9 1.5L3.25 9H7.5L7 14.5 12.75 7H8.5z",
  filter: "M2 3h12L9.5 8.5v4L6.5 14V8.5z",
  keyboard: "M1.5 4h13v8.5h-13zM4.25 6.75v.01M6.75 6.75v.01M9.25 6.75v.01M11.75 6.75v.01M5 9.9h6",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return h(
    `svg.icon.icon-${name}`,
    { viewBox: "0 0 16 16", "aria-hidden": true },
    h("path", { d: PATHS[name] }),
  );
}

/** The rune raido, which stands for a journey, and looks like an R. */
export const RUNE = "M11 25V7l10 5.5-10 5 10 7.5";

export function logo() {
  return h(
    "svg.logo",
    { viewBox: "0 0 32 32", "aria-hidden": true },
    h("rect", { width: 32, height: 32, rx: 8 }),
    h("path", { d: RUNE }),
  );
}
