// A bounded window onto the stored logs, which can grow at either end and follow what is new.
//
// What lies outside it is described by cursors and never held: `older` bounds the lines before it,
// `newer` those after it, and a gap stands for lines inside it that were passed over.

import { ApiError, api, subscribe } from "../lib/api.js";

const PAGE = 300;
const AROUND = 50;
const GAP_PAGE = 500;
const KEPT_WHILE_FOLLOWING = 2000;
const MOST_LINES = 6000;
const MOST_CHARACTERS = 8_000_000;

/** @typedef {{ ts: number, id?: string, seq?: number }} Place */

/** @param {Line} line */
export function keyOf(line) {
  return `${line.skipped ? "gap" : "line"}:${line.id}:${line.seq}`;
}

export class Feed {
  /** @type {Line[]} In order of time. */
  lines = [];
  /** Rises with every change. */
  version = 0;
  loaded = false;
  hasOlder = false;
  hasNewer = false;
  cleared = false;
  following = true;
  /** Lines that came while not following. */
  unseen = 0;
  /** @type {ApiError | null} */
  error = null;
  /** @type {string[]} The agents whose lines are missing for now. */
  unreachable = [];

  #search;
  #floor;
  #changed;
  /** @type {{ stop: Cursors, until?: number }} */
  #older = { stop: {} };
  /** @type {{ start: Cursors, since?: number }} */
  #newer = { start: {} };
  /** @type {Map<string, Line>} For each service, the gap that grows while the window is full. */
  #overflow = new Map();
  /** @type {Set<string>} */
  #busy = new Set();
  #aborter = new AbortController();
  /** @type {ReturnType<typeof subscribe> | null} */
  #socket = null;
  #retry = 0;

  /**
   * @param {Search} search
   * @param {Cursors} floor Nothing before these is of interest.
   * @param {() => void} changed
   */
  constructor(search, floor, changed) {
    this.#search = search;
    this.#floor = floor;
    this.#changed = changed;
  }

