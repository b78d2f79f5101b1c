import type { ForeignSession } from "../../driver/cdp/borrow.js";
import type { ContextSettings } from "../../driver/driver.js";
import type { PlaywrightOptions } from "../../formats/playwright/options.js";
import type { PlaywrightCredential } from "../../formats/playwright-state.js";
import { type Emitter, hasMethods } from "../shared/shape.js";

// As much of Playwright and Patchright as PSP uses. The optional members are internals, or are
// missing from older releases, and PSP works without each of them.

export interface Browser {
  browserType(): { name(): string };
  contexts(): Context[];
  isConnected(): boolean;
  newBrowserCDPSession(): Promise<ForeignSession>;
}

export interface Context extends Emitter {
  browser(): Browser | null;
  pages(): Page[];
  newPage(): Promise<Page>;
  newCDPSession(page: Page): Promise<ForeignSession>;
  cookies(): Promise<unknown[]>;
  addCookies(cookies: object[]): Promise<void>;
  grantPermissions(names: string[], options: { origin: string }): Promise<void>;
  setGeolocation(place: NonNullable<ContextSettings["geolocation"]>): Promise<void>;
  isClosed?(): boolean;
  credentials?: {
    get(): Promise<PlaywrightCredential[]>;
    create(rpId: string, credential: Omit<PlaywrightCredential, "rpId">): Promise<unknown>;
    install(): Promise<void>;
  };
  /** What the context was made with. */
  _options?: PlaywrightOptions & { serviceWorkers?: string; permissions?: string[] };
  _connection?: { toImpl?(context: Context): unknown };
}

export interface Page {
  context(): Context;
  isClosed(): boolean;
  url(): string;
  mainFrame(): PageFrame;
  goto(url: string, options?: { waitUntil: string; timeout: number }): Promise<unknown>;
  reload(options: { waitUntil: string; timeout: number }): Promise<unknown>;
  route(matches: (url: URL) => boolean, handler: (route: Route) => unknown): Promise<unknown>;
  unroute(matches: (url: URL) => boolean): Promise<void>;
  close(): Promise<void>;
}

export interface Route {
  fulfill(response: { contentType: string; body: string }): Promise<void>;
}

export interface PageFrame {
  url(): string;
  childFrames(): PageFrame[];
  evaluateHandle(expression: string): Promise<Handle>;
}

export interface Handle {
  evaluate<Argument, Result>(
    run: (value: never, argument: Argument) => Result,
    argument: Argument,
  ): Promise<Awaited<Result>>;
  dispose(): Promise<void>;
}

/** Playwright's server-side object for the context, which keeps the list of origins that `storageState()` visits. */
export interface ServerContext {
  _browserContextId?: string;
  _origins: Set<string>;
  _browser?: { options?: { browserProcess?: { process?: { spawnargs?: string[] } } } };
}

/** Undefined when the server runs in another process, as after `browserType.connect()`. */
export function serverSide(context: Context): ServerContext | undefined {
  try {
    const server = context._connection?.toImpl?.(context) as Partial<ServerContext> | undefined;
    return server?._origins instanceof Set ? (server as ServerContext) : undefined;
  } catch {
    return undefined;
  }
}

export const isContext = (target: unknown): target is Context =>
  hasMethods(target, "storageState", "addCookies", "pages");
export const isPage = (target: unknown): target is Page =>
  hasMethods(target, "context", "mainFrame", "route");
export const isBrowser = (target: unknown): target is Browser => hasMethods(target, "contexts", "newContext");
