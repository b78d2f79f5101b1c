import type { TestBrowser } from "../support/browser.js";
import { openSocket, type Socket } from "../support/socket.js";

/** Runs `work` in a BiDi session of the test's own. */
export async function inSession<T>(browser: TestBrowser, work: (send: Socket["send"]) => Promise<T>) {
  await browser.person.disconnect();
  const socket = await openSocket(browser.wsUrl);
  await socket.send("session.new", { capabilities: {} });
  try {
    return await work(socket.send);
  } finally {
    await socket.send("session.end");
    await socket.close();
  }
}

/** Visits `url` in Work, the second of Firefox's own containers, and gives what `expression` comes to there. */
export function inWork(browser: TestBrowser, url: string, expression: string) {
  return inSession(browser, async (send) => {
    const { userContext } = (await send("browser.getUserContexts")).userContexts[2];
    const { context } = await send("browsingContext.create", { type: "tab", userContext });
    await send("browsingContext.navigate", { context, url, wait: "complete" });
    const { result } = await send("script.evaluate", { expression, target: { context }, awaitPromise: true });
    await send("browsingContext.close", { context });
    return result.value;
  });
}
