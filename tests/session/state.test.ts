import { describe, expect, test } from "vitest";
import { knownContext } from "../../src/session/create.js";
import { expiryAfter, parseDuration } from "../../src/session/expiry.js";
import { limitState, siteScope } from "../../src/session/scope.js";
import { emptyState, stateOf, withState } from "../../src/session/state.js";
import { area, cookie, entries, sessionOf } from "../support/sessions.js";

describe("a site's scope", () => {
  const kept = (site: string, domains: string[]) =>
    domains.filter((domain) => siteScope([site]).hasCookie(cookie({ domain })));
  const domains = [
    "example.com",
    ".example.com",
    "app.example.com",
    "x.app.example.com",
    "mail.example.com",
    "notexample.com",
  ];

  test("holds its subdomains, and the cookies that a parent domain sends it", () => {
    expect(kept("example.com", domains)).toEqual(domains.slice(0, 5));
    expect(kept("https://APP.example.com:8443/path", domains)).toEqual([
      ".example.com",
      "app.example.com",
      "x.app.example.com",
    ]);
  });

  test("holds the partitions under it, and not its own partitions under other sites", () => {
    const localStorage = entries({ a: "b" });
    const under = area("https://widget.test", { topLevelSite: "https://example.com", localStorage });
    const elsewhere = area("https://example.com", { topLevelSite: "https://other.test", localStorage });
    const cookies = [
      cookie({ domain: "widget.test", partitionKey: "https://example.com" }),
      cookie({ domain: "example.com", partitionKey: "https://other.test" }),
    ];
    const tabs = [{ url: "https://other.test/", sessionStorage: [] }];
    const state = limitState(
      { ...emptyState(), cookies, tabs, areas: [under, elsewhere] },
      siteScope(["example.com"]),
    );
    expect(state).toEqual({ ...emptyState(), cookies: [cookies[0]], areas: [under] });
  });

  test("refuses what is not a host", () => {
    expect(() => siteScope(["not a site"])).toThrow(/not a site/);
  });
});

describe("the document", () => {
  test("keeps unknown fields when its state is replaced", () => {
    const session: any = sessionOf({
      areas: [area("https://a.test", { localStorage: entries({ a: "b" }) })],
    });
    session.vendor = 1;
    session.origins[0].vendor = 2;
    session.extensions.vendor = 3;
    expect(withState(session, stateOf(session))).toEqual(session);
  });

  test("gives the spec's own sessionStorage a tab", () => {
    const stored = entries({ a: "b" });
    const session = {
      ...sessionOf({}),
      origins: [{ origin: "https://a.test", localStorage: [], sessionStorage: stored }],
    };
    expect(stateOf(session).tabs).toEqual([
      { url: "https://a.test", sessionStorage: [{ origin: "https://a.test", entries: stored }] },
    ]);
  });

  test("never offers a placeholder as a real setting", () => {
    const session = sessionOf({}, { context: { locale: "de-DE" } });
    expect(session.browserContext.userAgent).toBeTypeOf("string");
    expect(knownContext(session)).toEqual({ locale: "de-DE" });
  });

  test("takes a time to live in any usual unit", () => {
    expect(["90s", "1h30m", "1.5d", "2 w"].map(parseDuration)).toEqual([
      90e3, 5400e3, 129_600e3, 1_209_600e3,
    ]);
    expect(expiryAfter("7d", new Date("2026-01-01T00:00:00Z"))).toBe("2026-01-08T00:00:00.000Z");
    expect(expiryAfter("never")).toBeUndefined();
    for (const bad of ["7", "d", "-1d", "7days!", "0s", "99999999y"])
      expect(() => expiryAfter(bad)).toThrow(/time/);
  });
});
