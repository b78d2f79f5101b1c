import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { checkNamed } from "../../src/checkout/check.js";
import { saveNamed } from "../../src/named/save.js";
import { resolveSession } from "../../src/operations/resolve-session.js";
import { emptyArea } from "../../src/session/state.js";
import { cookie, draftOf, sessionWith } from "../store/support.js";
import { cliHome, loggedIn, MARKER } from "./site.js";

test("a session moves between stores with different keys, and its probe waits for consent", async () => {
  await using t = await loggedIn();
  using other = cliHome({ PSP_ENCRYPTION_KEY: randomBytes(32).toString("base64") });
  const setup = {
    loginScript: "/home/ada/login.js",
    profilePath: "/home/ada/profile",
    loginUrl: t.site.url("/login"),
  };
  const { record } = await saveNamed("work", t.site.session(), { setup }, t.host);
  const { stdout: input } = await t.psp(["export", "work"]);
  expect(input).not.toMatch(/\/home\/ada|trusted/);

  const imported = await other.psp(["import", "-", "--name", "moved"], { input });
  expect([imported.status, imported.stdout]).toEqual([
    0,
    expect.stringContaining(`GET ${t.site.url("/me")}`),
  ]);
  expect(await other.store.get("moved")).toMatchObject({
    record: { digest: record.digest },
    setup: { loginUrl: setup.loginUrl },
  });
  expect((await checkNamed("moved", {}, other.host)).manifest.status).toBe("unknown");
  expect(t.site.requests).toEqual([]);
  expect(
    (await other.psp(["check", "moved", "--trust-probes", "--require", "app.localhost:ada"])).status,
  ).toBe(0);
  expect((await other.psp(["import", "-", "--name", "moved"], { input })).status).toBe(4);
  await other.psp(["import", "-", "--name", "trusted", "--trust-probes"], { input });
  expect((await checkNamed("trusted", {}, other.host)).manifest.status).toBe("authenticated");
});

test("a file cannot grant itself consent, a script or a profile", async () => {
  using home = cliHome();
  const session = sessionWith([cookie("sid", "x")]);
  const url = "http://app.localhost/";
  const paths = { loginScript: "/x.js", profilePath: "/x" };
  const importing = (login: object) => {
    const file = { ...session, pspStored: { setup: paths }, extensions: { ...session.extensions, login } };
    return home.psp(["import", "-"], { input: JSON.stringify(file) });
  };
  expect((await importing({ probes: [{ url: "ftp://app.localhost/" }] })).status).toBe(2);
  await importing({ probes: [{ url, trusted: true }], ...paths });
  expect((await home.store.get("test")).setup).toEqual({
    probes: [{ url, kind: "http", method: "GET", trusted: false }],
  });
});

test("tag, clone, rollback, history, prune and remove", async () => {
  using home = cliHome();
  const json = async (...args: string[]) => (await home.psp([...args, "--json"])).json();
  for (const mark of ["one", "two"]) await home.store.save("work", draftOf(mark));
  await home.store.save("old", draftOf("x"), { ttl: "1ms" });
  await json("tag", "work", "ci");
  expect(await json("rollback", "work")).toMatchObject({ restored: 1, revision: 3, generation: 3 });
  await json("clone", "work", "copy");
  expect((await home.store.get("copy")).session.cookies[0].value).toBe("one");
  expect((await json("list", "--tag", "ci")).sessions).toMatchObject([{ name: "copy" }, { name: "work" }]);
  expect((await home.psp(["history", "work"])).stdout).toMatch(/rollback to 1[\s\S]*clone to copy/);
  expect((await json("export", "old")).error.code).toBe("session_expired");
  expect((await json("prune", "--dry-run")).removed).toEqual(["old"]);
  expect((await json("prune")).removed).toEqual(["old"]);
  await json("remove", "copy");
  expect((await home.store.list()).sessions).toMatchObject([{ record: { name: "work" } }]);
});

test("SESSION is a file, a name or an id", async () => {
  using home = cliHome({ PSP_PASSPHRASE: "correct horse" });
  const { record } = await home.store.save("work", draftOf("one"));
  await home.psp(["export", "work", "--output", home.file("work.psp.enc")]);
  for (const reference of ["work", record.id, home.file("work.psp.enc")])
    expect((await resolveSession(reference, {}, home.host)).session.cookies[0].value).toBe("one");
  await expect(resolveSession("Wrk", {}, home.host)).rejects.toMatchObject({
    message: 'There is no file or stored session "Wrk".',
    fix: expect.stringContaining('Did you mean "work"?'),
  });
});

test("no secret reaches a clear file or any output", async () => {
  await using t = await loggedIn({ rotating: true });
  const area = { ...emptyArea({ origin: t.site.url("") }), localStorage: [{ key: "token", value: MARKER }] };
  const setup = { loginUrl: t.site.url(`/login?key=${MARKER}`) };
  await saveNamed("work", sessionWith(t.site.session().cookies, { areas: [area] }), { setup }, t.host);
  let output = "";
  async function run(status: number, ...args: string[]) {
    const result = await t.psp([...args, "--debug"]);
    expect(result.status, result.all).toBe(status);
    output += result.all;
  }
  await run(
    0,
    "check",
    "work",
    "--probe",
    t.site.url(`/${MARKER}?key=${MARKER}`),
    "--identity",
    "json:token",
    "--json",
  );
  await run(2, "check", "work", "--probe", `http://ada:${MARKER}@app.localhost/`);
  t.site.state.alive = false;
  await run(3, "check", "work", "--fresh");
  const proxy = { url: `http://ada:${MARKER}@127.0.0.1:${t.site.port}`, trusted: true };
  await saveNamed("work", t.site.session(), { setup: { proxy } }, t.host);
  await t.site.close();
  await run(1, "check", "work");
  for (const args of [["list"], ["manifest", "work"], ["history", "work"]]) await run(0, ...args, "--json");
  expect(output).not.toContain(MARKER);
  const paths = readdirSync(t.path, { recursive: true }).map((name) => t.file(String(name)));
  const files = paths.filter((path) => statSync(path).isFile());
  expect(files.length).toBeGreaterThan(5);
  for (const path of files) expect(readFileSync(path, "utf8"), path).not.toContain(MARKER);
});
