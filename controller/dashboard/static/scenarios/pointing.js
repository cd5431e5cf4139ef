// What a press on a scenario's canvas becomes, by what is under it.

import { around, centredOn, holds, overlap } from "../canvas/geometry.js";
import { patched } from "../canvas/session.js";
import { itemOf } from "../canvas/surface.js";
import { groupBox, housed, itemFor, moved, NODE, nodeBox, partOf, resized, snap } from "./graph.js";

/**
 * @typedef {import("./editor.js").ScenarioEditor} Editor
 * @typedef {import("../canvas/gestures.js").Press} Press
 */

/**
 * @param {Editor} editor
 * @param {PointerEvent} event
 * @param {Point} at
 * @returns {Press}
 */
export function press(editor, event, at) {
  const target = /** @type {Element} */ (event.target);
  const item = itemOf(target);
  const { node, group } = partOf(editor.scenario, item);
  const adding = event.shiftKey || event.ctrlKey || event.metaKey;
  const source = editor.wire?.source;
  if (source)
    return { click: () => (node ? editor.connect(source, node.id) : editor.stopWiring()) };
  if (node && target.matches(".handle")) return wiring(editor, node);
  if (group && target.matches(".group-corner")) return resizing(editor, group, at);
  const click = () => {
    if (item && adding) editor.toggle(item);
    else if (!adding) editor.select(item ? [item] : []);
    if (adding) editor.surface.focus(); // or Delete would take what was just unselected
  };
  if (adding && !node) return { click, ...lasso(editor, at) };
  return item && (node || group) ? { click, ...moving(editor, item, at, adding) } : { click };
}

/**
 * @param {Editor} editor
 * @param {string} item
 * @param {Point} from
 * @param {boolean} adding
 * @returns {Press}
 */
function moving(editor, item, from, adding) {
  const { session, scenario, selection } = editor;
  const items = new Set(selection.has(item) || adding ? [...selection, item] : [item]);
  const { x, y } = editor.boxOf(item) ?? from;
  return {
    move: (to) => {
      editor.selection = items;
      const by = { x: snap(x + to.x - from.x) - x, y: snap(y + to.y - from.y) - y };
      session.change(moved(scenario, items, by), from);
    },
    cancel: () => session.abandon(from),
  };
}

/**
 * @param {Editor} editor
 * @param {FlowGroup} group
 * @param {Point} from
 * @returns {Press}
 */
function resizing(editor, group, from) {
  const { session, scenario } = editor;
  return {
    move: (to) => {
      editor.select([itemFor("group", group)]);
      const size = resized(
        group,
        snap(group.width + to.x - from.x),
        snap(group.height + to.y - from.y),
      );
      const groups = patched(scenario.groups, group.id, size);
      const nodes = scenario.nodes.map((node) =>
        node.groupId && node.groupId !== group.id ? node : housed(node, [size]),
      );
      session.change({ ...scenario, groups, nodes }, from);
    },
    cancel: () => session.abandon(from),
  };
}

/**
 * Dropped on nothing, the edge gets a new node. A click leaves the target to a second click.
 * @param {Editor} editor
 * @param {FlowNode} node
 * @returns {Press}
 */
function wiring(editor, { id }) {
  const under = (/** @type {Point} */ point) =>
    editor.scenario.nodes.findLast((node) => overlap(nodeBox(node), centredOn(point, 20, 20)));
  let hasLeft = false; // so that a slip on the handle makes no loop
  return {
    click: () => editor.startWiring(id),
    move: (to) => {
      hasLeft ||= under(to)?.id !== id;
      editor.wire = { source: id, to, target: hasLeft ? under(to)?.id : undefined };
    },
    drop: (at) => {
      editor.stopWiring();
      const target = under(at);
      if (!target) editor.addNode("prompt", { x: at.x - NODE.width / 2, y: at.y }, id);
      else if (hasLeft) editor.connect(id, target.id);
    },
    cancel: () => editor.stopWiring(),
  };
}

/**
 * @param {Editor} editor
 * @param {Point} from
 * @returns {Press}
 */
function lasso(editor, from) {
  const { scenario, selection } = editor;
  const end = () => {
    editor.marquee = null;
  };
  return {
    move: (to) => {
      const box = around([centredOn(from), centredOn(to)]);
      const nodes = scenario.nodes.filter((node) => overlap(box, nodeBox(node)));
      const groups = scenario.groups.filter((group) => {
        const { x, y, width, height } = groupBox(group);
        return holds(box, { x, y }) && holds(box, { x: x + width, y: y + height });
      });
      editor.marquee = box;
      editor.select([
        ...selection,
        ...nodes.map((node) => itemFor("node", node)),
        ...groups.map((group) => itemFor("group", group)),
      ]);
    },
    drop: end,
    cancel: end,
  };
}
