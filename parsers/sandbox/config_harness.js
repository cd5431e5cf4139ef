// Runs a CommonJS configuration script with the little of Node that such files use.
// Returns JSON: what the script exports and which variables it read, or else its fault.

/**
 * @param {string} code @param {string} file @param {boolean} traced
 * @param {{cores: number, platform: string}} machine
 */
(code, file, traced, machine) => {
  const LONGEST = 4 * 2 ** 20;
  const DEEPEST = 64;
  const { stringify } = JSON;
  // biome-ignore lint/security/noGlobalEval: running the script is the purpose of this process
  const evaluate = globalThis.eval;
  const quiet = () => {};
  for (const name of ["WebAssembly", "SharedArrayBuffer", "Atomics", "setTimeout"]) {
    Reflect.deleteProperty(globalThis, name);
  }
  Reflect.set(globalThis, "console", new Proxy({}, { get: () => quiet }));

  /** @param {string} text */
  const normalize = (text) => {
    const absolute = text.startsWith("/");
    /** @type {string[]} */
    const kept = [];
    for (const part of text.split("/")) {
      if (part === ".." && kept.length && kept.at(-1) !== "..") kept.pop();
      else if (part && part !== "." && !(part === ".." && absolute)) kept.push(part);
    }
    const joined = (absolute ? "/" : "") + kept.join("/") || ".";
    return text.endsWith("/") && joined !== "/" ? `${joined}/` : joined;
  };
  /** @param {string} text */
  const trimmed = (text) => text.replace(/(?<=.)\/+$/, "");
  /** @param {string} text */
  const dirname = (text) => {
    const cut = trimmed(text).lastIndexOf("/");
    return cut < 0 ? "." : text.slice(0, cut) || "/";
  };
  /** @param {string} text */
  const basename = (text, suffix = "") => {
    const name = trimmed(text).split("/").at(-1) ?? "";
    return suffix && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name;
  };
  /** @param {string[]} parts */
  const texts = (parts) => {
    if (parts.some((part) => typeof part !== "string")) {
      throw new TypeError("a path must be a string");
    }
    return parts.filter(Boolean);
  };
  const folder = dirname(file);
  /** @param {string[]} parts */
  const resolve = (...parts) => {
    let whole = folder;
    for (const part of texts(parts)) whole = /^[/\ue000]/.test(part) ? part : `${whole}/${part}`;
    return trimmed(normalize(whole));
  };
  const path = {
    sep: "/",
    delimiter: ":",
    normalize,
    dirname,
    basename,
    resolve,
    /** @param {string[]} parts */
    join: (...parts) => normalize(texts(parts).join("/")),
    /** @param {string} text */
    isAbsolute: (text) => text.startsWith("/"),
    /** @param {string} text */
    extname: (text) => /(?<=.)\.[^.]*$/.exec(basename(text).replace(/^\.\.$/, ""))?.[0] ?? "",
    /** @param {string} text */
    parse: (text) => {
      const [base, root] = [basename(text), text.startsWith("/") ? "/" : ""];
      const name = base.replace(/(?<=.)\.[^.]*$/, "");
      const dir = text.includes("/") ? dirname(text) : "";
      return { root, dir, base, name, ext: base.slice(name.length) };
    },
    /** @param {string} from @param {string} to */
    relative: (from, to) => {
      const [up, down] = [from, to].map((end) => resolve(end).split("/").filter(Boolean));
      while (up.length && up[0] === down[0]) {
        up.shift();
        down.shift();
      }
      return [...up.map(() => ".."), ...down].join("/");
    },
  };

  /** @type {Set<string>} */
  const variables = new Set();
  const env = new Proxy(
    {},
    {
      get(assigned, key) {
        if (typeof key !== "string" || key in assigned) return Reflect.get(assigned, key);
        if (key === "toJSON" || !/^[A-Za-z_]\w*$/.test(key)) return undefined;
        variables.add(key);
        return traced ? `\ue000${key}\ue001` : undefined;
      },
    },
  );
  /** @type {string[]} */
  const envFiles = [];
  let overrides = false;
  /** @param {{path?: string | string[], override?: boolean}} [options] */
  const config = (options) => {
    envFiles.push(...[options?.path ?? ".env"].flat().map(String));
    overrides ||= Boolean(options?.override);
    return {
      get parsed() {
        overrides = true; // these are the file's values, whatever the shell has
        return env;
      },
    };
  };
  // The home folder and the user stay variables, since the result is shared with other people.
  const [home, user] = ["HOME", "USER"].map((key) => `\ue000${key}\ue001`);
  const os = {
    EOL: "\n",
    cpus: () => Array.from({ length: machine.cores }, () => ({})),
    availableParallelism: () => machine.cores,
    platform: () => machine.platform,
    type: () => (machine.platform === "darwin" ? "Darwin" : "Linux"),
    hostname: () => "localhost",
    tmpdir: () => "/tmp",
    homedir: () => home,
    userInfo: () => ({ username: user, homedir: home }),
  };
  /** @type {Record<string, object>} */
  const modules = {
    path: { ...path, posix: path },
    os,
    dotenv: { config },
    ...Object.fromEntries(
      ["fs", "fs/promises", "child_process", "crypto", "util", "url"].map((name) => [name, {}]),
    ),
  };
  /** @param {string} given */
  const require = (given) => {
    const name = given.replace(/^node:/, "");
    if (name === "dotenv/config") return config();
    /** @param {string} what */
    const refuse = (what) => {
      throw new Error(`require('${name}')${what} is not available in the sandbox`);
    };
    if (!Object.hasOwn(modules, name)) refuse("");
    // What is missing fails only when it is called, so an unused import does no harm.
    return new Proxy(modules[name] ?? {}, {
      get: (module, key) => Reflect.get(module, key) ?? (() => refuse(`.${String(key)}`)),
    });
  };

  /** @type {Map<unknown, number>} */
  const depths = new Map();
  let size = 0;
  /** @this {unknown} @param {string} key @param {unknown} value */
  function withinLimits(key, value) {
    const depth = (depths.get(this) ?? 0) + 1;
    size += 16 + key.length + (typeof value === "string" ? value.length : 0);
    if (size > LONGEST) throw new RangeError("what it exports passes the limit of 4 MiB");
    if (depth > DEEPEST) throw new RangeError(`nesting passes the limit of ${DEEPEST} levels`);
    if (typeof value === "object") depths.set(value, depth);
    return value instanceof RegExp ? value.source : value;
  }

  try {
    const module = { exports: {} };
    const process = { env, platform: machine.platform, argv: [], cwd: () => folder };
    evaluate(code).call(module.exports, module, module.exports, require, process, folder, file);
    if (module.exports instanceof Promise || typeof module.exports === "function") {
      throw new TypeError("it exports a function or a promise, and not an object");
    }
    return stringify(
      { value: module.exports, variables: [...variables], envFiles, overrides },
      withinLimits,
    );
  } catch (error) {
    const line = /\bconfig:(\d+)/.exec(error instanceof Error ? String(error.stack) : "")?.[1];
    const said = String(error).split("\n")[0].slice(0, 300);
    const fault = /allocation failed|Invalid (string|array) length/.test(said)
      ? "the script used too much memory"
      : said.replace(/^Error: /, "");
    return stringify({ fault, line: line ? Number(line) : null });
  }
};
