import * as z from "zod";

// These schemas only validate a document: callers keep their own object, never zod's copy. That is
// how unknown fields, key order and `__proto__` keys survive.

export const SCHEMA_URL = "https://psp.dev/schema/v2.json";
export const PROTOCOL_VERSION = "2.0.0";
export const EXTENSIONS_VERSION = 1;

const time = z.iso.datetime({ offset: true });
const keyPath = z.union([z.string(), z.array(z.string())]);
const headers = z.array(z.tuple([z.string(), z.string()]));
const encoded = z.unknown().describe('Plain JSON, or a value tagged with "$psp".');

const cookie = z.object({
  name: z.string(),
  value: z.string(),
  domain: z.string().describe("A leading dot means a domain cookie; none means host-only."),
  path: z.string(),
  expires: z.number().optional().describe("Unix seconds. -1 or absent means a session cookie."),
  httpOnly: z.boolean(),
  secure: z.boolean(),
  sameSite: z.enum(["Strict", "Lax", "None"]),
  sameSiteUnspecified: z.boolean().optional().describe('The site set no SameSite; "Lax" stands in.'),
  priority: z.enum(["Low", "Medium", "High"]).optional(),
  sameParty: z.boolean().optional(),
  sourceScheme: z.enum(["Secure", "NonSecure", "Unset"]).optional(),
  sourcePort: z.int().optional(),
  partitionKey: z.string().optional().describe("The top-level site of a partitioned cookie."),
  hasCrossSiteAncestor: z.boolean().optional(),
});

const entry = z.object({
  key: z.string(),
  value: z.string(),
  size: z.number().optional(),
  truncated: z.boolean().optional(),
});

const origin = z.object({
  origin: z.string(),
  localStorage: z.array(entry),
  sessionStorage: z.array(entry).optional(),
});

const index = z.object({ name: z.string(), keyPath, unique: z.boolean(), multiEntry: z.boolean() });
const record = z.object({ key: encoded, value: encoded });

const objectStore = z.object({
  name: z.string(),
  keyPath: keyPath.nullable(),
  autoIncrement: z.boolean(),
  indexes: z.array(index),
  records: z.array(record),
});

const database = z.object({
  origin: z.string(),
  name: z.string(),
  version: z.int().positive(),
  objectStores: z.array(objectStore),
});

const serviceWorker = z.object({
  origin: z.string(),
  scriptURL: z.string(),
  scope: z.string(),
  registrationId: z.string(),
  state: z.enum(["installing", "installed", "activating", "activated", "redundant"]),
  updateViaCache: z.enum(["imports", "all", "none"]).optional(),
});

const browserContext = z.object({
  userAgent: z.string(),
  viewport: z.object({
    width: z.number(),
    height: z.number(),
    deviceScaleFactor: z.number().optional(),
    isMobile: z.boolean().optional(),
    hasTouch: z.boolean().optional(),
    isLandscape: z.boolean().optional(),
  }),
  geolocation: z
    .object({ latitude: z.number(), longitude: z.number(), accuracy: z.number().optional() })
    .optional(),
  permissions: z.record(z.string(), z.record(z.string(), z.enum(["granted", "denied", "prompt"]))).optional(),
  timezoneId: z.string().optional(),
  locale: z.string().optional(),
  colorScheme: z.enum(["light", "dark", "no-preference"]).optional(),
});

const source = z.object({
  type: z.enum([
    "chrome",
    "firefox",
    "safari",
    "edge",
    "playwright",
    "puppeteer",
    "browserbase",
    "gologin",
    "manual",
  ]),
  profilePath: z.string().optional(),
  profileName: z.string().optional(),
  serviceId: z.string().optional(),
  captureMethod: z.enum(["cdp", "storage-state", "profile-copy", "api", "manual"]),
});

const timestamps = z.object({ created: time, updated: time, captured: time, expires: time.optional() });

export const SEALABLE_FIELDS = ["cookies", "origins", "indexedDB"] as const;
export const DERIVATIONS = ["argon2id", "pbkdf2", "scrypt"] as const;

export const encryptionSchema = z.object({
  algorithm: z.literal("aes-256-gcm"),
  keyDerivation: z.enum([...DERIVATIONS, "none"]).describe('"none" means a raw 32-byte key.'),
  iterations: z.int().positive().optional(),
  salt: z.base64(),
  iv: z.base64(),
  encryptedFields: z.array(z.enum(SEALABLE_FIELDS)),
});

const storageKey = z.object({
  origin: z.string(),
  topLevelSite: z.string().optional().describe("Present for storage partitioned under this site."),
});

const keyCounter = z.object({ database: z.string(), store: z.string(), next: z.number().positive() });

const cache = z.object({
  name: z.string(),
  entries: z.array(
    z.object({
      request: z.object({ url: z.string(), headers }),
      response: z.object({ status: z.int(), statusText: z.string(), headers, base64: z.string() }),
    }),
  ),
});

const file = z.object({
  path: z.string().describe("Names from the root, joined by slashes."),
  type: z.enum(["file", "directory"]),
  base64: z.string().optional(),
});

const tab = z.object({
  url: z.string(),
  sessionStorage: z.array(storageKey.extend({ entries: z.array(entry) })),
});

const passkey = z.object({
  credentialId: z.string().describe("Base64."),
  rpId: z.string(),
  privateKey: z.string().describe("PKCS #8, in base64."),
  userHandle: z.string().optional().describe("Base64."),
  signCount: z.int(),
  isResidentCredential: z.boolean(),
});

export const STORAGE_KINDS = ["localStorage", "indexedDB", "cacheStorage", "opfs", "serviceWorkers"] as const;

