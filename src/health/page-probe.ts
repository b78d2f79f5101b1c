import { setTimeout as delay } from "node:timers/promises";
import { type Probe, readsBody } from "../contract/setup.js";
import type { LoadedPage } from "../driver/cdp/load-page.js";
import { type Exchange, POLL_MS } from "../driver/cdp/traffic.js";
import { withoutQuery } from "../session/items.js";
import type { Answer } from "./answer.js";
import { judge } from "./judge.js";
import type { ProbeOutcome } from "./runner.js";

// Proof of a login is believed soon. The lack of it must last, since an app may first renew its
// token or pass through its identity provider.
const PROOF_QUIET_MS = 300;
const DOUBT_QUIET_MS = 1500;

/** Watches a page until it shows whether the site knows the login, or time runs out. */
export async function watchPage(page: LoadedPage, probe: Probe, timeoutMs: number): Promise<ProbeOutcome> {
  const deadline = performance.now() + timeoutMs;
  const { request, identity, rule } = probe;
  const provable = Boolean(request || identity || (rule?.type === "text" && rule.means === "loggedIn"));
  for (; ; await delay(POLL_MS)) {
    const late = performance.now() >= deadline;
    if (!late && page.quietFor() < PROOF_QUIET_MS) continue;
    const outcome = await observe(page, probe);
    if (late) return outcome ?? { failure: `The page did not load in ${timeoutMs} ms.` };
    if (!outcome) continue;
    if ("failure" in outcome) return outcome;
    const { status } = judge(probe, outcome);
    if (status === "authenticated" && provable) return outcome;
    const waiting = status === "unknown" && provable && outcome.status < 400;
    if (!waiting && page.quietFor() >= DOUBT_QUIET_MS) return outcome;
  }
}

/** What the page shows now: the last answer to the probe's request if it made one, or else itself. */
async function observe(page: LoadedPage, probe: Probe): Promise<ProbeOutcome | undefined> {
  const { exchanges, frameId } = page;
  const document = exchanges.findLast((one) => one.type === "Document" && one.frameId === frameId);
  if (document?.failure && !document.response)
    return { failure: `The site could not be reached (${document.failure}).` };
  if (!document?.response) return undefined;
  const selectors = [probe.identity, probe.scopes].flatMap((one) => (one?.startsWith("css:") ? one : []));
  const view = await page.look(selectors.map((selector) => selector.slice("css:".length)));
  if (!view) return undefined;
  const selected = Object.fromEntries(selectors.map((one, index) => [one, view.selected[index] ?? []]));

  const call = exchanges.findLast((one) => isAnswerTo(one, probe.request));
  if (call) {
    const body = readsBody(probe) && call.finished ? await page.body(call) : undefined;
    return { ...answerOf(call), body, selected };
  }
  // A route in the fragment is treated as a path, so that `/#/login` is seen to be a login page.
  const [from, to] = [probe.url, view.url].map((url) => new URL(url.replace(/\/?#!?\//, "/")).href);
  return {
    ...answerOf(document),
    redirectedTo: withoutQuery(to ?? "") === withoutQuery(from ?? "") ? undefined : to,
    body: view.text,
    selected,
    page: { asksPassword: view.asksPassword },
  };
}

/** An answer from a service worker's cache says nothing of what the site thinks now. */
function isAnswerTo({ type, urls, response }: Exchange, request: string | undefined): boolean {
  return (
    request !== undefined &&
    (type === "XHR" || type === "Fetch") &&
    withoutQuery(urls[0] ?? "") === withoutQuery(request) &&
    response !== undefined &&
    response.serviceWorkerResponseSource !== "cache-storage"
  );
}

function answerOf({ response, urls }: Exchange): Answer {
  const headers = Object.entries(response?.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
  return {
    status: response?.status ?? 0,
    headers: Object.fromEntries(headers),
    redirectedTo: urls.length > 1 ? urls.at(-1) : undefined,
  };
}
