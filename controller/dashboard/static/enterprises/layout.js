// A tree from the top down. Many reports who manage nobody stand in columns, to save width.

import { rounded } from "../canvas/geometry.js";
import { reportsIn } from "./hierarchy.js";

const CARD = { width: 228, height: 64 };
const GAP = { x: 24, y: 60, stacked: 20 };
const SPINE = 20;
const MOST_IN_A_ROW = 4;
const FIRST_SHOWN = 40;

/** @typedef {{ person: Person, box: Box, path: string, reports: number, under: number }} Placement */

/**
 * @param {Enterprise} enterprise
 * @param {Set<string>} folded Those whose reports are hidden.
 * @returns {Map<string, Placement>} Each manager before their reports.
 */
export function placementsOf(enterprise, folded) {
  const reports = reportsIn(enterprise);
  const shown = (/** @type {Person} */ { id }) => (folded.has(id) ? [] : (reports.get(id) ?? []));
  const columnsOf = (/** @type {Person[]} */ row) =>
    row.length > MOST_IN_A_ROW && row.every(({ id }) => !reports.has(id))
      ? Math.ceil(Math.sqrt(row.length / 4))
      : 0;
  const stackWidth = CARD.width + SPINE + GAP.x;
  const under = remembered((person) =>
    sum((reports.get(person.id) ?? []).map((report) => 1 + under(report))),
  );
  const widthOf = remembered((person) => {
    const row = shown(person);
    return columnsOf(row) * stackWidth || sum(row.map(widthOf)) || CARD.width + GAP.x;
  });

  /** @type {Map<string, Placement>} */
  const placements = new Map();
  /** @type {(person: Person, x: number, y: number) => Placement} */
  const placementAt = (person, x, y) => {
    const counts = { reports: reports.get(person.id)?.length ?? 0, under: under(person) };
    const made = { person, box: { x, y, ...CARD }, path: "", ...counts };
    placements.set(person.id, made);
    return made;
  };
  /** @type {(person: Person, left: number, y: number) => Placement} */
  const place = (person, left, y) => {
    const own = placementAt(person, left + (widthOf(person) - CARD.width) / 2, y);
    const row = shown(person);
    const [top, bus] = [y + CARD.height + GAP.y, y + CARD.height + GAP.y / 2];
    const columns = columnsOf(row);
    const tall = Math.ceil(row.length / columns);
    let next = left;
    const placed = row.map((report, index) => {
      if (!columns) {
        next += widthOf(report);
        return place(report, next - widthOf(report), top);
      }
      const x = left + Math.floor(index / tall) * stackWidth + GAP.x / 2 + SPINE;
      return placementAt(report, x, top + (index % tall) * (CARD.height + GAP.stacked));
    });
    if (row.length && !columns) own.box.x = (placed[0].box.x + placed[row.length - 1].box.x) / 2;
    const from = own.box.x + CARD.width / 2;
    for (const each of placed) {
      const { box } = each;
      const x = columns ? box.x - SPINE + 4 : box.x + CARD.width / 2;
      const middle = box.y + CARD.height / 2;
      const last = columns
        ? [
            { x, y: middle },
            { x: box.x, y: middle },
          ]
        : [{ x, y: box.y }];
      each.path = rounded([
        { x: from, y: y + CARD.height },
        { x: from, y: bus },
        { x, y: bus },
        ...last,
      ]);
    }
    return own;
  };
  let left = 0;
  const isLeader = (/** @type {Person} */ { id }) => Number(id === enterprise.leaderId);
  for (const root of (reports.get(null) ?? []).toSorted((a, b) => isLeader(b) - isLeader(a))) {
    place(root, left, 0);
    left += widthOf(root) + GAP.x;
  }
  return placements;
}

/**
 * A large chart opens with as many whole levels as can be taken in at a glance.
 * @param {Enterprise} enterprise
 */
export function foldedAtFirst(enterprise) {
  const reports = reportsIn(enterprise);
  const folded = new Set();
  let level = reports.get(null) ?? [];
  for (let depth = 0, count = level.length; level.length; depth++) {
    const next = level.flatMap(({ id }) => reports.get(id) ?? []);
    count += next.length;
    if (depth && count > FIRST_SHOWN)
      for (const { id } of level) if (reports.has(id)) folded.add(id);
    level = next;
  }
  return folded;
}

/**
 * @param {(person: Person) => number} measure
 * @returns {(person: Person) => number}
 */
function remembered(measure) {
  const known = new Map();
  return (person) => {
    if (!known.has(person)) known.set(person, measure(person));
    return known.get(person);
  };
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}
