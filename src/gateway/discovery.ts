import type { Protocol } from "devtools-protocol";
import type { BrowserSession } from "../driver/cdp/session.js";
import type { ClientTabs } from "./client-tabs.js";
import type { TargetView } from "./hiding.js";

const PROTOCOL_TIMEOUT_MS = 10_000;

export interface Discovery {
  control: BrowserSession;
  views: TargetView[];
  tabs?: ClientTabs;
  /** The browser's `host:port`, where clients may also have its tabs' own sockets and HTTP commands. */
  direct?: string;
}

export interface Question {
  method?: string;
  /** After the gateway's prefix. */
  path: string;
  search: string;
  /** The URL of a socket, as the caller can reach it. */
  socketUrl(path: string): string;
}

export const BROWSER_PATH = "/devtools/browser/psp";

/** What Chromium's HTTP endpoints would say, or nothing if there is no such one. */
export async function discover(from: Discovery, question: Question): Promise<unknown> {
  const { control, views, tabs, direct } = from;
  const { method, path, search, socketUrl } = question;
  const [, command, targetId = ""] = /^\/json(?:\/(\w+)(?:\/(\w+))?)?\/?$/.exec(path) ?? ["", "none"];
  const shows = async (target: Protocol.Target.TargetInfo): Promise<boolean> =>
    (await Promise.all(views.map((view) => view.shows(target)))).every(Boolean);
  const listing = ({ targetId: id, type, title, url }: Protocol.Target.TargetInfo): object => ({
    ...{ id, type, title, url, description: "" },
    webSocketDebuggerUrl: direct && socketUrl(`/devtools/page/${id}`),
  });

  if (command === "version") {
    const { product, protocolVersion, userAgent, jsVersion, revision } =
      await control.send("Browser.getVersion");
    return {
      Browser: product,
      "Protocol-Version": protocolVersion,
      "User-Agent": userAgent,
      "V8-Version": jsVersion,
      "WebKit-Version": `537.36 (${revision})`,
      webSocketDebuggerUrl: socketUrl(BROWSER_PATH),
    };
  }
  if (command === undefined || command === "list") {
    const { targetInfos } = await control.send("Target.getTargets");
    const verdicts = await Promise.all(targetInfos.map(shows));
    return targetInfos.filter((_, at) => verdicts[at]).map(listing);
  }
  if (command === "activate" || command === "close") {
    if (!targetId || !(await shows((await control.send("Target.getTargetInfo", { targetId })).targetInfo)))
      return undefined;
    await control.send(command === "close" ? "Target.closeTarget" : "Target.activateTarget", { targetId });
    return command === "close" ? "Target is closing" : "Target activated";
  }
  if (!direct) return undefined;
  if (command === "protocol") {
    const signal = AbortSignal.timeout(PROTOCOL_TIMEOUT_MS);
    return (await fetch(`http://${direct}/json/protocol`, { signal })).json();
  }
  // Any page can cause a GET.
  if (command !== "new" || method !== "PUT") return undefined;
  const opening = control
    .send("Target.createTarget", { url: decodeURIComponent(search.slice(1)) || "about:blank" })
    .then((opened) => {
      tabs?.add(opened.targetId);
      return opened;
    });
  tabs?.expect(opening.catch(() => {}));
  return listing((await control.send("Target.getTargetInfo", await opening)).targetInfo);
}
