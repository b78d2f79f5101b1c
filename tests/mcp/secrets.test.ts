import fc from "fast-check";
import { expect, test } from "vitest";
import { allowedTools } from "../../src/mcp/browser/allowed.js";
import { withoutSecrets } from "../../src/mcp/browser/result.js";
import { secretsOfSession } from "../../src/session/secrets.js";
import { Scrubber } from "../../src/session/secrets-scrub.js";
import { area, cookie, entries, sessionOf } from "../support/sessions.js";

const TOKEN = "k7Qp2Zx9Lm4Vb8Nc1Rt5";

function scrubberOf(name: string, value: string) {
  return [
    { cookies: [cookie({ name, value })] },
    { areas: [area("https://app.localhost", { localStorage: entries({ [name]: value }) })] },
  ].map((state) => {
    const scrubber = new Scrubber();
    scrubber.add(secretsOfSession(sessionOf(state)));
    return scrubber;
  });
}

test.each([
  ["x", TOKEN, TOKEN],
  ["sid", "abc12345", "abc12345"],
  ["sid", "qwhzkfmvbx", "qwhzkfmvbx"],
  ["session", "12345678901", "12345678901"],
  ["x", "a-marker-made-of-words", "a-marker-made-of-words"],
  ["x", "MARKER_IN_CAPITALS", "MARKER_IN_CAPITALS"],
  ["x", "0b9e7c1a-52d4-4f6e-9a31-7c2d8e5f4b60", "0b9e7c1a-52d4-4f6e-9a31-7c2d8e5f4b60"],
  ["x", `Bearer ${TOKEN}`, TOKEN],
  ["connect.sid", `s%3A${TOKEN}.c2lnbmF0dXJl`, TOKEN],
  ["x", `user=ada&auth=${TOKEN}`, TOKEN],
  ["x", `https://app.localhost/back#access_token=${TOKEN}`, TOKEN],
  ["x", JSON.stringify({ root: JSON.stringify({ list: [{ t: TOKEN }] }) }), TOKEN],
  ["x", JSON.stringify({ session: { id: TOKEN } }), TOKEN],
  ["x", encodeURIComponent(JSON.stringify({ token: "two-words" })), "two-words"],
  [
    "x",
    `base64-${Buffer.from(JSON.stringify({ refresh_token: "v4kq2m7x" })).toString("base64url")}`,
    "v4kq2m7x",
  ],
])("%s=%s is a secret", (name, value, shown) => {
  for (const scrubber of scrubberOf(name, value)) expect(scrubber.text(`<${shown}>`)).toBe("<[secret]>");
});

test.each([
  ["seen", "1"],
  ["locale", "en-US"],
  ["auth_state", "authenticated"],
  ["auth", "authenticated"],
  ["view", "dashboard"],
  ["menu", JSON.stringify({ key: "dashboard" }), "dashboard"],
  ["tz", "America/Los_Angeles"],
  ["who", "Ada%20Lovelace", "Ada Lovelace"],
  ["dotcom_user", "ada-lovelace-1815"],
  ["auth_user", "ada.lovelace"],
  ["session_email", "ada.lovelace@example.com"],
  ["at", "2026-01-02T03:04:05.000Z"],
  ["at", "1767323045000"],
  ["back", "https://app.localhost/projects/2026-roadmap"],
  [
    "auth",
    JSON.stringify({ name: "Ada Lovelace", author: "charles-babbage" }),
    "Ada Lovelace charles-babbage",
  ],
  [
    "recent",
    JSON.stringify([{ id: TOKEN, path: "getting-started-guide" }]),
    `/getting-started-guide/${TOKEN}`,
  ],
])("%s=%s is ordinary text", (name, value, shown = value) => {
  for (const scrubber of scrubberOf(name, value)) expect(scrubber.text(shown)).toBe(shown);
});

test("a secret is found however it is encoded, wherever it starts, and when it is cut short", () => {
  const encodings = [
    encodeURIComponent,
    (text: string) => encodeURIComponent(encodeURIComponent(text)),
    (text: string) => JSON.stringify(text),
    ...(["base64", "base64url", "hex"] as const).map(
      (name) => (text: string) => Buffer.from(text).toString(name),
    ),
  ];
  fc.assert(
    fc.property(fc.string({ minLength: 12 }), fc.string(), fc.string(), (secret, before, after) => {
      const scrubber = new Scrubber();
      scrubber.add([secret]);
      for (const encode of encodings)
        expect(scrubber.text(encode(before + secret + after))).toContain("[secret]");
      expect(scrubber.text(`é${secret}é`)).toBe("é[secret]é");
    }),
  );
  const scrubber = new Scrubber();
  scrubber.add([TOKEN + TOKEN]);
  expect(scrubber.text(`${TOKEN}k7...`)).toBe("[secret]...");
});

test("a password is hidden in its box, and every box is when the page could not be read", () => {
  const page =
    '- heading "Change password" [ref=e1]\n- textbox "New: [x]" [ref=e2]: password\n- textbox "City" [ref=e3]: Paris';
  expect(withoutSecrets(page, { passwords: ["password"], storageRead: true }, new Scrubber())).toBe(
    page.replace("]: password", "]: [secret]"),
  );
  expect(withoutSecrets(`${page}\n- text: ${TOKEN}`, { storageRead: false }, new Scrubber())).not.toMatch(
    /: password|Paris|k7Q/,
  );
});

test("a tool or an argument that Playwright adds is not offered", () => {
  const inputSchema = { type: "object" as const, properties: { url: {}, script: {} } };
  expect(
    allowedTools([
      { name: "browser_new", inputSchema },
      { name: "browser_navigate", inputSchema },
    ]),
  ).toEqual([{ name: "browser_navigate", inputSchema: { type: "object", properties: { url: {} } } }]);
});
