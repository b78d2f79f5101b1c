import { resolve } from "node:path";
import { openStore } from "../../src/app/open-store.js";
import { probeSchema } from "../../src/contract/setup.js";
import { saveNamed } from "../../src/named/save.js";
import type { State } from "../../src/session/state.js";
import { readSettings } from "../../src/system/settings.js";
import { type CliOptions, runCli, startCli, testEnv } from "../support/cli.js";
import { area, cookie, sessionOf } from "../support/sessions.js";
import { tempDir } from "../support/temp.js";
import { startTokenSite } from "./site.js";

/** A command that runs `body` with Playwright's `page` and `context` in the session's browser, and `site` its URL. */
export const inBrowser = (body: string) => [process.execPath, resolve("tests/use/jobs/browser.mjs"), body];

/** The same with Playwright's `api`, which is loaded from the state file and saved to it. */
export const inStateFile = (body: string) => [
  process.execPath,
  resolve("tests/use/jobs/state-file.mjs"),
  body,
];

/** A site, and a store of its own unless `moreEnv` names a server. */
export async function startWorld(
  options: Parameters<typeof startTokenSite>[0] = {},
  moreEnv: Record<string, string> = {},
) {
  const dir = tempDir();
  const site = await startTokenSite(options);
  const env = { PSP_HOME: dir.file("home"), SITE: site.url, ...moreEnv };
  const host = { settings: readSettings(testEnv(env)) };
  const psp = (args: string[], more: CliOptions = {}) =>
    runCli(args, { ...more, env: { ...env, ...more.env } });

  /** Signs `user` in, and stores that login with a probe. */
  async function store(
    name: string,
    user = name,
    {
      more = {} as Partial<State>,
      tags = [] as string[],
      probe = true,
      loginScript = undefined as string | undefined,
    } = {},
  ) {
    const { token, refresh } = site.signIn(user);
    const tokens = {
      name: "tokens",
      keyPath: null,
      autoIncrement: false,
      indexes: [],
      records: [{ key: "refresh", value: refresh }],
    };
    const session = sessionOf({
      cookies: [
        cookie({
          name: "token",
          value: token,
          domain: "127.0.0.1",
          httpOnly: true,
          sameSiteUnspecified: true,
        }),
        ...(more.cookies ?? []),
      ],
      areas: [
        area(site.url, {
          indexedDB: [{ origin: site.url, name: "auth", version: 1, objectStores: [tokens] }],
        }),
        ...(more.areas ?? []),
      ],
      tabs: more.tabs ?? [],
    });
    const probes = probe
      ? [{ ...probeSchema.parse({ url: `${site.url}/me`, identity: "json:user" }), trusted: true }]
      : [];
    const script = loginScript && { loginScript, loginUrl: `${site.url}/sign-in?user=${user}` };
    await saveNamed(name, session, { tags, force: true, setup: { probes, ...script } }, host);
  }

  return {
    site,
    dir,
    env,
    host,
    psp,
    store,
    start: (args: string[]) => startCli(args, { env }),
    stored: (name: string) => openStore(host).get(name),
    history: (name: string) => openStore(host).history(name),
    /** Whom the site takes the stored login for, asked afresh. */
    async whoIs(name: string) {
      const { manifest } = (await psp(["check", name, "--fresh", "--json"])).json();
      return manifest.status === "authenticated" ? manifest.services[0].identity : null;
    },
    [Symbol.dispose]() {
      site[Symbol.dispose]();
      dir[Symbol.dispose]();
    },
  };
}
