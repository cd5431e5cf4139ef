// The fields of the service form.

/** @typedef {import("./controls.js").Field} Field */

const HEALTH = "Health check";
const VARIABLES = "Variables and logs";
const LIFECYCLE = "Restarting and stopping";

/** @param {string[]} types */
const checkIs =
  (...types) =>
  (/** @type {Json} */ values) =>
    types.includes(values["healthCheck.type"]);
const SEPARATORS = Object.fromEntries([
  ...["ports", "volumes", "dependsOn", "groups", "envFiles", "parserIds"].map((name) => [
    name,
    ",",
  ]),
  ...["inputs", "outputs", "watch", "env", "shortcuts"].map((name) => [name, "\n"]),
]);
const probes = checkIs("http", "tcp", "exec", "container");

/**
 * @param {Json[]} projects
 * @param {string[]} [agents] The names of the remote ones.
 * @returns {Field[]}
 */
export function serviceFields(projects, agents = []) {
  /** @type {(section: string, fields: Field[]) => Field[]} */
  const within = (section, fields) => fields.map((field) => ({ ...field, section }));
  /** @type {Field[]} */
  const all = [
    { name: "name", label: "Name", required: true, half: true },
    {
      name: "projectId",
      label: "Project",
      half: true,
      options: projects.map(({ name }) => [name]),
    },
    { name: "command", label: "Command", mono: true, placeholder: "npm run dev" },
    { name: "shell", label: "Run it in a shell, for pipes, && and $VARIABLES", type: "checkbox" },
    { name: "cwd", label: "Folder", mono: true, half: true, hint: "Relative to the root." },
    {
      name: "kind",
      label: "Kind",
      half: true,
      options: [
        ["service", "Service: keeps running"],
        ["task", "Task: runs to its end"],
      ],
    },
    {
      name: "once",
      label: "Only until it has succeeded once",
      type: "checkbox",
      when: (values) => values.kind === "task",
    },
    {
      name: "inputs",
      label: "Only when these files have changed",
      type: "lines",
      mono: true,
      placeholder: "package-lock.json",
      when: (values) => values.kind === "task",
    },
    {
      name: "outputs",
      label: "Or when one of these is missing",
      type: "lines",
      mono: true,
      placeholder: "node_modules",
      when: (values) => values.kind === "task",
    },
    {
      name: "schedule",
      label: "Schedule",
      mono: true,
      placeholder: "*/15 * * * *",
      hint: "A cron expression, in local time.",
      when: (values) => values.kind === "task",
    },
    {
      name: "ports",
      label: "Ports",
      mono: true,
      half: true,
      placeholder: "3000, debug=auto",
      hint: "The first is its PORT.",
    },
    { name: "image", label: "Container image", mono: true, half: true, placeholder: "postgres:17" },
    { name: "volumes", label: "Volumes", mono: true, half: true, placeholder: "data:/data" },
    { name: "dependsOn", label: "Depends on", half: true, placeholder: "db, migrate" },
    { name: "groups", label: "Groups", half: true, placeholder: "backend" },
    { name: "replicas", label: "Replicas", type: "number", half: true },
    { name: "description", label: "Description", half: true },
    {
      name: "agentId",
      label: "Agent",
      half: true,
      options: [["", "This machine"], ...agents.map((name) => [name])],
    },
    {
      name: "sync",
      label: "Keep a copy of this checkout's files on that agent",
      type: "checkbox",
      when: (values) => Boolean(values.agentId),
    },
    ...within(HEALTH, [
      {
        name: "healthCheck.type",
        label: "Check",
        half: true,
        options: [
          ["", "Its first port, if it has one"],
          ["http", "HTTP"],
          ["tcp", "TCP"],
          ["exec", "A command"],
          ["log", "A line in its log"],
          ["container", "Its container's state"],
          ["none", "None"],
        ],
      },
      {
        name: "healthCheck.url",
        label: "Whole address",
        mono: true,
        hint: "In place of a port and a path.",
        when: checkIs("http"),
      },
      {
        name: "healthCheck.path",
        label: "Path",
        mono: true,
        half: true,
        placeholder: "/health",
        when: (values) => checkIs("http")(values) && !values["healthCheck.url"],
      },
      {
        name: "healthCheck.port",
        label: "Port",
        half: true,
        placeholder: "Its first",
        when: (values) =>
          checkIs("tcp")(values) || (checkIs("http")(values) && !values["healthCheck.url"]),
      },
      {
        name: "healthCheck.method",
        label: "Method",
        half: true,
        placeholder: "GET",
        when: checkIs("http"),
      },
      {
        name: "healthCheck.expectedStatus",
        label: "Statuses that pass",
        half: true,
        placeholder: "200, 204",
        when: checkIs("http"),
      },
      {
        name: "healthCheck.initialDelay",
        label: "First probe after (ms)",
        type: "number",
        half: true,
        when: probes,
      },
      { name: "healthCheck.command", label: "Check command", mono: true, when: checkIs("exec") },
      {
        name: "healthCheck.pattern",
        label: "Pattern",
        mono: true,
        half: true,
        when: checkIs("log"),
      },
      {
        name: "healthCheck.interval",
        label: "Interval (ms)",
        type: "number",
        half: true,
        placeholder: "2000",
        when: probes,
      },
      {
        name: "healthCheck.timeout",
        label: "Timeout (ms)",
        type: "number",
        half: true,
        placeholder: "2000",
        when: probes,
      },
      {
        name: "healthCheck.retries",
        label: "Failures until unhealthy",
        type: "number",
        half: true,
        placeholder: "3",
        when: probes,
      },
      {
        name: "healthCheck.restart",
        label: "Restart it when it is unhealthy",
        type: "checkbox",
        when: probes,
      },
      {
        name: "readyAfterMs",
        label: "With no check, ready after (ms)",
        type: "number",
        half: true,
        when: checkIs("", "none"),
      },
      { name: "url", label: "Link", mono: true, placeholder: "http://localhost:{{port}}" },
    ]),
    ...within(VARIABLES, [
      {
        name: "env",
        label: "Its own variables",
        type: "lines",
        mono: true,
        placeholder: "KEY=value",
        hint: "One a line, with any from its project's defaults. What looks like a credential is encrypted.",
      },
      {
        name: "plain",
        label: "Keep them readable, even if they look like credentials",
        type: "checkbox",
      },
      { name: "envFiles", label: "Env files", mono: true, half: true, placeholder: ".env" },
      { name: "parserIds", label: "Parsers, in order", half: true },
      {
        name: "shortcuts",
        label: "Shortcuts",
        type: "lines",
        mono: true,
        placeholder: "Seed the database = npm run seed",
        hint: "One a line: a label, =, and a command.",
      },
    ]),
    ...within(LIFECYCLE, [
      {
        name: "restartStrategy",
        label: "Restart",
        half: true,
        options: [
          ["on-failure", "On failure"],
          ["always", "Always"],
          ["none", "Never"],
        ],
      },
      {
        name: "maxRestarts",
        label: "Give up after",
        type: "number",
        half: true,
        hint: "Restarts in a row.",
      },
      { name: "stopSignal", label: "Stop signal", mono: true, half: true },
      { name: "stopTimeoutMs", label: "Kill after (ms)", type: "number", half: true },
      {
        name: "watch",
        label: "Restart when these files change",
        type: "lines",
        mono: true,
        placeholder: "src/**/*.py",
        hint: "A glob on each line. A leading ! excludes.",
      },
      { name: "stopCommand", label: "Stop command", mono: true },
      { name: "telemetry", label: "Record its traces", type: "checkbox" },
      { name: "shared", label: "One instance for all worktrees", type: "checkbox" },
      { name: "autostart", label: "Start it with the stack", type: "checkbox" },
      {
        name: "onDemand",
        label: "Start it at the first request to its hostname",
        type: "checkbox",
      },
      {
        name: "idleTimeoutMs",
        label: "Stop it when idle for (ms)",
        type: "number",
        half: true,
        when: (values) => values.onDemand,
      },
      {
        name: "daemon",
        label: "Its command forks and exits, as pg_ctl start does",
        type: "checkbox",
      },
      { name: "tty", label: "Give it a terminal", type: "checkbox" },
    ]),
  ];
  return all.map((field) => ({ ...field, separator: SEPARATORS[field.name] }));
}

/** A new service, as far as the form shows its defaults. */
export const BLANK = { kind: "service", restartStrategy: "on-failure", autostart: true };
