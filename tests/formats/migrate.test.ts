import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { migrate } from "../../src/session/migrate.js";
import { APP, cookie, FAR, failure, fixture, sessionOf } from "./support.js";

const v1 = () => JSON.parse(fixture("psp-v1.json"));

test("both version 1 shapes keep their identity, times and context", () => {
  const time = "2026-01-01T00:00:00.000Z";
  const timestamps = { created: time, updated: time, captured: time };
  expect(migrate(v1())).toMatchObject({
    id: v1().metadata.id,
    tags: ["example"],
    source: { type: "playwright" },
    timestamps,
  });
  const profile = migrate(JSON.parse(fixture("psp-v1-profile.json")));
  expect(profile).toMatchObject({ name: "Example login", timestamps });
  expect(profile.browserContext).toEqual({
    userAgent: "ExampleBrowser/1.0",
    viewport: { width: 800, height: 600 },
  });
  expect(profile.report.notices.map(({ code }) => code)).toEqual(["value_assumed", "migrated"]);
});

test("a bare state migrates with its databases, and what has no place is reported", () => {
  const { state } = v1();
  const store = {
    name: "s",
    keyPath: "id",
    autoIncrement: false,
    indexes: [],
    data: [{ key: 1, value: { id: 1 } }],
  };
  state.storage.indexedDB = { databases: [{ name: "db", version: 2, objectStores: [store] }] };
  state.storage.cookies[0].partitioned = true;
  state.storage.cookies[1].expires = FAR;
  state.history = { currentUrl: APP };
  const before = structuredClone(state);
  const session = migrate(state);
  expect(session.cookies.map(({ expires }) => expires)).toEqual([FAR, FAR, FAR]);
  expect(session.indexedDB).toMatchObject([
    { origin: APP, version: 2, objectStores: [{ records: store.data }] },
  ]);
  expect(session.report.losses.map(({ code }) => code)).toEqual(["cookie_invalid", "target_cannot_hold"]);
  expect(state).toEqual(before);
});

test("storage under an odd name does not cost the other origins theirs", () => {
  const { state } = v1();
  state.storage.localStorage.null = { a: "1" };
  const profile = JSON.parse(fixture("psp-v1-profile.json"));
  profile.localStorage.push({ domain: "", data: { a: "1" } });
  for (const session of [migrate(state), migrate(profile)]) {
    expect(session.origins).toEqual([{ origin: APP, localStorage: [{ key: "token", value: "fake-token" }] }]);
    expect(session.report.losses).toMatchObject([{ code: "origin_unsupported" }]);
  }
});

test("a version 2 session comes back equal", () => {
  const session = { ...migrate(v1()), unknownField: 1 };
  expect(migrate(session)).toEqual(session);
  expect(migrate(session).report).toMatchObject({ losses: [], notices: [] });
});

test("the first implementation's output is mended, once its own checksum holds", () => {
  const partitionKey = { topLevelSite: "https://example.org", hasCrossSiteAncestor: true };
  const cookies = [{ ...cookie(), partitionKey }, cookie({ name: "ms", expires: FAR * 1000 })];
  const origins = [{ origin: "legacy", localStorage: [{ key: "k", value: "v" }] }];
  const checksum = createHash("sha256").update(JSON.stringify({ cookies, origins })).digest("hex");
  const source = { type: "api", captureMethod: "legacy-v1" };
  const early = { ...sessionOf({}), extensions: undefined, cookies, origins, source, checksum };
  const session = migrate(early);
  expect(session).toMatchObject({ source: { type: "manual", captureMethod: "manual" }, origins: [] });
  expect(session.cookies).toMatchObject([{ partitionKey: "https://example.org" }, { expires: FAR }]);
  expect(session.report.losses).toMatchObject([{ code: "origin_unsupported" }]);
  expect(migrate(session)).toEqual(session);
  expect(failure(() => migrate({ ...early, origins: [] })).code).toBe("checksum_mismatch");
});

test("what is no session is refused", () => {
  for (const value of [null, {}, [], "text"])
    expect(failure(() => migrate(value)).code).toBe("invalid_session");
});
