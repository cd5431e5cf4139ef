// Any change of state asks for a redraw, and one happens for each frame at most.

/** @type {Set<() => void>} */
const painters = new Set();
let requested = false;

/**
 * @param {() => void} paint
 * @returns {() => void} Stops it.
 */
export function onRedraw(paint) {
  painters.add(paint);
  return () => painters.delete(paint);
}

export function redraw() {
  if (requested) return;
  requested = true;
  requestAnimationFrame(redrawNow);
}

export function redrawNow() {
  requested = false;
  for (const paint of painters) paint();
}
