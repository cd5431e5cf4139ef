import { h } from "../lib/dom.js";

const WIDTH = 64;
const HEIGHT = 20;
const LEAST_STEPS = 9; // so that the first few samples don't stretch across it

/**
 * The scale starts at zero, so that a steady value looks steady.
 * @param {number[]} samples
 * @param {number} leastTop Below this, noise is not blown up to full height.
 */
export function sparkline(samples, leastTop) {
  const top = Math.max(leastTop, ...samples.map((sample) => sample * 1.25), 1);
  const step = WIDTH / Math.max(samples.length - 1, LEAST_STEPS);
  const left = WIDTH - step * (samples.length - 1);
  const points = samples.map((sample, index) => {
    const y = HEIGHT - 1 - (sample / top) * (HEIGHT - 2);
    return `${(left + index * step).toFixed(1)},${y.toFixed(1)}`;
  });
  return h(
    "svg.sparkline",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-hidden": true },
    h("path.baseline", { d: `M0 ${HEIGHT - 0.5}H${WIDTH}` }),
    samples.length > 1 && [
      h("path.area", { d: `M${left},${HEIGHT}L${points.join("L")}L${WIDTH},${HEIGHT}z` }),
      h("path.stroke", { d: `M${points.join("L")}` }),
    ],
  );
}
