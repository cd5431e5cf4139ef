import { chatPage } from "../chat/page.js";
import { agentsPage } from "../editing/agents-page.js";
import { environmentsPage } from "../editing/environments-page.js";
import { parsersPage } from "../editing/parsers-page.js";
import { servicesPage } from "../editing/services-page.js";
import { settingsPage } from "../editing/settings-page.js";
import { enterprisesPage } from "../enterprises/page.js";
import { logsPage } from "../logs/page.js";
import { memoryPage } from "../memory/page.js";
import { overviewPage } from "../overview/page.js";
import { scenariosPage } from "../scenarios/page.js";
import { timelinePage } from "../timeline/page.js";
import { tracesPage } from "../traces/page.js";

/**
 * `key` follows "g" on the keyboard. The pages of a `section` share one tab.
 * @type {{ name: import("../lib/icons.js").IconName, title: string, key: string, section?: string, open: () => Page }[]}
 */
export const PAGES = [
  { name: "overview", title: "Overview", key: "o", open: overviewPage },
  { name: "logs", title: "Logs", key: "l", open: logsPage },
  { name: "traces", title: "Traces", key: "w", open: tracesPage },
  { name: "chat", title: "Conversations", key: "c", section: "AI", open: chatPage },
  { name: "scenarios", title: "Scenarios", key: "n", section: "AI", open: scenariosPage },
  { name: "enterprises", title: "Enterprises", key: "r", section: "AI", open: enterprisesPage },
  { name: "memory", title: "Memory", key: "m", section: "AI", open: memoryPage },
  { name: "timeline", title: "Timeline", key: "t", open: timelinePage },
  { name: "services", title: "Services", key: "s", open: servicesPage },
  { name: "environments", title: "Environments", key: "e", open: environmentsPage },
  { name: "parsers", title: "Parsers", key: "p", open: parsersPage },
  { name: "agents", title: "Agents", key: "a", open: agentsPage },
  { name: "settings", title: "Settings", key: ",", open: settingsPage },
];
