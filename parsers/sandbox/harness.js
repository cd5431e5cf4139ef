// Runs once in each isolate, before the parser's code. Its value is what isolate.py calls.
// The parser shares these globals and may change them, so all that we rely on is taken first.
/** @param {number} mostLines */ (mostLines) => {
  /** @typedef {{[key in "msg" | "level" | "json" | "hide" | "source" | "then"]?: unknown}} Result */
  /** @typedef {(line: unknown, stream?: string) => Result | string | null | undefined} Parser */

  // Slots of `control`, as in isolate.py, which reads and writes them while we run.
  const PROGRESS = 0,
    YIELD = 1,
    DONE = 2,
    SETTLED = 3;
  const CONTROL_BYTES = 16;
  const LONGEST_LINE = 2 * 2 ** 20;
  const DEEPEST_JSON = 64;
  // Marks, as core/logs/levels.py defines them: "-", "_", "e", and the step to a capital.
  const NO_LEVEL = 45,
    HIDDEN_NO_LEVEL = 95,
    ERROR = 101,
    TO_HIDDEN = -32;

  const shared = new SharedArrayBuffer(CONTROL_BYTES + mostLines);
  const control = new Int32Array(shared, 0, 4);
  const marks = new Uint8Array(shared, CONTROL_BYTES);

  /** @type {Record<string, any>} */
  const globals = globalThis;
  const { parse, stringify } = JSON;
  // biome-ignore lint/suspicious/noShadowRestrictedNames: a parser may replace the globals
  const { String, TypeError, eval: evaluate } = globalThis;
  for (const name of ["charCodeAt", "indexOf", "slice", "toLowerCase", "toWellFormed"]) {
    Object.defineProperty(String.prototype, name, { writable: false, configurable: false });
  }
  // mini-racer builds each call's arguments with push.
  Object.defineProperty(Array.prototype, "push", { writable: false, configurable: false });
  // Each of these can wait, run code later, or hold memory that V8 does not count.
  for (const name of [
    "setTimeout",
    "clearTimeout",
    "__timer_manager",
    "Atomics",
    "SharedArrayBuffer",
    "WebAssembly",
    "FinalizationRegistry",
    "WeakRef",
  ]) {
    if (!Reflect.deleteProperty(globals, name)) globals[name] = undefined;
  }

  /** @type {Record<string, number | undefined>} */
  const markOfLevel = Object.create(null);
  /** @type {(string | null)[]} */
  const levelOfMark = new Array(128).fill(null);
  for (const level of ["trace", "debug", "info", "warn", "error", "fatal"]) {
    const mark = level.charCodeAt(0);
    markOfLevel[level] = mark;
    levelOfMark[mark] = level;
  }
  markOfLevel.warning = markOfLevel.warn;

  /** @type {Parser} */
  let parser;

  /** Promise jobs run after we return. This one tells isolate.py that they have begun. */
  async function settle() {
    await undefined;
    control[SETTLED] = 1;
  }

  /**
   * @param {any} error anything that can be thrown
   * @returns {string} JSON of its message and its line in the parser's code
   */
  function describe(error) {
    try {
      const place = /\bparser\.js:(\d+)/.exec(String(error?.stack));
      const message = String(error).slice(0, 300).toWellFormed();
      return `[${stringify(message)},${place ? stringify(+place[1]) : null}]`;
    } catch {
      return '["a value that has no text",null]';
    }
  }

  /**
   * @param {string} code
   * @returns {string} "" once it is loaded, "none" if it gives no function, or else a fault
   */
  function load(code) {
    settle();
    try {
      const module = { exports: {} };
      globals.module = module;
      globals.exports = module.exports;
      const value = evaluate(`${code}\n//# sourceURL=parser.js`);
      const found = typeof module.exports === "function" ? module.exports : value;
      if (typeof found !== "function") return "none";
      const start = String(found).slice(0, 6);
      if (found[Symbol.toStringTag] || start === "class " || start === "class{") {
        return describe("A parser must be a plain function: not async, a generator or a class");
      }
      parser = found;
      return "";
    } catch (error) {
      return describe(error);
    }
  }

  /** @param {unknown} level */
  function markOf(level) {
    if (level === null) return NO_LEVEL;
    const mark =
      typeof level === "string" && (markOfLevel[level] ?? markOfLevel[level.toLowerCase()]);
    if (mark) return mark;
    throw new TypeError(`'${String(level)}' is not trace, debug, info, warn, error, fatal or null`);
  }

  /** @param {unknown} msg */
  function textOf(msg) {
    if (typeof msg === "string") return msg;
    if (typeof msg === "number" || typeof msg === "boolean") return `${msg}`;
    throw new TypeError("msg must be text");
  }

  /** @param {unknown} json */
  function fieldsOf(json) {
    if (json === null) return "";
    const text = stringify(json);
    if (text?.[0] !== "{") throw new TypeError("json must be an object or null");
    if (text.length > 2 * DEEPEST_JSON && text.length <= LONGEST_LINE && tooDeep(text)) {
      throw new TypeError(`json is nested deeper than ${DEEPEST_JSON}`);
    }
    return text;
  }

  /** @param {string} json */
  function tooDeep(json) {
    let depth = 0,
      quoted = false;
    for (let at = 0; at < json.length && depth <= DEEPEST_JSON; at++) {
      const character = json[at];
      if (character === "\\") at++;
      else if (character === '"') quoted = !quoted;
      else if (quoted) continue;
      else if (character === "{" || character === "[") depth++;
      else if (character === "}" || character === "]") depth--;
    }
    return depth > DEEPEST_JSON;
  }

  /**
   * A line stays one line: a newline inside it becomes U+2028.
   * @param {string} text
   */
  function oneLine(text) {
    let joined = "",
      start = 0;
    for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", start)) {
      joined += `${text.slice(start, end)}\u2028`;
      start = end + 1;
    }
    return start ? joined + text.slice(start) : text;
  }

  /**
   * Parses lines until they or our turn run out. Marks are read and written in `marks`.
   * @param {string} header JSON
   * @param {string} text
   * @param {string} raws the lines before any parser, or "" if they are `text`
   * @param {string} jsons a line of JSON or nothing for each, or ""
   * @returns {string | null} the new text ("" if the same), the new JSON and the first fault,
   *   with NUL between them; null if the parser produced too much
   */
  function run(header, text, raws = "", jsons = "") {
    settle();
    const { version, label, stream, timestamp, firstId, allowance } = parse(header);
    const call = parser;
    let newText = "",
      copiedTo = 0,
      newJsons = "",
      jsonLines = 0,
      fault = "",
      produced = 0;
    let start = 0,
      rawStart = 0,
      jsonStart = 0,
      index = 0;

    while (start < text.length && index < mostLines) {
      control[PROGRESS] = index;
      const end = text.indexOf("\n", start);
      const before = text.slice(start, end);
      let raw = before,
        json = "";
      if (raws) {
        raw = raws.slice(rawStart, raws.indexOf("\n", rawStart));
        rawStart += raw.length + 1;
      }
      if (jsons) {
        json = jsons.slice(jsonStart, jsons.indexOf("\n", jsonStart));
        jsonStart += json.length + 1;
      }

      let after = before;
      try {
        let mark = marks[index];
        let hide = mark <= HIDDEN_NO_LEVEL && mark !== NO_LEVEL;
        if (hide) mark = mark === HIDDEN_NO_LEVEL ? NO_LEVEL : mark - TO_HIDDEN;
        const level = levelOfMark[mark];

        /** @type {ReturnType<Parser>} */
        let result;
        if (version === 1) {
          result = call(before, stream);
        } else {
          const line = {
            id: firstId + index,
            raw,
            msg: before,
            source: stream,
            timestamp,
            label,
            level,
            json: json ? parse(json) : null,
            hide,
          };
          result = call(line);
          if (!result || (typeof result !== "object" && typeof result !== "string")) result = line;
        }

        if (typeof result === "string") {
          after = result;
        } else if (typeof result === "object" && result !== null) {
          if (typeof result.then === "function") throw new TypeError("it returned a promise");
          const { msg, level: newLevel, json: newJson, hide: newHide } = result;
          if (newLevel !== undefined && newLevel !== level) mark = markOf(newLevel);
          else if (version !== 1 && result.source === "stderr" && stream !== "stderr") mark = ERROR;
          if (newHide !== undefined) hide = newHide === true;
          // Nothing is kept until all is known to be valid.
          const newMsg = msg === undefined || msg === null ? before : textOf(msg);
          if (newJson !== undefined) json = fieldsOf(newJson);
          after = newMsg;
          marks[index] = !hide ? mark : mark === NO_LEVEL ? HIDDEN_NO_LEVEL : mark + TO_HIDDEN;
        }
      } catch (error) {
        fault ||= describe(error);
      }

      produced += after.length + json.length;
      if (after.length > LONGEST_LINE || json.length > LONGEST_LINE) return null;
      if (produced > allowance) return null;
      if (after !== before) {
        newText += text.slice(copiedTo, start) + oneLine(after);
        copiedTo = end;
      }
      if (json) {
        for (; jsonLines < index; jsonLines++) newJsons += "\n";
        newJsons += json;
      }
      start = end + 1;
      index++;
      if (control[YIELD]) break;
    }

    control[DONE] = index;
    if (newText || copiedTo) newText += text.slice(copiedTo, start);
    if (newJsons) for (; jsonLines < index; jsonLines++) newJsons += "\n";
    // Half of a surrogate pair can't cross into Python.
    return `${newText}\0${newJsons}\0${fault}`.toWellFormed();
  }

  return [shared, load, run];
};
