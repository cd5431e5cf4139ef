// Lines as the rows of a list: a stack trace is folded into the line that it begins with.

import { day } from "../lib/format.js";
import { keyOf } from "./feed.js";

/**
 * @typedef {object} LogRecord
 * @property {string} key
 * @property {Line} line
 * @property {Line[]} rest The lines that continue it.
 * @property {string | null} newDay The date, where it differs from the row above.
 */

// The other stream may write between two lines of a trace, but not this much.
const FARTHEST_CONTINUATION = 20;

/**
 * @param {Line[]} lines
 * @param {boolean} whole No filter has taken single lines out of their records.
 */
export function toRecords(lines, whole) {
  /** @type {LogRecord[]} */
  const records = [];
  /** @type {Map<string, LogRecord>} */
  const open = new Map();
  let shownDay = day(Date.now());
  let minute = 0;
  for (const line of lines) {
    const source = `${line.id}:${line.stream}`;
    const above = line.continues && !line.skipped ? open.get(source) : undefined;
    const distance = above ? line.seq - (above.rest.at(-1) ?? above.line).seq : 0;
    if (above && distance <= (whole ? FARTHEST_CONTINUATION : 1)) {
      above.rest.push(line);
      continue;
    }
    let newDay = null;
    if (minute !== Math.floor(line.us / 6e7)) {
      minute = Math.floor(line.us / 6e7);
      const date = day(line.us / 1000);
      [newDay, shownDay] = [date === shownDay ? null : date, date];
    }
    const record = { key: keyOf(line), line, rest: [], newDay };
    records.push(record);
    if (!line.skipped) open.set(source, record);
  }
  return records;
}

/** @param {LogRecord} record */
export function textOf({ line, rest }) {
  return [line, ...rest].map((each) => each.text).join("\n");
}
