// AI conversations as the API sends them.

type RunStatus = "idle" | "running" | "waiting" | "done" | "failed" | "cancelled" | "interrupted";

interface ChatMessage {
  uuid: string;
  type: "user" | "assistant" | "tool" | "context" | "summary" | "question" | "notice" | "error";
  text: string;
  timestamp: number;
  provider: string | null;
  model: string | null;
  speaker: { id: string; label: string } | null;
  action: { name: string; input: string } | null;
  choices: { id: string; label: string }[];
  partial: boolean;
  failed: boolean;
  /** On a run's first message: the scenario as it was then. */
  design: Scenario | null;
}

interface RunProgress {
  path: string[];
  edges: string[];
  working: string[];
  finished: string[];
  failed: string[];
  counts: Record<string, number>;
}

interface Conversation {
  id: string;
  title: string;
  status: RunStatus;
  tool: string | null;
  model: string | null;
  effort: string | null;
  allowChanges: boolean;
  contextUsage: { inputTokens: number; contextWindow: number } | null;
  progress: RunProgress | null;
  scenarioId: string | null;
  enterpriseId: string | null;
  archived: boolean;
  createdAt: number;
  updatedAt: number;
  problem: string | null;
  match: string | null;
}

interface ConversationUpdate {
  conversation: Conversation | null;
  keep: number | null;
  messages: ChatMessage[];
  deltas: { uuid: string; text: string }[];
  cursor: string | null;
}
