import { isRecord } from "../base/json.js";

/**
 * A running browser's debugging address, with what it takes to connect there.
 * @example const target: EndpointTarget = { browserUrl: "wss://grid.example", headers: { team: "qa" } };
 */
export interface EndpointTarget {
  browserUrl: string;
  /** A browser context other than the default one. */
  contextId?: string;
  headers?: Record<string, string>;
}

/**
 * A profile of an installed browser.
 * @example await capture({ browser: "chrome", profile: "Default" }, { sites: ["example.com"] });
 */
export interface ProfileTarget {
  browser: string;
  /** A folder name, a display name or a path. By default, the profile last used. */
  profile?: string;
  /** In Firefox, a container's name or number. */
  container?: string;
}

/**
 * A context or profile that a service keeps.
 * @example await capture({ provider: "browserbase", id: "CONTEXT_ID" });
 */
export interface ProviderTarget {
  provider: string;
  id: string;
}

// A framework's objects are described by the members that the adapters recognise them by, so that
// PSP's types do not depend on any framework's.

type WithMethods<Name extends string> = Record<Name, (...args: never[]) => unknown>;

/** A page, context or browser of Playwright or Patchright. */
type PlaywrightTarget =
  | WithMethods<"context" | "mainFrame" | "route">
  | WithMethods<"storageState" | "addCookies" | "pages">
  | WithMethods<"contexts" | "newContext">;

/** A page, context or browser of Puppeteer. */
type PuppeteerTarget =
  | WithMethods<"browserContext" | "mainFrame">
  | WithMethods<"browser" | "targets" | "newPage">
  | WithMethods<"defaultBrowserContext">;

/** A driver of Selenium. */
type SeleniumTarget = WithMethods<"getCapabilities" | "getWindowHandle" | "getAllWindowHandles">;

/** A Stagehand 4 instance, or its browser, context or page. */
type StagehandTarget =
  | WithMethods<"act" | "observe" | "extract">
  | (WithMethods<"close" | "disconnect"> & { provider: string })
  | WithMethods<"activePage">
  | { pageId: string; rpcClient: unknown };

/**
 * What `capture` reads and `restore` writes to: a debugging address, a browser profile, a service's
 * profile, or an object of Playwright, Puppeteer, Selenium or Stagehand.
 * @example const targets: Target[] = ["http://127.0.0.1:9222", { browser: "firefox" }, page];
 */
export type Target =
  | string
  | URL
  | EndpointTarget
  | ProfileTarget
  | ProviderTarget
  | PlaywrightTarget
  | PuppeteerTarget
  | SeleniumTarget
  | StagehandTarget;

export function isProfile(target: Target): target is ProfileTarget {
  return hasText(target, "browser");
}

export function isProvider(target: Target): target is ProviderTarget {
  return hasText(target, "provider");
}

export function isEndpoint(target: Target): target is EndpointTarget {
  return hasText(target, "browserUrl");
}

/** Only a plain object counts: a framework's own may well have a field of the same name. */
function hasText(target: unknown, field: string): boolean {
  const plain = isRecord(target) && [Object.prototype, null].includes(Object.getPrototypeOf(target));
  return plain && typeof target[field] === "string";
}
