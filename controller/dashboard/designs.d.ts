// Scenarios and enterprises as their editors hold them, and what a run shows on top.

interface Point {
  x: number;
  y: number;
}
interface Box extends Point {
  width: number;
  height: number;
}

interface Design {
  id: string;
  name: string;
  description: string | null;
  problem?: string | null;
}

/** `unset` has the keys that it leaves to the run. */
type FlowNode = ScenarioFile.Node & { unset: string[] };
type FlowEdge = ScenarioFile.Edge;
type Colours = "borderColor" | "bgColor" | "textColor";
type FlowGroup = Omit<ScenarioFile.NodeGroup, Colours> & Partial<ScenarioFile.NodeGroup>;
type Scenario = Omit<ScenarioFile.Scenario, "groups" | "nodes"> &
  Design & { groups: FlowGroup[]; nodes: FlowNode[] };
type Team = EnterpriseFile.Team;
type Person = EnterpriseFile.Person;
type Enterprise = EnterpriseFile.Enterprise & Design;

interface ScenarioOverlay {
  /** By node id. One that is left out has not been reached. */
  nodes: Record<
    string,
    { state: "running" | "waiting" | "passed" | "failed" | "stopped"; visits: number }
  >;
  /** The ids of the edges taken. */
  edges: string[];
}
interface EnterpriseOverlay {
  /** By person id. `waiting` is for their reports. */
  people: Record<string, "queued" | "working" | "waiting" | "done" | "failed" | "stopped">;
}

/** What a run adds to an editor. */
interface RunView<Overlay> {
  overlay?: Overlay | null;
  /** In the toolbar, after Save. */
  actions?: Child;
  /** In the side panel, while nothing is selected. */
  panel?: Child;
}
