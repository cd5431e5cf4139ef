// What this browser remembers for its user.

import { redraw } from "./redraw.js";

/**
 * @param {string} name
 * @param {string} otherwise
 */
export function preference(name, otherwise) {
  return localStorage.getItem(`runeya.${name}`) ?? otherwise;
}

/**
 * @param {string} name
 * @param {string} value
 */
export function prefer(name, value) {
  localStorage.setItem(`runeya.${name}`, value);
  redraw();
}

/** @param {string} theme "light", "dark" or "system" */
export function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  prefer("theme", theme);
}

export function isDark() {
  const theme = preference("theme", "system");
  return theme === "system" ? matchMedia("(prefers-color-scheme: dark)").matches : theme === "dark";
}

export function toggleTheme() {
  setTheme(isDark() ? "light" : "dark");
}
