// The dashboard's names for types. `make lint` generates `Api` and the two `File` namespaces.

type Level = Api.Level;
// biome-ignore lint/suspicious/noExplicitAny: free-form JSON, such as a line's fields
type Json = Record<string, any>;
type Cursors = Record<string, number>;

type Row = Api.ServiceRow;
type Overview = Api.Overview;
type StackEvent = Api.Event;
type Update = Api.Update;
type Configuration = Api.Configuration;
type Saved = Api.Saved;
type RunStatus = Api.RunStatus;
type ChatMessage = Api.Message;
type RunProgress = Api.RunProgress;
type Conversation = Api.ConversationRow;
type ConversationUpdate = Api.ConversationUpdate;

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
  trace?: string;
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
