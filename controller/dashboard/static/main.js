import { appView, followRoute } from "./frame/app.js";
import { watchNotifications } from "./frame/inbox.js";
import { listenForKeys } from "./frame/keys.js";
import { describeTab } from "./frame/tab.js";
import { acceptLink, rememberRoute } from "./lib/api.js";
import { render } from "./lib/dom.js";
import { onRedraw, redraw } from "./lib/redraw.js";
import { connect, onUpdate, store } from "./stack/store.js";

const root = document.body.appendChild(document.createElement("div"));
root.id = "app";

await acceptLink();
onRedraw(() => render(root, appView()));
onUpdate(describeTab);
watchNotifications();
listenForKeys();
addEventListener("hashchange", async () => {
  if (/^#(token|ticket)=/.test(location.hash) && (await acceptLink())) connect();
  else if (store.connection === "locked") rememberRoute();
  followRoute();
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
followRoute();
connect();
