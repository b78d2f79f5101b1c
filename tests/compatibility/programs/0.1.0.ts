// What the manual of 0.1.0 shows of the library. It is compiled and never run.
// A change that breaks it needs an upgrade step in CHANGELOG.md.
import * as psp from "../../../src/index.js";

const signal = new AbortController().signal;
const onNotice = (message: string): string => message;
const onProgress = ({ step, done, total }: psp.Progress): unknown => [step, done, total];
const tags = ["team"];
const sites = ["example.com"];
const probe = { url: "https://example.com/me", identity: "json:user" };

// Spread objects escape the check for unknown fields, so every option is written out.

export async function transfer(): Promise<unknown[]> {
  const targets: psp.Target[] = [
    "http://127.0.0.1:9222",
    { browserUrl: "", contextId: "", headers: {} } satisfies psp.EndpointTarget,
    { browser: "firefox", profile: "", container: "" } satisfies psp.ProfileTarget,
    { provider: "browserbase", id: "" } satisfies psp.ProviderTarget,
  ];
  const [target = ""] = targets;
  const session = await psp.capture(target, { signal, onProgress, name: "", description: "", tags, sites });
  await psp.capture(target, { origins: [""], ttl: "7d", maxFilesMb: 1, passkeys: true, strict: true });

  await psp.restore(target, session, { signal, onProgress, onNotice, sites, tabs: "all", offline: true });
  await psp.restore(target, "work", { check: false, context: false, allowExpired: true, strict: true });
  await psp.restore(target, {}, { from: "", url: "", ignoreChecksum: true });
  const restored = await psp.restore(target, "", { key: "", passphrase: "", keepAttached: true });
  await restored.detach();

  await psp.writeSession("", session, { encrypt: true, key: new Uint8Array(32), fields: ["cookies"] });
  await psp.writeSession("", psp.validateSession({}), { passphrase: "", derivation: "scrypt" });
  await psp.readSession("", { from: "", url: "", ignoreChecksum: true });
  const { report } = await psp.readSession("", { key: "", passphrase: "" });
  const profiles = await psp.listProfiles({ browser: "chrome" });
  return [
    report.moved.cookies satisfies number,
    report.losses.map(({ code, subject, reason, fix }) => [code, subject, reason, fix]),
    report.notices.map(({ code, message }) => [code, message]),
    profiles.map(({ browser, name }) => [browser, name]),
    psp
      .diffSessions(session, session)
      .map(({ change, kind, subject, fields }) => [change, kind, subject, fields]),
  ];
}

export async function store(session: psp.PSPSession): Promise<unknown[]> {
  const { sessions } = psp;
  const { record, health, holder } = await sessions.save("", session, {
    tags,
    ttl: "",
    replace: true,
    force: true,
  });
  await sessions.import("", { tags, ttl: "", replace: true, force: true, passphrase: "" });
  await sessions.export("", "", { encrypt: true, allowExpired: true });
  await sessions.clone("", "", { tags, ttl: "", replace: true, allowExpired: true });
  await sessions.tag("", { add: tags, remove: tags });
  await sessions.rollback("", 1);
  await sessions.remove("", { force: true });
  await sessions.prune();
  await sessions.check("", {
    signal,
    timeoutMs: 1,
    waitMs: 1,
    fresh: true,
    digest: "",
    require: ["github:ada"],
  });
  const checked = await sessions.check("", {
    probe,
    allowExpired: true,
  });
  return [
    [record.id, record.name, record.revision, record.generation, record.digest, record.expires],
    [health.status, health.services[0]?.identity, holder?.purpose],
    [checked.manifest satisfies psp.Manifest, checked.cached, checked.problem?.code],
    (await sessions.list({ tags })).sessions satisfies psp.SessionInfo[],
    (await sessions.get("")) satisfies psp.PSPSession,
  ];
}

export async function use(): Promise<unknown[]> {
  const until = async (open: { url: string; cdpUrl: string; signal: AbortSignal }): Promise<void> =>
    void open;
  await psp.login("", "", { signal, onProgress, headed: true, timeoutMs: 1, until, script: "", proxy: "" });
  const { record, learned } = await psp.login("", "", {
    probe,
    tags,
    ttl: "",
    force: true,
  });

  const work = (login: psp.SessionAccess): unknown[] => [
    [login.name, login.cdpUrl, login.debuggerAddress, login.storageState],
    [login.manifest, login.report, login.signal],
  ];
  await psp.withSession({ tag: "pool" }, work, {
    signal,
    onNotice,
    require: [""],
    waitMs: 1,
    saveEveryMs: 1,
  });
  await psp.withSession("", work, { digest: "", allowExpired: true, headed: true });
  await psp.withSession("", work, { shared: true, readOnly: true, stateFile: true });
  const { name, status, revision } = await psp.refresh("", { url: "", waitMs: 1, require: [""], onNotice });

  await using browser = await psp.acquireBrowser({ name: "", profile: "", headed: true, signal, onNotice });
  const page = await (await browser.context()).newPage();
  const { by } = await browser.requestInteraction({
    message: "",
    until: () => true,
    page,
    timeoutMs: 1,
    signal,
  });
  browser.note("");
  await browser.release();
  return [record, learned, name, status, revision, browser.source, browser.cdpUrl, by];
}
