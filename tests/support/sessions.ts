import { createSession, type SessionDetails } from "../../src/session/create.js";
import type { PSPCookie } from "../../src/session/schema.js";
import { emptyArea, emptyState, type State, type StorageArea } from "../../src/session/state.js";

export const KEY = Buffer.alloc(32, 7).toString("base64");

export function cookie(fields: Partial<PSPCookie> = {}): PSPCookie {
  const flags = { httpOnly: false, secure: false, sameSite: "Lax" as const };
  return {
    name: "sid",
    value: "value",
    domain: "app.localhost",
    path: "/",
    expires: -1,
    ...flags,
    ...fields,
  };
}

export function area(origin: string, fields: Partial<StorageArea> = {}): StorageArea {
  return { ...emptyArea({ origin }), ...fields };
}

export const entries = (map: Record<string, string>) =>
  Object.entries(map).map(([key, value]) => ({ key, value }));

/** A database `db` with one store, `items`, whose keys are given with its values. */
export function database(origin: string, records: Record<string, unknown>, version = 1) {
  const list = Object.entries(records).map(([key, value]) => ({ key, value }));
  const store = { name: "items", keyPath: null, autoIncrement: false, indexes: [], records: list };
  return { origin, name: "db", version, objectStores: [store] };
}

export function sessionOf(state: Partial<State>, details: Partial<SessionDetails> = {}) {
  return createSession(
    { ...emptyState(), ...state },
    { name: "test", source: { type: "manual", captureMethod: "manual" }, ...details },
  );
}

export const codesOf = (items: { code: string }[]) => items.map(({ code }) => code);
