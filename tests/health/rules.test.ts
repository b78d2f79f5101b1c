import { expect, test } from "vitest";
import { probeSchema } from "../../src/contract/setup.js";
import { acceptCookies, cookieHeader } from "../../src/health/cookies.js";
import { detectHealth } from "../../src/health/detect.js";
import { judge } from "../../src/health/judge.js";
import { loadServices } from "../../src/health/services.js";
import { cookie } from "../store/support.js";
import { tempDir } from "../support/temp.js";

const SITE = "https://app.example.test";
const json = { rule: { type: "json", path: "user.id" } };
const text = { rule: { type: "text", marker: "Sign in", means: "loggedOut" } };
const statuses = { rule: { type: "status", loggedIn: [200], loggedOut: [404] } };

test.each([
  ["authenticated", {}, { status: 204 }],
  ["anonymous", {}, { status: 401 }],
  ["anonymous", {}, { status: 403 }],
  ["unknown", {}, { status: 403, headers: { "cf-mitigated": "challenge" } }],
  ["unknown", {}, { status: 404 }],
  ["unknown", {}, { status: 429 }],
  ["unknown", {}, { status: 503 }],
  ["anonymous", {}, { redirectedTo: `${SITE}/users/sign_in?next=/me` }],
  ["anonymous", {}, { status: 302, redirectedTo: "https://login.other.test/" }],
  ["unknown", {}, { status: 302, redirectedTo: "https://other.test/" }],
  ["unknown", {}, { redirectedTo: `${SITE}/` }],
  ["authenticated", {}, { redirectedTo: `${SITE}/authors/ada` }],
  [
    "anonymous",
    { rule: { type: "redirect", loggedOut: `${SITE}/hello` } },
    { redirectedTo: `${SITE}/hello?x=1` },
  ],
  ["anonymous", statuses, { status: 404 }],
  ["unknown", statuses, { status: 202 }],
  ["authenticated", json, { body: '{"user":{"id":7}}' }],
  ["anonymous", json, { body: '{"user":null}' }],
  ["unknown", json, { body: "<html>" }],
  ["anonymous", text, { body: "Sign in" }],
  ["authenticated", text, { body: "Hello" }],
  ["unknown", text, { body: "Hel", truncated: true }],
  ["unknown", { identity: "json:name" }, { body: "{}" }],
])("%s: probe %j, answer %j", (status, probe, answer) => {
  const parsed = probeSchema.parse({ url: `${SITE}/me`, ...probe });
  expect(judge(parsed, { status: 200, headers: {}, ...answer }).status).toBe(status);
});

test("selectors read text, headers and what a browser found", () => {
  const answer = {
    status: 200,
    headers: { "x-scopes": "repo, gist" },
    body: "Hi <b>ada</b>",
    selected: { "css:#me": ["bo"] },
  };
  const verdict = (more: object) => judge(probeSchema.parse({ url: SITE, ...more }), answer);
  expect(verdict({ identity: "text:<b>*<", scopes: "header:X-Scopes" })).toMatchObject({
    identity: "ada",
    scopes: ["repo", "gist"],
  });
  expect(verdict({ kind: "browser", identity: "css:#me" }).identity).toBe("bo");
  expect(() => verdict({ identity: "css:#me" })).toThrow("needs a browser probe");
});

test("only the cookies that a browser would send are sent", () => {
  const domain = "app.example.test";
  const jar = [
    cookie("host", "1", { domain }),
    cookie("parent", "1", { domain: ".example.test" }),
    cookie("deep", "1", { domain, path: "/api" }),
    cookie("secure", "1", { domain, secure: true }),
    cookie("own-partition", "1", { domain, secure: true, partitionKey: "https://example.test" }),
    cookie("other-partition", "1", { domain, secure: true, partitionKey: "https://other.test" }),
    cookie("parent-only", "1", { domain: "example.test" }),
    cookie("suffix", "1", { domain: ".test" }),
    cookie("other-path", "1", { domain, path: "/ap" }),
    cookie("expired", "1", { domain, expires: 1 }),
    cookie("broken", "1\r\nX: y", { domain }),
    cookie("local", "1", { secure: true }),
  ];
  expect(cookieHeader(jar, new URL(`${SITE}/api/me`))).toBe(
    "deep=1; host=1; parent=1; secure=1; own-partition=1",
  );
  expect(cookieHeader(jar, new URL(`http://${domain}/`))).toBe("host=1; parent=1");
  expect(cookieHeader(jar, new URL("http://app.localhost/"))).toBe("local=1");
});

test("Set-Cookie replaces, deletes and is refused as in a browser", () => {
  const domain = "app.example.test";
  const jar = [
    cookie("sid", "old", { domain, priority: "High", sourcePort: 443 }),
    cookie("gone", "1", { domain }),
  ];
  const lines = [
    "sid=new; Path=/; HttpOnly; Secure; SameSite=Strict; Max-Age=100",
    "gone=; Path=/; Max-Age=0",
    "wide=1; Domain=example.test",
    "chips=1; Secure; Path=/; Partitioned",
    "foreign=1; Domain=other.test",
    "suffix=1; Domain=test",
    "__Host-bad=1; Secure; Path=/; Domain=example.test",
  ];
  const expires = expect.closeTo(Date.now() / 1000 + 100, -1);
  expect(acceptCookies(jar, lines, new URL(`${SITE}/api/me`))).toMatchObject([
    { ...jar[0], value: "new", secure: true, sameSite: "Strict", expires },
    { name: "wide", domain: ".example.test", path: "/api", expires: -1, sameSiteUnspecified: true },
    { name: "chips", partitionKey: "https://example.test" },
  ]);
});

test("every built-in service is unverified, and its cookie alone proves nothing", async () => {
  using dir = tempDir();
  const services = await loadServices(dir.path);
  expect(services.map(({ id }) => id)).toContain("chatgpt");
  expect(services.length).toBeGreaterThanOrEqual(15);
  for (const { id, domains, cookies, verified } of services) {
    const jar = [cookie(cookies[0].replace("*", ".0"), "x", { domain: `.${domains[0]}` })];
    expect(verified).toBe(false);
    expect(detectHealth({ cookies: jar, setup: { probes: [] }, services })).toMatchObject({
      status: "unknown",
      services: [{ service: id, status: "unknown", evidence: { kind: "cookie" } }],
    });
  }
});
