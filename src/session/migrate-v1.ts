import { PspError } from "../base/errors.js";
import { defined, isRecord } from "../base/json.js";
import type { Report } from "../base/report.js";
import { createSession } from "./create.js";
import { addLoss, addNotice, fieldsOf, listOf, looseDate, textOf } from "./loose.js";
import { readCookies } from "./loose-cookie.js";
import { addDatabases } from "./loose-database.js";
import { StateBuilder } from "./loose-storage.js";
import { omitPasswords } from "./passwords.js";
import type { PSPBrowserContext, PSPSession } from "./schema.js";

// Version 1 had two shapes: `{ metadata, state }` (or the state alone), and a flat profile.

type Document = Record<string, unknown>;

const NOT_STATE = ["history", "dom", "network", "recording", "extensions"];

function stateIn(document: Document): Document | undefined {
  const state = isRecord(document.state) ? document.state : document;
  const marked = state.version !== undefined || state.origin !== undefined || isRecord(document.metadata);
  return marked && isRecord(state.storage) ? state : undefined;
}

export function isVersion1(document: unknown): document is Document {
  if (!isRecord(document) || /^[2-9]/.test(textOf(document.protocolVersion) ?? "")) return false;
  if (stateIn(document)) return true;
  const { id, cookies, origins, navigator, localStorage, createdAt } = document;
  // A GoLogin profile has an id and dates too, and is told by its navigator.
  const profile = typeof id === "string" && Array.isArray(cookies) && (origins ?? navigator) === undefined;
  return profile && (Array.isArray(localStorage) || (localStorage === undefined && createdAt !== undefined));
}

export function fromVersion1(document: Document, report: Report): PSPSession {
  const state = stateIn(document);
  const about = fieldsOf(state ? document.metadata : document);
  const storage = fieldsOf(state ? state.storage : document);
  if (!Array.isArray(storage("cookies") ?? [])) {
    const fix = "Use another copy of the file, or capture the session again.";
    throw new PspError("invalid_session", "The cookies of this version 1 session are not a list.", fix);
  }
  const builder = new StateBuilder(report);
  builder.state.cookies = readCookies(storage("cookies"), report);
  builder.addStorage("localStorage", storage("localstorage"), state?.origin);
  builder.addStorage("sessionStorage", storage("sessionstorage"), state?.origin);
  addDatabases(builder, state?.origin, storage("indexeddb"));
  const extras = [
    ...NOT_STATE.map((name) => [name, state?.[name]]),
    ["cacheStorage", storage("cachestorage")],
  ];
  for (const [name, value] of extras) {
    if (Object.keys(value ?? {}).length === 0) continue;
    addLoss(report, "target_cannot_hold", `the version 1 field ${name}`, "Version 2 has no such field.");
  }

  const tool = textOf(about("createdwith"));
  const type = tool === "playwright" || tool === "puppeteer" ? tool : "manual";
  const tags = listOf(about("tags")).filter((tag) => typeof tag === "string");
  const captured = looseDate(state?.timestamp) ?? looseDate(about("updatedat", "createdat")) ?? new Date();
  const session = createSession(
    omitPasswords(builder.state, report.losses),
    {
      name: textOf(about("name")) ?? "Migrated session",
      description: textOf(about("description")),
      tags: tags.length > 0 ? tags : undefined,
      source: { type, captureMethod: "manual" },
      exactSource: type === "manual" ? tool : undefined,
      context: { userAgent: textOf(about("useragent")), viewport: readViewport(about("viewport")) },
    },
    captured,
  );
  const time = (name: string): string | undefined => looseDate(about(name))?.toISOString();
  addNotice(report, "migrated", "The session was migrated from version 1 of the protocol.");
  return {
    ...session,
    id: textOf(about("id")) ?? session.id,
    timestamps: {
      ...session.timestamps,
      ...defined({ created: time("createdat"), updated: time("updatedat"), expires: time("expireat") }),
    } as PSPSession["timestamps"],
  };
}

function readViewport(given: unknown): PSPBrowserContext["viewport"] | undefined {
  if (!isRecord(given)) return undefined;
  const { width, height, deviceScaleFactor: scale } = given;
  if (typeof width !== "number" || typeof height !== "number") return undefined;
  return defined({ width, height, deviceScaleFactor: typeof scale === "number" ? scale : undefined });
}
