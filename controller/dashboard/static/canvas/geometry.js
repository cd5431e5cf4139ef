/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.min(most, Math.max(least, value));
}

/**
 * The smallest box around all of them.
 * @param {Box[]} boxes
 * @returns {Box}
 */
export function around(boxes) {
  if (!boxes.length) return { x: 0, y: 0, width: 0, height: 0 };
  const x = Math.min(...boxes.map((box) => box.x));
  const y = Math.min(...boxes.map((box) => box.y));
  const right = Math.max(...boxes.map((box) => box.x + box.width));
  const bottom = Math.max(...boxes.map((box) => box.y + box.height));
  return { x, y, width: right - x, height: bottom - y };
}

/**
 * @param {Point} point
 * @param {number} [width]
 * @param {number} [height]
 * @returns {Box}
 */
export function centredOn({ x, y }, width = 0, height = 0) {
  return { x: x - width / 2, y: y - height / 2, width, height };
}

/** @param {Box} box */
export function centreOf({ x, y, width, height }) {
  return { x: x + width / 2, y: y + height / 2 };
}

/**
 * @param {Box} a
 * @param {Box} b
 */
export function overlap(a, b) {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

/**
 * @param {Box} box
 * @param {Point} point
 */
export function holds(box, point) {
  return overlap(box, centredOn(point));
}

/** @param {Box} box */
export function placed({ x, y, width, height }) {
  return { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` };
}

/**
 * An SVG path through the points, with its corners rounded.
 * @param {Point[]} points
 */
export function rounded(points) {
  const steps = points.map((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    if (!before || !after) return `${before ? "L" : "M"}${point.x} ${point.y}`;
    const towards = (/** @type {Point} */ other) => {
      const length = Math.hypot(other.x - point.x, other.y - point.y);
      const share = length && Math.min(12, length / 2) / length;
      return `${point.x + (other.x - point.x) * share} ${point.y + (other.y - point.y) * share}`;
    };
    return `L${towards(before)}Q${point.x} ${point.y} ${towards(after)}`;
  });
  return steps.join("");
}