const coverage = z.object({
  cookies: z.boolean(),
  tabs: z.boolean(),
  sites: z.array(z.string()).optional().describe("Present when only these sites were read."),
  storage: z.array(storageKey.extend({ kinds: z.array(z.enum(STORAGE_KINDS)) })),
});

const extensions = z.object({
  version: z.literal(EXTENSIONS_VERSION),
  storage: z
    .array(
      storageKey.extend({
        localStorage: z.array(entry).optional(),
        indexedDB: z.array(database).optional(),
        serviceWorkers: z.array(serviceWorker).optional(),
        keyCounters: z.array(keyCounter).optional(),
        cacheStorage: z.array(cache).optional(),
        opfs: z.array(file).optional(),
      }),
    )
    .optional()
    .describe("For each origin or partition, the state that has no place in the top-level fields."),
  tabs: z.array(tab).optional(),
  passkeys: z.array(passkey).optional(),
  exactSource: z.string().optional().describe("The browser or tool, where source.type lacks it."),
  placeholders: z.array(z.enum(["userAgent", "viewport"])).optional(),
  coverage: coverage.optional().describe("What the capture really read."),
});

export const sessionSchema = z
  .object({
    $schema: z.string(),
    protocolVersion: z.string().regex(/^2\.\d+\.\d+$/),
    id: z.string().min(1).describe("A UUID."),
    name: z.string(),
    description: z.string().optional(),
    tags: z.array(z.string()).optional(),
    cookies: z.array(cookie),
    origins: z.array(origin),
    indexedDB: z.array(database).optional(),
    serviceWorkers: z.array(serviceWorker).optional(),
    browserContext,
    source,
    timestamps,
    encryption: encryptionSchema.optional(),
    checksum: z.string().optional(),
    extensions: extensions.optional(),
  })
  .meta({ title: "PSP session" });

/**
 * A login as a document: cookies, storage and browser settings. It is a credential, so never log it.
 * @example const session: PSPSession = await readSession("work.psp.json");
 */
export type PSPSession = z.infer<typeof sessionSchema>;
/**
 * A cookie. `expires` is in Unix seconds, and a leading dot in `domain` includes subdomains.
 * @example const cookie: PSPCookie | undefined = session.cookies.find(({ name }) => name === "sid");
 */
export type PSPCookie = z.infer<typeof cookie>;
/**
 * One origin's localStorage and sessionStorage.
 * @example
 * const origin: PSPOrigin = { origin: "https://example.com", localStorage: [{ key: "theme", value: "dark" }] };
 */
export type PSPOrigin = z.infer<typeof origin>;
/**
 * One entry of localStorage or sessionStorage.
 * @example const entry: PSPStorageEntry = { key: "theme", value: "dark" };
 */
export type PSPStorageEntry = z.infer<typeof entry>;
/**
 * One IndexedDB database of an origin.
 * @example
 * const database: PSPIndexedDB = { origin: "https://example.com", name: "app", version: 1, objectStores: [] };
 */
export type PSPIndexedDB = z.infer<typeof database>;
/**
 * An object store of an IndexedDB database, with its records.
 * @example
 * const stores: PSPObjectStore[] = session.indexedDB?.flatMap(({ objectStores }) => objectStores) ?? [];
 */
export type PSPObjectStore = z.infer<typeof objectStore>;
/**
 * An index of an IndexedDB object store.
 * @example const index: PSPIndex = { name: "byEmail", keyPath: "email", unique: true, multiEntry: false };
 */
export type PSPIndex = z.infer<typeof index>;
/**
 * An IndexedDB record. A value that JSON cannot hold is an object tagged with `$psp`.
 * @example const record: PSPRecord = { key: "settings", value: { theme: "dark" } };
 */
export type PSPRecord = z.infer<typeof record>;
/**
 * A service worker's registration. Its script is fetched from the site again on restore.
 * @example const workers: PSPServiceWorker[] = session.serviceWorkers ?? [];
 */
export type PSPServiceWorker = z.infer<typeof serviceWorker>;
/**
 * The browser's settings at capture: user agent, viewport, locale, time zone and the like.
 * @example const { userAgent, viewport }: PSPBrowserContext = session.browserContext;
 */
export type PSPBrowserContext = z.infer<typeof browserContext>;
/**
 * Which browser or tool a session came from, and how.
 * @example const source: PSPSource = { type: "playwright", captureMethod: "storage-state" };
 */
export type PSPSource = z.infer<typeof source>;
/**
 * When a session was created, updated and captured, and when it expires, as ISO 8601 text.
 * @example const { captured, expires }: PSPTimestamps = session.timestamps;
 */
export type PSPTimestamps = z.infer<typeof timestamps>;
/**
 * How an encrypted session file was encrypted. It holds no key.
 * @example const encryption: PSPEncryption = JSON.parse(await readFile("work.psp.enc", "utf8")).encryption;
 */
export type PSPEncryption = z.infer<typeof encryptionSchema>;
/**
 * State beyond the specification's fields: tabs, passkeys, caches, files and partitioned storage.
 * @example const tabs: PSPExtensions["tabs"] = session.extensions?.tabs;
 */
export type PSPExtensions = z.infer<typeof extensions>;
export type PSPKeyCounter = z.infer<typeof keyCounter>;
export type PSPCache = z.infer<typeof cache>;
export type PSPCacheEntry = PSPCache["entries"][number];
export type PSPFile = z.infer<typeof file>;
export type PSPTab = z.infer<typeof tab>;
export type PSPPasskey = z.infer<typeof passkey>;
export type PSPCoverage = z.infer<typeof coverage>;
export type StorageKey = z.infer<typeof storageKey>;
export type StorageKind = (typeof STORAGE_KINDS)[number];
