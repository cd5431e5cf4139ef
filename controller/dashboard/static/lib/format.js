// Numbers and times as people read them.

/** @param {number} value */
export function count(value) {
  return value.toLocaleString("en-US");
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function plural(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function memory(bytes) {
  const mebibytes = bytes / 2 ** 20;
  return mebibytes < 1000 ? `${Math.round(mebibytes)} MiB` : `${(mebibytes / 1024).toFixed(1)} GiB`;
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (seconds < 60) return `${seconds}s`;
  if (minutes < 60) return `${minutes}m`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** @param {number} us */
export function elapsed(us) {
  if (us >= 999_500) return `${(us / 1e6).toFixed(2)} s`;
  return `${(us / 1000).toFixed(us < 1000 ? 2 : us < 100_000 ? 1 : 0)} ms`;
}

/**
 * @param {number} value
 * @param {number} [digits]
 */
function pad(value, digits = 2) {
  return String(value).padStart(digits, "0");
}

/** @param {number} ts */
export function clock(ts) {
  const date = new Date(ts);
  return `${pad(date.getHours())}:${pad(date.getMinutes())}:${pad(date.getSeconds())}`;
}

/** @param {number} ts */
export function preciseClock(ts) {
  return `${clock(ts)}.${pad(ts % 1000, 3)}`;
}

/** @param {number} ts */
export function day(ts) {
  const date = new Date(ts);
  return `${date.getFullYear()}-${pad(date.getMonth() + 1)}-${pad(date.getDate())}`;
}

/**
 * The time, with the date unless it is today's.
 * @param {number} ts
 */
export function moment(ts) {
  return day(ts) === day(Date.now()) ? clock(ts) : `${day(ts)} ${clock(ts)}`;
}

/**
 * The address if a link may lead there, and otherwise null: `javascript:` is an address too.
 * @param {string | null} address
 */
export function webAddress(address) {
  return address && /^https?:\/\//i.test(address) && URL.canParse(address) ? address : null;
}
