import { isRecord } from "../base/json.js";
import { type Command, type Params, parseCommand, refuse } from "./stage.js";

export interface Policy {
  /** Where downloads go. Without it they are denied. */
  downloadPath?: string;
  /** Whether the gateway wrote this file, from bytes that a client sent. */
  isUpload(path: unknown): boolean;
}

// A list of what is allowed, so that a domain of a later Chromium starts out refused. Left out:
// Cast, DeviceAccess, Extensions, PWA, SystemInfo and Tethering, which reach the host or its devices.
const DOMAINS = new Set(
  `Accessibility Ads Animation Audits Autofill BackgroundService BluetoothEmulation Browser CSS CacheStorage
  Console CrashReportContext DOM DOMDebugger DOMSnapshot DOMStorage Debugger DeviceOrientation
  DigitalCredentials Emulation EventBreakpoints FedCm Fetch FileSystem FindInPage HeadlessExperimental
  HeapProfiler IO IndexedDB Input Inspector LayerTree Log Media Memory Network Overlay Page Performance
  PerformanceTimeline Preload Profiler Runtime Schema Security ServiceWorker SmartCardEmulation Storage
  Target Tracing WebAudio WebAuthn WebMCP`.split(/\s+/),
);

const REFUSED = new Set([
  // Each would be a way to the protocol that does not pass through here.
  "Target.exposeDevToolsProtocol",
  "Target.getDevToolsTarget",
  "Target.openDevTools",
  "Target.setRemoteLocations",
  "Browser.executeBrowserCommand",
  // Older browsers' form of Fetch, which `guardOwnPort` does not watch.
  "Network.setRequestInterception",
  // These tell of the host's paths.
  "Browser.getBrowserCommandLine",
  "DOM.getFileInfo",
  // V8 runs a code cache unchecked.
  "Page.addCompilationCache",
  "Browser.crash",
  "Browser.crashGpuProcess",
]);

const LOADS_URL = new Set([
  "Page.navigate",
  "Target.createTarget",
  "Fetch.continueRequest",
  "Network.loadNetworkResource",
]);
const WEB_URL = /^(https?:|data:|blob:(https?:|null\/)|about:(blank|srcdoc)($|[?#]))/;
const HOST_DEVICES = /^(audioCapture|videoCapture\w*|displayCapture|camera|microphone|display-capture)$/;

/** Whether a page at this address is an ordinary one, with no reach into the host. */
export function isWebUrl(url: string): boolean {
  return url === "" || WEB_URL.test(url);
}

/** Throws if the command would reach past the browser, and rewrites the few that can be made safe. */
export function enforce(command: Pick<Command, "method" | "params">, policy: Policy): void {
  const { method, params } = command;
  if (!DOMAINS.has(method.slice(0, method.indexOf("."))) || REFUSED.has(method))
    refuse(`${method} reaches past the browser to its host`);
  if (LOADS_URL.has(method) && params.url !== undefined) params.url = webUrl(params.url);
  // By name and in any method, which covers those that a later Chromium adds.
  for (const paths of [params.files, params.paths, isRecord(params.data) ? params.data.files : undefined]) {
    if (paths !== undefined && !(Array.isArray(paths) && paths.every(policy.isUpload)))
      refuse("a path names a file on the browser's host. Send the file's bytes with PSP.writeUpload");
  }
  RULES.get(method)?.(params, policy);
}

/** The browser is given the parsed form, so it cannot read the address differently. */
function webUrl(url: unknown): string {
  if (url === "") return url;
  const href = typeof url === "string" && URL.canParse(url) ? new URL(url).href : undefined;
  return href && isWebUrl(href)
    ? href
    : refuse("only http, https, data, blob and about:blank URLs may be opened");
}

function redirectDownloads(params: Params, { downloadPath }: Policy, behavior: string): void {
  params.behavior = params.behavior === "deny" || !downloadPath ? "deny" : behavior;
  params.downloadPath = downloadPath;
}

function refuseDevices(names: unknown): void {
  if ([names].flat().some((name) => typeof name === "string" && HOST_DEVICES.test(name)))
    refuse("the host's camera, microphone and screen are not a client's to grant");
}

const RULES = new Map<string, (params: Params, policy: Policy) => void>(
  Object.entries({
    "Browser.setDownloadBehavior": (params, policy) => redirectDownloads(params, policy, "allowAndName"),
    "Page.setDownloadBehavior": (params, policy) => redirectDownloads(params, policy, "allow"),
    "Browser.grantPermissions": ({ permissions }) => refuseDevices(permissions),
    "Browser.setPermission"({ permission, setting }) {
      if (setting === "granted" && isRecord(permission)) refuseDevices(permission.name);
    },
    "Input.dispatchDragEvent"({ data }) {
      const items: unknown[] = isRecord(data) && Array.isArray(data.items) ? data.items : [];
      // A link that is dropped on a page opens.
      for (const { mimeType, data: links } of items.filter(isRecord))
        if (mimeType === "text/uri-list") for (const link of String(links).split(/\r?\n/)) webUrl(link);
    },
    "Input.dispatchKeyEvent"(params) {
      // With it, a key that the page leaves alone works the browser's own shortcuts, such as Open File.
      params.nativeVirtualKeyCode = undefined;
    },
    "Target.createBrowserContext"({ proxyServer, proxyBypassList, originsWithUniversalNetworkAccess }) {
      if (proxyServer !== undefined || proxyBypassList !== undefined)
        refuse("a context may not have a proxy of its own here");
      if (originsWithUniversalNetworkAccess !== undefined) refuse("no origin may have universal access");
    },
    "Target.sendMessageToTarget"(params, policy) {
      const inner = typeof params.message === "string" ? parseCommand(params.message) : undefined;
      // The replies come wrapped too, so targets and contexts that were reached this way would go unseen.
      if (!inner || inner.sessionId || /^(Target|Browser)\./.test(inner.method))
        refuse("only a page's own commands may be sent inside Target.sendMessageToTarget");
      enforce(inner, policy);
      params.message = JSON.stringify(inner);
    },
    "Tracing.start"({ perfettoConfig, tracingBackend }) {
      if (perfettoConfig !== undefined || tracingBackend === "system")
        refuse("a trace may not cover the host, or be written to it");
    },
  } satisfies Record<string, (params: Params, policy: Policy) => void>),
);
