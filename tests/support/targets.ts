import { once } from "node:events";
import WebSocket from "ws";
import { startSite } from "./site.js";

/** One command to the browser itself, on a connection of its own. */
export async function askBrowser({ wsUrl }: { wsUrl: string }, method: string, params = {}) {
  const socket = new WebSocket(wsUrl);
  await once(socket, "open");
  socket.send(JSON.stringify({ id: 1, method, params }));
  const [reply] = await once(socket, "message");
  socket.close();
  return JSON.parse(String(reply)).result;
}

/** The address of every tab and hidden page. */
export async function pageUrls(browser: { wsUrl: string }): Promise<string[]> {
  const { targetInfos } = await askBrowser(browser, "Target.getTargets");
  return targetInfos.flatMap(({ type, url }: any) => (["page", "other"].includes(type) ? url : [])).sort();
}

/** The address of a server of our own that has just stopped. */
export async function deadAddress() {
  await using site = await startSite({ hosts: [] }, () => undefined);
  return site.origin("127.0.0.1");
}
