import { readFileSync, writeFileSync } from "node:fs";
import { inspect } from "node:util";
import { expect, test } from "vitest";
import { restore } from "../../src/index.js";
import { capture } from "../../src/operations/capture.js";
import { readSettings } from "../../src/system/settings.js";
import { startBrowser } from "../support/browser.js";
import { runCli } from "../support/cli.js";
import { useLightBrowsers } from "../support/light-browser.js";
import { startLoginSite } from "../support/logins/index.js";
import { codesOf, sessionOf } from "../support/sessions.js";
import { deadAddress } from "../support/targets.js";
import { tempDir } from "../support/temp.js";
import { API_KEY, failure, startGoLogin } from "./stand-ins.js";

useLightBrowsers();

const PROFILE = {
  name: "Shop",
  navigator: { userAgent: "Agent/1", resolution: "1440x900", language: "de-DE,de;q=0.9" },
  timezone: { timezone: "Europe/Berlin" },
  proxy: { username: "proxy", password: "proxy-password-must-stay-secret" },
};

const record = (fields: object) => ({
  ...{ name: "sid", value: "1", domain: "shop.localhost", path: "/", url: "http://shop.localhost/" },
  ...{ hostOnly: true, httpOnly: true, secure: false, session: true, sameSite: "lax" },
  ...{ expirationDate: 0, creationDate: 1767225600, ...fields },
});

type Service = Awaited<ReturnType<typeof startGoLogin>>;

const read = (service: Service, env = {}, options = {}) =>
  capture({ provider: "gologin", id: service.id }, options, {
    settings: readSettings({ ...service.env, ...env }),
  });

test("a profile's cookies log a browser in, and what the API cannot give is named", async () => {
  await using site = await startLoginSite();
  await using browser = await startBrowser();
  await site.logins.sso.logIn(browser.person, "ada");
  const jar = (await browser.person.cookies()).map(({ name, value, domain }) =>
    record({ name, value, domain }),
  );
  const encrypted = record({ name: "sealed", value: { type: "Buffer", data: [118, 49, 48] } });
  await using service = await startGoLogin([...jar, encrypted], PROFILE);
  using dir = tempDir();

  const target = ["--provider", "gologin", "--id", service.id];
  const result = await runCli(["capture", ...target, "--output", dir.file("out.json"), "--json"], {
    env: service.env,
  });
  expect(result.status, result.all).toBe(0);
  expect(codesOf(result.json().report.losses)).toEqual(["cookie_invalid", "not_captured"]);
  const text = readFileSync(dir.file("out.json"), "utf8");
  expect(text + result.all).not.toContain("must-stay-secret");
  expect(JSON.parse(text)).toMatchObject({
    source: { type: "gologin", serviceId: service.id },
    browserContext: {
      userAgent: "Agent/1",
      viewport: { width: 1440 },
      locale: "de-DE",
      timezoneId: "Europe/Berlin",
    },
  });

  await using fresh = await startBrowser();
  await restore(fresh.wsUrl, dir.file("out.json"), { strict: true });
  expect(await site.logins.sso.currentUser(fresh.person)).toBe("ada");
});

test("a passing 429 is waited out, a site can be chosen, and cookies survive a missing profile", async () => {
  await using service = await startGoLogin([record({}), record({ domain: "other.localhost" })], PROFILE);
  service.next(/cookies/, failure(429, "Slow down", { "retry-after": "0" }), 2);
  expect(await read(service, {}, { sites: ["shop.localhost"] })).toMatchObject({
    name: "Shop",
    cookies: [{ domain: "shop.localhost", expires: -1 }],
  });

  service.next(/info-for-run/, failure(404, "Not found"));
  const { cookies, report } = await read(service);
  expect(cookies).toHaveLength(2);
  expect(report.losses[0]).toMatchObject({ code: "not_captured", subject: "the browser context" });
});

test("with a site chosen, its own bad cookie is still named, and no other site's", async () => {
  const bad = ["shop", "other"].map((name) => record({ name, domain: `${name}.localhost`, value: {} }));
  await using service = await startGoLogin([record({}), ...bad], PROFILE);
  const { report } = await read(service, {}, { sites: ["shop.localhost"] });
  expect(report.losses).toMatchObject([{ subject: 'cookie "shop" (record 2)' }, { code: "not_captured" }]);
});

test.each([
  [{ GOLOGIN_API_TOKEN: "" }, undefined, "provider_unauthorized"],
  [{ GOLOGIN_API_TOKEN: "wrong-must-stay-secret" }, undefined, "provider_unauthorized"],
  [{}, failure(404, "Not found"), "provider_error"],
  [{}, failure(429, "Slow down", { "retry-after": "0" }), "provider_rate_limited"],
  [{}, failure(502, API_KEY, { "retry-after": "0" }), "provider_error"],
  [{}, { status: 302, headers: { location: "/sign-in" } }, "provider_error"],
  [{}, { body: '[{"value":"cut-must-stay-secret' }, "provider_error"],
])("a failure is named, and holds no secret: %j %j", async (env, answer, code) => {
  await using service = await startGoLogin([record({})], PROFILE);
  if (answer) service.next(/cookies/, answer, 3);
  const error = await read(service, env).catch((thrown) => thrown);
  expect(error.code).toBe(code);
  expect(inspect(error, { depth: 9 })).not.toContain("must-stay-secret");
});

test("an address where nothing answers is named", async () => {
  await using service = await startGoLogin([], PROFILE);
  const address = await deadAddress();
  await expect(read(service, { GOLOGIN_BASE_URL: address })).rejects.toMatchObject({
    code: "provider_error",
    message: expect.stringContaining(new URL(address).host),
  });
});

test("restoring into GoLogin, or naming another provider, is bad usage", async () => {
  await using service = await startGoLogin([], PROFILE);
  using dir = tempDir();
  writeFileSync(dir.file("in.json"), JSON.stringify(sessionOf({})));
  for (const [provider, advice] of [
    ["gologin", "--browser-url"],
    ["steel", "browserbase or gologin"],
  ]) {
    const args = ["restore", dir.file("in.json"), "--provider", provider, "--id", service.id];
    expect(await runCli(args, { env: service.env })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(advice),
    });
  }
  expect(service.calls).toEqual([]);
});
