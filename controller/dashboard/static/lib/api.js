// The controller's public API. The token stays in this origin's storage and is never a cookie,
// which a browser would send to every service on localhost.

const PREFIX = "/api/v1";
const TOKEN = "runeya.token";
const WANTED = "runeya.wanted";
const WANTED_FOR_MS = 600_000;
const PUBLIC = ["/proof", "/tickets/redeem"];
/** While one is open, the controller that proved itself still holds the port. @type {Set<WebSocket>} */
const sockets = new Set();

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

/** Note the view that could not be opened for want of a token, so that the next link leads there. */
export function rememberRoute() {
  if (!location.hash.startsWith("#/")) return;
  localStorage.setItem(WANTED, JSON.stringify({ hash: location.hash, at: Date.now() }));
}

/** Takes the token or the ticket out of the link that opened the page, if it has one. */
export async function acceptLink() {
  const given = new URLSearchParams(location.hash.slice(1));
  let token = given.get("token");
  const ticket = given.get("ticket");
  if (!token && !ticket) return false;
  const wanted = JSON.parse(localStorage.getItem(WANTED) ?? "{}");
  localStorage.removeItem(WANTED);
  history.replaceState(null, "", `/${Date.now() - wanted.at < WANTED_FOR_MS ? wanted.hash : "#/"}`);
  if (ticket) {
    token = (await api("POST", "/tickets/redeem", { body: { ticket } }).catch(() => ({}))).token;
  }
  if (token && /^[\w-]+$/.test(token)) localStorage.setItem(TOKEN, token);
  return true;
}

/**
 * The token, once whoever answers here has proved to know it: another stack may have the port by now.
 * @param {AbortSignal} [signal]
 */
async function tokenForOwnStack(signal) {
  const token = `${localStorage.getItem(TOKEN)}`;
  if ([...sockets].some((socket) => socket.readyState === WebSocket.OPEN)) return token;
  const [nonce, text] = [crypto.randomUUID(), new TextEncoder()];
  const { proof } = await api("POST", "/proof", { body: { nonce }, signal });
  const hmac = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", text.encode(token), hmac, false, ["sign"]);
  const signed = new Uint8Array(await crypto.subtle.sign(hmac, key, text.encode(nonce)));
  if (proof === [...signed].map((byte) => byte.toString(16).padStart(2, "0")).join(""))
    return token;
  const message = "The stack at this address is not the one that this page was opened for.";
  throw new ApiError({ code: "unauthorized", message, fix: "Run: runeya open" });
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
  const headers = new Headers();
  if (!PUBLIC.includes(path))
    headers.set("Authorization", `Bearer ${await tokenForOwnStack(signal)}`);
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
  /** @type {WebSocket | undefined} */
  let socket;
  let closed = false;
  /** @param {unknown} message */
  const send = (message) => {
    if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
  };
  const close = () => {
    closed = true;
    if (!socket) return;
    sockets.delete(socket);
    socket.onclose = socket.onmessage = null;
    socket.close();
  };
  /** @param {ApiError | null} error */
  const end = (error) => {
    if (closed) return;
    close();
    lost(error);
  };
  /** @param {string} token */
  const open = (token) => {
    if (closed) return;
    socket = new WebSocket(`${location.origin.replace("http", "ws")}${PREFIX}${route}`, [
      "runeya",
      `token.${token}`,
    ]);
    sockets.add(socket);
    socket.onopen = () => send(opening);
    socket.onclose = () => end(null);
    socket.onmessage = (event) => {
      const message = JSON.parse(event.data);
      if (message.error) end(new ApiError(message.error));
      else hear(message);
    };
  };
  tokenForOwnStack().then(open, () => end(null));
  return { send, close };
}
