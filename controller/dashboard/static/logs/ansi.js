// Colour codes become styles. Every other escape sequence is dropped, and so does nothing.

const SEQUENCE =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
  /\x1b(?:\[([0-?]*)[ -/]*([@-~])|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)?|[ -/]*[0-~])?/g;
const NAMES = ["grey", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
/** @type {Record<number, Look>} */
const SWITCHES = {
  1: { bold: true },
  2: { dim: true },
  3: { italic: true },
  4: { underline: true },
  22: { bold: false, dim: false },
  23: { italic: false },
  24: { underline: false },
  39: { colour: undefined },
  49: { background: undefined },
};

/**
 * @typedef {object} Look
 * @property {string} [colour]
 * @property {string} [background]
 * @property {boolean} [bold]
 * @property {boolean} [dim]
 * @property {boolean} [italic]
 * @property {boolean} [underline]
 */

/**
 * @param {string} text
 * @returns {{ text: string, look: Look }[]}
 */
export function parseAnsi(text) {
  const spans = [];
  let look = {};
  let position = 0;
  for (const match of text.matchAll(SEQUENCE)) {
    if (match.index > position) spans.push({ text: text.slice(position, match.index), look });
    if (match[2] === "m") look = applyCodes(look, match[1] ?? "");
    position = match.index + match[0].length;
  }
  if (position < text.length) spans.push({ text: text.slice(position), look });
  return spans;
}

/**
 * @param {Look} before
 * @param {string} parameters
 */
function applyCodes(before, parameters) {
  let look = before;
  const codes = parameters.replace(/:2::/g, ":2:").split(/[;:]/).map(Number);
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    const tens = Math.floor(code / 10);
    const part =
      tens === 3 || tens === 9 ? "colour" : tens === 4 || tens === 10 ? "background" : "";
    if (code === 0) look = {};
    else if (code in SWITCHES) look = { ...look, ...SWITCHES[code] };
    else if (code === 38 || code === 48) look = { ...look, [part]: takeColour(codes) };
    else if (part && code % 10 < 8) look = { ...look, [part]: named(code % 10) };
  }
  return look;
}

/** @param {number} index */
function named(index) {
  return `var(--ansi-${NAMES[index % 8]})`;
}

/** @param {number[]} codes What follows a 38 or a 48, which is taken off it. */
function takeColour(codes) {
  if (codes.shift() === 2) return readable(codes.splice(0, 3));
  const index = (codes.shift() || 0) % 256;
  if (index < 16) return named(index);
  if (index >= 232) return readable(Array(3).fill(8 + (index - 232) * 10));
  const steps = [36, 6, 1].map((unit) => Math.floor((index - 16) / unit) % 6);
  return readable(steps.map((step) => step && 55 + step * 40));
}

/**
 * The program chose it for a terminal's background, which may not be the page's.
 * @param {number[]} channels
 */
function readable([red = 0, green = 0, blue = 0]) {
  const colour = `rgb(${red || 0} ${green || 0} ${blue || 0})`;
  return `light-dark(oklch(from ${colour} min(l, 0.48) c h), oklch(from ${colour} max(l, 0.74) c h))`;
}

/**
 * A background is only a tint, so that the text on it always stays legible.
 * @param {Look} look
 */
export function styleOf({ colour, background, bold, dim, italic, underline }) {
  return {
    color: background ? null : (colour ?? (dim ? "var(--muted)" : null)),
    background: background && `color-mix(in srgb, ${background} 22%, transparent)`,
    "font-weight": bold ? "600" : null,
    "font-style": italic ? "italic" : null,
    "text-decoration": underline ? "underline" : null,
  };
}
