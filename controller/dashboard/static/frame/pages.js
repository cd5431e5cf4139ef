import { agentsPage } from "../editing/agents-page.js";
import { environmentsPage } from "../editing/environments-page.js";
import { parsersPage } from "../editing/parsers-page.js";
import { servicesPage } from "../editing/services-page.js";
import { settingsPage } from "../editing/settings-page.js";
import { logsPage } from "../logs/page.js";
import { overviewPage } from "../overview/page.js";

/**
 * `key` follows "g" on the keyboard.
 * @type {{ name: import("../lib/icons.js").IconName, title: string, key: string, open: () => Page }[]}
 */
export const PAGES = [
  { name: "overview", title: "Overview", key: "o", open: overviewPage },
  { name: "logs", title: "Logs", key: "l", open: logsPage },
  { name: "services", title: "Services", key: "s", open: servicesPage },
  { name: "environments", title: "Environments", key: "e", open: environmentsPage },
  { name: "parsers", title: "Parsers", key: "p", open: parsersPage },
  { name: "agents", title: "Agents", key: "a", open: agentsPage },
  { name: "settings", title: "Settings", key: ",", open: settingsPage },
];
