import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { AppContext } from "../app/context.js";
import { PspError } from "../base/errors.js";
import { type LaunchedBrowser, launchChromium } from "../browsers/launch-chromium.js";
import type { LoginSetup } from "../contract/setup.js";
import { programEnv } from "../system/program-env.js";

export interface LaunchForOptions {
  headless: boolean;
  signal?: AbortSignal;
  args?: readonly string[];
  /** Another way to start the same browser. */
  launch?: typeof launchChromium;
}

// Closing the last window must neither end the browser nor drop its session cookies: the state is
// read after that.
const OUTLAST_WINDOWS = [
  "--keep-alive-for-test",
  "--restore-last-session",
  "--disable-features=DestroyProfileOnBrowserClose",
];
const PREFS = { "session.restore_on_startup": 1, credentials_enable_service: false };
// WebRTC would otherwise go around the proxy.
const NO_UDP = "disable_non_proxied_udp";

/** On a server, a profile's path is some user's text, and could name any folder. */
export function usableHere(setup: LoginSetup, { serving }: AppContext): LoginSetup {
  return serving ? { ...setup, profilePath: undefined } : setup;
}

/** A Chromium with the session's own proxy and kept profile. It runs until it is closed, windows or not. */
export async function launchFor(
  setup: LoginSetup,
  { headless, signal, args = [], launch = launchChromium }: LaunchForOptions,
  app: AppContext,
): Promise<LaunchedBrowser> {
  const { proxy, profilePath } = usableHere(setup, app);
  const guard = app.serving?.guard;
  if (proxy?.trusted === false) {
    throw new PspError(
      "consent_required",
      `This session came with a proxy, ${new URL(proxy.url).host}, that you have not agreed to.`,
      "If you trust it with the login, run `psp check NAME --trust-probes`.",
    );
  }
  if (profilePath) await forgetTabs(profilePath);
  const upstream = proxy && new URL(proxy.url);
  const forwarder =
    guard || upstream?.username || upstream?.password
      ? await (await import("./browser-relay.js")).startBrowserRelay(upstream, guard)
      : undefined;
  const server =
    forwarder?.address ?? upstream?.href.replace(/^socks(5h)?:/, "socks5:").replace(/^socks4a/, "socks4");
  try {
    const browser = await launch(
      {
        headless,
        signal,
        args: [
          ...OUTLAST_WINDOWS,
          ...(guard ? [`--force-webrtc-ip-handling-policy=${NO_UDP}`] : []),
          ...args,
        ],
        prefs: { ...PREFS, ...(guard && { "webrtc.ip_handling_policy": NO_UDP }) },
        userDataDir: profilePath,
        // A keyring would prompt, or be missing, in an unattended run.
        passwordStore: "basic",
        // Nothing goes around the proxy, just as with an HTTP probe.
        proxy: server ? { server, bypass: ["<-loopback>"] } : undefined,
      },
      { ...app.settings, env: programEnv(app.settings.env) },
    );
    forwarder?.serve(browser.connect());
    const relayEnded = browser.exited.then(() => forwarder?.close());
    const close = async (): Promise<void> => {
      await browser.close();
      await (forwarder && relayEnded);
    };
    return { ...browser, close, [Symbol.asyncDispose]: close };
  } catch (error) {
    await forwarder?.close();
    throw error;
  }
}

/** The tabs of an earlier run would reopen, and spend tokens that have since been replaced. */
export async function forgetTabs(profile: string): Promise<void> {
  for (const folder of ["Sessions", "Sessions_Encrypted"])
    await rm(join(profile, "Default", folder), { recursive: true, force: true });
}
