import { PspError } from "../../base/errors.js";
import { emptyReport } from "../../base/report.js";
import type { Driver } from "../../driver/driver.js";
import { readPasskeys } from "../../formats/playwright/read-parts.js";
import { toCredential } from "../../formats/playwright-state.js";
import { call } from "./call.js";
import type { Context } from "./shapes.js";

/** The context's virtual authenticator. Older releases have none. */
export function passkeysOf(context: Context): Driver["passkeys"] {
  const { credentials } = context;
  if (!credentials) return undefined;
  return {
    read: async () => readPasskeys(await call(context, "credentials.get", credentials.get()), emptyReport()),
    async write(passkey) {
      const converted = toCredential(passkey, emptyReport());
      if (!converted)
        throw new PspError(
          "browser_error",
          "The passkey's key is not a valid P-256 key.",
          "Register it again.",
        );
      const { rpId, ...credential } = converted;
      await call(context, "credentials.create", credentials.create(rpId, credential));
      await call(context, "credentials.install", credentials.install());
    },
  };
}
