import { hasCode, PspError } from "../../base/errors.js";
import { createSession } from "../../session/create.js";
import type { PSPSession } from "../../session/schema.js";
import { emptyState } from "../../session/state.js";
import { auditedSession } from "../audit.js";
import type { ServerContext } from "../context.js";
import { Browsers } from "./browsers.js";
import { CLOSE_TOPIC, prefixOf, registryOf } from "./registry.js";

const instances = new WeakMap<ServerContext, Browsers>();

/** For the other parts of the same server. */
export function browsersOf(context: ServerContext): Browsers {
  const browsers = instances.get(context) ?? new Browsers(context);
  instances.set(context, browsers);
  return browsers;
}

export async function browserRoutes(context: ServerContext): Promise<void> {
  const browsers = browsersOf(context);
  await browsers.provider;
  context.gauge("browsers", "Browsers that this replica runs.", () => browsers.count);
  context.onShutdown(() => browsers.shutDown());
  context.onUpgrade(prefixOf(""), (upgrade) => browsers.upgrade(upgrade));
  context.subscribe((event) =>
    browsers.review(({ caller, session }, id) => {
      if (event.type === "key.revoked") return event.keyId === caller.keyId;
      if (event.type === "topic") return event.topic === CLOSE_TOPIC && event.data === id;
      if (event.type === "share.changed" || event.type === "session.deleted")
        return event.sessionId === session.id;
      return event.type === "resync";
    }),
  );

  context.sessionRoute("connectSession", "connect", async (call, access) => {
    if (call.body.allowLoggedOut) await call.authorize(access.session.id, "write");
    if (access.session.sealed) {
      const message = "This session is encrypted end to end, so the server cannot put it in a browser.";
      throw new PspError("session_sealed", message, "Use it with `psp run`, on a machine that has its key.");
    }
    const left = new AbortController();
    call.reply.raw.once("close", () => left.abort());
    const { running, browser, notices } = await browsers.start(access, call.body, left.signal);
    // Nobody would ever learn its address.
    if (left.signal.aborted) void running.close("requested");
    call.note({ detail: browser.id });
    const { session, gateway } = running.served;
    return {
      browserId: browser.id,
      browserWSEndpoint: gateway.urlAt(call.origin()),
      session: { ...(access.session.permissions.includes("read") ? session : withoutState(session)) },
      browser,
      notices,
    };
  });

  context.route("listBrowsers", async ({ caller, query }) => {
    const seen = [];
    for (const { value } of await registryOf(context).list()) {
      const { browser, ended } = value;
      if (ended || browser.sessionId !== (query.sessionId ?? browser.sessionId)) continue;
      try {
        await context.authorize(caller, browser.sessionId, "see");
        seen.push(browser);
      } catch (error) {
        if (!hasCode(error, "session_not_found")) throw error;
      }
    }
    return { browsers: seen.sort((a, b) => (a.startedAt < b.startedAt ? -1 : 1)) };
  });

  context.route("getBrowser", async (call) => {
    const { entry, access } = await browsers.find(call.caller, call.param("id"), "see");
    call.note(auditedSession(access.session));
    return entry.browser;
  });

  context.route("disconnectBrowser", async (call) => {
    const { entry, access } = await browsers.find(call.caller, call.param("id"), "see");
    call.note(auditedSession(access.session));
    if (![entry.browser.startedBy, access.session.owner].includes(call.caller.user)) {
      const message = "Only the user who started a browser, or its session's owner, may close it.";
      throw new PspError("forbidden", message, `Ask ${entry.browser.startedBy}.`);
    }
    await browsers.close(entry.browser.id);
  });
}

function withoutState({ id, name, tags, source, timestamps }: PSPSession): PSPSession {
  return { ...createSession(emptyState(), { name, tags, source }), id, timestamps };
}
