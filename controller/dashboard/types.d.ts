// What the API sends, as far as the dashboard reads it. The source of truth is openapi.json.

type Level = "trace" | "debug" | "info" | "warn" | "error" | "fatal";
// biome-ignore lint/suspicious/noExplicitAny: free-form JSON, such as a line's fields
type Json = Record<string, any>;
type Cursors = Record<string, number>;

interface Row {
  id: string;
  name: string;
  label: string;
  serviceId: string;
  project: string;
  agent: string;
  kind: "service" | "task";
  status: string;
  health: string;
  ready: boolean;
  outdated: boolean;
  reason: string;
  pid: number | null;
  restarts: number;
  ports: number[];
  url: string | null;
  groups: string[];
  dependsOn: string[];
  startedAt: number | null;
  cpu: number | null;
  memory: number | null;
  errors: number;
  droppedLines: number;
  firstSeq: number;
}

interface Overview {
  name: string;
  root: string;
  environment: string | null;
  environments: string[];
  problem: string | null;
  warnings: string[];
  removed: string[];
  revision: string;
  services: Record<
    string,
    {
      description: string | null;
      branch: string | null;
      shortcuts: { id: string; label: string }[];
    }
  >;
}

interface StackEvent {
  seq: number;
  ts: number;
  type: string;
  payload: Json;
}

interface Update {
  now: number;
  services: Row[];
  order: string[] | null;
  stack: Overview | null;
  events: StackEvent[];
  sampled: boolean;
}

interface Line {
  id: string;
  service: string;
  seq: number;
  us: number;
  ts: number;
  stream: "stdout" | "stderr" | "system";
  level: Level | null;
  text: string;
  ansi?: string;
  fields: Json | null;
  continues: boolean;
  partial?: boolean;
  notice?: boolean;
  /** Of a line that was shortened. */
  length?: number;
  /** In place of a text: this many lines from `seq` on were passed over. */
  skipped?: number;
}

interface LogWindow {
  lines: Line[];
  ends: Cursors;
  more: boolean;
  unreachable: Record<string, string>;
}

interface Search {
  service: string[];
  text?: string;
  grep?: string;
  ignoreCase?: boolean;
  level?: string;
  stream?: string[];
  where?: string[];
  since?: string;
  until?: string;
  raw?: boolean;
}

interface Configuration {
  projects: Json[];
  services: Json[];
  environments: Json[];
  personalVariables: Json[];
  parsers: Json[];
  retention: Json;
  revisions: Record<string, string>;
}

interface Saved {
  message: string;
  warnings: string[];
  revisions: Record<string, string>;
}

interface VNode {
  tag: string;
  props: Json;
  children: Content[];
}
type Content = VNode | Node | string;
type Child = Content | number | boolean | null | undefined | Child[];

interface Page {
  render(): Child;
  /** Whether it is fine to leave, which may ask the user. */
  mayLeave?(): boolean;
  leave?(): void;
}
