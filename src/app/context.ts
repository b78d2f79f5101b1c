import type { AddressGuard } from "../http/address-guard.js";
import type { SessionStore } from "../store/store.js";
import type { Settings } from "../system/settings.js";

/** What an entry point gives every operation. */
export interface AppContext {
  settings: Settings;
  /** Present only where a person can answer. `confirm` is set for a new passphrase. */
  askPassphrase?: (confirm: boolean) => Promise<string>;
  /** A line for the person, where there is one. */
  say?: (text: string) => void;
  /** The store to use, in place of the one that the settings mean. */
  store?: SessionStore;
  /**
   * Set by a server, which works for others: it runs no session's login script and opens no kept
   * profile. With `guard`, its probes and browsers stay off private addresses.
   */
  serving?: { guard?: AddressGuard };
}