  /** @param {Place | null} place Where to open; by default at the end, following. */
  open(place) {
    this.close();
    this.#aborter = new AbortController();
    this.#busy = new Set();
    this.#overflow.clear();
    Object.assign(this, { lines: [], loaded: false, cleared: false, unseen: 0, error: null });
    this.following = !place;
    this.hasNewer = Boolean(place);
    const split = place?.id && place.seq !== undefined ? { [place.id]: place.seq + 1 } : {};
    this.#older = { stop: { ...split }, until: place?.ts };
    this.#newer = { start: { ...this.#floor, ...split }, since: place?.ts };
    this.#touch();
    return this.#attempt("older", async () => {
      const [{ ends }] = await Promise.all([
        this.#readOlder(),
        place && this.#readNewer(),
        place && this.#readAround(place),
      ]);
      this.loaded = true;
      if (!place) this.#newer = { start: ends };
      if (!this.hasNewer) this.#follow();
    });
  }

  close() {
    this.#aborter.abort();
    this.#hangUp();
  }

  loadOlder() {
    this.cleared = false;
    return this.#attempt("older", async () => {
      await this.#readOlder();
      if (!this.following) this.#trimEnd();
    });
  }

  loadNewer() {
    return this.#attempt("newer", async () => {
      await this.#readNewer();
      this.#trimStart(MOST_LINES);
      if (!this.hasNewer) this.#follow();
    });
  }

  /**
   * @param {Line} gap
   * @param {"first" | "last"} end Which of its lines to load.
   */
  loadGap(gap, end) {
    this.#overflow.delete(gap.id);
    return this.#attempt(keyOf(gap), async () => {
      const stop = gap.seq + (gap.skipped ?? 0);
      const span = { start: { [gap.id]: gap.seq }, stop: { [gap.id]: stop } };
      const { lines, more, unreachable } = await this.#read({
        ...span,
        service: [gap.id],
        [end]: GAP_PAGE,
      });
      if (Object.keys(unreachable).length || !this.lines.includes(gap)) return;
      this.lines = this.lines.filter((line) => line !== gap);
      const [first, last] = [lines[0], lines.at(-1)];
      if (more && first && last) {
        const rest =
          end === "first"
            ? { seq: last.seq + 1, skipped: stop - last.seq - 1, us: Math.max(gap.us, last.us) }
            : { skipped: first.seq - gap.seq, us: first.us };
        if (rest.skipped > 0) lines.push({ ...gap, ...rest });
      }
      this.#insert(lines);
    });
  }

  pause() {
    if (!this.following) return;
    this.following = false;
    this.#touch();
  }

  resume() {
    if (this.hasNewer) return this.open(null);
    this.following = true;
    this.unseen = 0;
    for (const gap of [...this.#overflow.values()]) this.loadGap(gap, "last");
    this.#touch();
  }

  /** Hides what is there. Nothing is deleted, and `loadOlder` brings it back. */
  clear() {
    this.#trimStart(0);
    this.#overflow.clear();
    this.cleared = true;
    if (this.hasNewer) this.loadNewer();
    else this.resume();
    this.#touch();
  }

  /** Whether older lines would stay, and not be dropped again for the next new ones. */
  get hasRoom() {
    return !this.following || this.#fits(KEPT_WHILE_FOLLOWING - PAGE);
  }

  /** @param {Line} gap */
  isLoading(gap) {
    return this.#busy.has(keyOf(gap));
  }

  /**
   * @param {string} name Of the work, which is not begun twice.
   * @param {() => Promise<void>} work
   */
  async #attempt(name, work) {
    const [busy, { signal }] = [this.#busy, this.#aborter];
    if (busy.has(name)) return;
    busy.add(name);
    this.error = null;
    this.#touch();
    try {
      await work();
    } catch (error) {
      if (!signal.aborted) this.error = ApiError.from(error);
    }
    busy.delete(name);
    this.#touch();
  }

  /**
   * @param {Json} span
   * @returns {Promise<LogWindow>}
   */
  async #read(span) {
    const { signal } = this.#aborter;
    const found = await api("POST", "/logs/window", { body: { ...this.#search, ...span }, signal });
    signal.throwIfAborted();
    this.unreachable = Object.keys(found.unreachable);
    return found;
  }

  async #readOlder() {
    const { stop, until } = this.#older;
    const bound = until === undefined ? {} : { until: String(until) };
    const found = await this.#read({ start: this.#floor, stop, ...bound, last: PAGE });
    if (until === undefined) this.#older.stop = { ...found.ends, ...stop };
    for (const { id, seq } of found.lines.toReversed()) this.#older.stop[id] = seq;
    this.hasOlder = found.more;
    this.#insert(found.lines);
    return found;
  }

  async #readNewer() {
    const found = await this.#read({ ...this.#afterTheWindow(), first: PAGE });
    for (const { id, seq } of found.lines) this.#newer.start[id] = seq + 1;
    if (!found.more) this.#newer = { start: found.ends };
    this.hasNewer = found.more;
    this.#insert(found.lines);
  }

  /**
   * Other services' lines of the same instant can fill both pages, so read a line by its seq too.
   * @param {Place} place
   */
  async #readAround({ id, seq }) {
    if (!id || seq === undefined || !this.#search.service.includes(id)) return;
    const start = { [id]: Math.max(seq - AROUND, this.#floor[id] ?? 0) };
    const span = { start, stop: { [id]: seq + AROUND }, first: 2 * AROUND };
    this.#insert((await this.#read({ ...span, service: [id] })).lines);
  }

  #afterTheWindow() {
    const { start, since } = this.#newer;
    return since === undefined ? { start } : { start, since: String(since) };
  }

  #follow() {
    this.#hangUp();
    this.#socket = subscribe(
      "/logs/live",
      { ...this.#search, ...this.#afterTheWindow() },
      (/** @type {LogWindow} */ { lines, unreachable }) => {
        this.unreachable = Object.keys(unreachable);
        this.#receive(lines);
      },
      (error) => {
        // The cursors say just where to go on, so a new connection leaves no gap and no duplicate.
        if (!error || error.code === "unreachable")
          this.#retry = setTimeout(() => this.#follow(), 500);
        else this.error = error;
        this.#touch();
      },
    );
  }

  #hangUp() {
    clearTimeout(this.#retry);
    this.#socket?.close();
  }

  /** @param {Line[]} lines */
  #receive(lines) {
    if (!lines.length) return;
    const full = !this.following && !this.#fits(MOST_LINES);
    const kept = [];
    for (const line of lines) {
      const end = line.seq + (line.skipped ?? 1);
      this.#newer.start[line.id] = Math.max(end, this.#newer.start[line.id] ?? 0);
      if (!this.following) this.unseen += line.skipped ?? 1;
      const gap = this.#overflow.get(line.id);
      if (gap) gap.skipped = end - gap.seq;
      else kept.push(full ? this.#beginOverflow(line) : line);
    }
    this.#insert(kept);
    if (this.following) this.#trimStart(KEPT_WHILE_FOLLOWING);
    this.#touch();
  }

  /**
   * What the user is reading must stay, so it is the new lines that give way.
   * @param {Line} line
   */
  #beginOverflow(line) {
    const gap = { ...line, text: "", fields: null, skipped: line.skipped ?? 1 };
    this.#overflow.set(line.id, gap);
    return gap;
  }

  /** @param {Line[]} lines */
  #insert(lines) {
    if (!lines.length) return;
    const known = new Set(this.lines.map(keyOf));
    this.lines = this.lines
      .concat(lines.filter((line) => !known.has(keyOf(line))))
      .sort((a, b) => a.us - b.us || (a.id === b.id ? a.seq - b.seq : a.id < b.id ? -1 : 1));
  }

  /** @param {number} most */
  #fits(most) {
    return countThatFits(this.lines, most - 1) === this.lines.length;
  }

  /** @param {number} most */
  #trimStart(most) {
    const dropped = this.lines.splice(
      0,
      this.lines.length - countThatFits(this.lines.toReversed(), most),
    );
    for (const { id, seq, skipped, us } of dropped) {
      this.#older.stop[id] = seq + (skipped ?? 1);
      if (this.#older.until !== undefined) {
        this.#older.until = Math.max(this.#older.until, Math.floor(us / 1000));
      }
      this.hasOlder = true;
    }
  }

  #trimEnd() {
    const dropped = this.lines.splice(countThatFits(this.lines, MOST_LINES));
    if (!dropped.length) return;
    this.#hangUp();
    this.#overflow.clear();
    this.hasNewer = true;
    for (const { id, seq, us } of dropped.toReversed()) {
      this.#newer.start[id] = seq;
      if (this.#newer.since !== undefined) this.#newer.since = Math.floor(us / 1000);
    }
  }

  #touch() {
    this.version++;
    this.#changed();
  }
}

/**
 * @param {Line[]} lines
 * @param {number} most
 */
function countThatFits(lines, most) {
  let characters = 0;
  const over = lines.findIndex((line, index) => {
    characters += line.text?.length ?? 0;
    return index >= most || characters > MOST_CHARACTERS;
  });
  return over < 0 ? lines.length : over;
}
