// The controller's public API. The token stays in this origin's storage and is never a cookie,
// which a browser would send to every service on localhost.

const PREFIX = "/api/v1";
const TOKEN = "runeya.token";

export class ApiError extends Error {
  /** @param {{ code: string, message: string, fix?: string | null, field?: string | null }} said */
  constructor({ code, message, fix = null, field = null }) {
    super(message);
    this.code = code;
    this.fix = fix;
    this.field = field;
  }

  /** @param {unknown} error */
  static from(error) {
    return error instanceof ApiError ? error : new ApiError({ code: "bug", message: `${error}` });
  }
}

export function hasToken() {
  return Boolean(localStorage.getItem(TOKEN));
}

/** Takes the token or the ticket out of the link that opened the page, if it has one. */
export async function acceptLink() {
  const given = new URLSearchParams(location.hash.slice(1));
  let token = given.get("token");
  const ticket = given.get("ticket");
  if (!token && !ticket) return false;
  history.replaceState(null, "", "/#/");
  if (ticket) {
    token = (await api("POST", "/tickets/redeem", { body: { ticket } }).catch(() => ({}))).token;
  }
  if (token && /^[\w-]+$/.test(token)) localStorage.setItem(TOKEN, token);
  return true;
}

/**
 * @typedef {object} Options
 * @property {unknown} [body]
 * @property {Record<string, string>} [unchanged] Revisions that files must still have.
 * @property {AbortSignal} [signal]
 */

/**
 * @param {string} method
 * @param {string} path
 * @param {Options} [options]
 */
export async function request(method, path, { body, unchanged, signal } = {}) {
  const headers = new Headers({ Authorization: `Bearer ${localStorage.getItem(TOKEN)}` });
  if (body) headers.set("Content-Type", "application/json");
  if (unchanged) {
    const pairs = Object.entries(unchanged).map((pair) => pair.join("="));
    headers.set("Runeya-If-Unchanged", pairs.join(", "));
  }
  const sent = fetch(PREFIX + path, { method, headers, body: JSON.stringify(body), signal });
  const response = await sent.catch((error) => {
    if (signal?.aborted) throw error;
    const message = "The controller does not answer.";
    throw new ApiError({ code: "unreachable", message, fix: "Run: runeya up -d" });
  });
  if (!response.ok) throw new ApiError((await response.json()).error);
  return response;
}

/**
 * @param {string} method
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function api(method, path, options) {
  return (await request(method, path, options)).json();
}

/**
 * A path with its parameters escaped: path`/services/${name}`.
 * @param {TemplateStringsArray} parts
 * @param {string[]} values
 */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/**
 * @param {string} route
 * @param {unknown} opening
 * @param {(message: any) => void} hear
 * @param {(error: ApiError | null) => void} lost Not called after `close`.
 */
export function subscribe(route, opening, hear, lost) {
  const protocols = ["runeya", `token.${localStorage.getItem(TOKEN)}`];
  const socket = new WebSocket(`ws://${location.host}${PREFIX}${route}`, protocols);
  /** @param {unknown} message */
  const send = (message) => {
    if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
  };
  const close = () => {
    socket.onclose = socket.onmessage = null;
    socket.close();
  };
  socket.onopen = () => send(opening);
  socket.onclose = () => lost(null);
  socket.onmessage = (event) => {
    const message = JSON.parse(event.data);
    if (!message.error) return hear(message);
    close();
    lost(new ApiError(message.error));
  };
  return { send, close };
}
