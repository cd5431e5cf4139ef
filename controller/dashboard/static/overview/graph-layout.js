// Columns by depth. An edge that passes a column gets a lane in it, so it crosses no node.

export const NODE = { width: 168, height: 48 };
const GAP = { x: 64, y: 14 };
const LANE_HEIGHT = 6;

/** @typedef {{ row?: Row, before: Slot[], x: number, y: number, height: number }} Slot */

/**
 * Services with no dependency and no dependent are left out.
 * @param {Row[]} rows
 */
export function layOut(rows) {
  const byId = new Map(rows.map((row) => [row.id, row]));
  const needsOf = (/** @type {Row} */ row) => row.dependsOn.flatMap((id) => byId.get(id) ?? []);
  const needed = new Set(rows.flatMap(needsOf));
  let waiting = rows.filter((row) => needed.has(row) || needsOf(row).length);

  /** @type {Slot[][]} */
  const columns = [];
  /** @type {Map<Row, Slot[]>} A node, then its lane in each later column that it must pass. */
  const tracks = new Map();
  /** @type {{ from: Row, to: Row, slots: Slot[] }[]} */
  const edges = [];
  while (waiting.length) {
    const placeable = waiting.filter((row) => needsOf(row).every((need) => tracks.has(need)));
    if (!placeable.length) break; // rows of two versions of the files can make a cycle
    waiting = waiting.filter((row) => !placeable.includes(row));
    const stillNeeded = new Set(waiting.flatMap(needsOf));
    const column = placeable.map((row) => {
      const slot = slotAfter(
        needsOf(row).flatMap((need) => tracks.get(need)?.at(-1) ?? []),
        row,
      );
      for (const from of needsOf(row)) {
        edges.push({ from, to: row, slots: [...(tracks.get(from) ?? []), slot] });
      }
      return slot;
    });
    for (const [row, track] of tracks) {
      if (!stillNeeded.has(row)) continue;
      track.push(slotAfter(track.slice(-1)));
      column.push(...track.slice(-1));
    }
    for (const slot of column) if (slot.row) tracks.set(slot.row, [slot]);
    columns.push(column);
  }
  columns.forEach(stack);
  const slots = columns.flat();
  const top = Math.min(...slots.map((slot) => slot.y - slot.height / 2));
  for (const slot of slots) slot.y -= top;
  return {
    nodes: slots.filter((slot) => slot.row),
    edges,
    width: columns.length * (NODE.width + GAP.x) - GAP.x,
    height: Math.max(...slots.map((slot) => slot.y + slot.height / 2)),
  };
}

/**
 * @param {Slot[]} before
 * @param {Row} [row]
 * @returns {Slot}
 */
function slotAfter(before, row) {
  return { row, before, x: 0, y: 0, height: row ? NODE.height : LANE_HEIGHT };
}

/**
 * Each slot goes as near as it can to the middle of what leads to it; `y` is its own middle.
 * @param {Slot[]} column
 * @param {number} index
 */
function stack(column, index) {
  const mean = (/** @type {number[]} */ values) =>
    values.reduce((total, value) => total + value, 0) / (values.length || 1);
  const preferred = (/** @type {Slot} */ slot) => mean(slot.before.map((each) => each.y));
  let bottom = Number.NEGATIVE_INFINITY;
  for (const slot of column.sort((a, b) => preferred(a) - preferred(b))) {
    slot.x = index * (NODE.width + GAP.x);
    slot.y = Math.max(preferred(slot), bottom + GAP.y + slot.height / 2);
    bottom = slot.y + slot.height / 2;
  }
  const drift = mean(column.filter((slot) => slot.row).map((slot) => slot.y - preferred(slot)));
  for (const slot of column) slot.y -= drift;
}
