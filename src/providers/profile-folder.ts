import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { PspError } from "../base/errors.js";
import type { Settings } from "../system/settings.js";
import { bridgeVariable } from "./bridge-settings.js";

/** The folder of a dedicated profile. One that PDPP made is used where it is. */
export function profileFolder(name: string, { env, pspHome, userHome }: Settings): string {
  if (!/^\w([\w.-]{0,62}[\w-])?$/.test(name)) {
    throw new PspError(
      "invalid_name",
      `${JSON.stringify(name.slice(0, 80))} cannot be a profile's name.`,
      "Use up to 64 letters, digits, dots, dashes and underscores. PSP_HOST_BRIDGE_PROFILE_ROOT moves the folder.",
    );
  }
  const root = bridgeVariable(env, "HOST_BRIDGE_PROFILE_ROOT");
  if (root)
    return resolve(
      root.replace(/^~(?=$|[\\/])/, () => userHome),
      name,
    );
  const [own, inherited] = [join(pspHome, "profiles", name), join(userHome, ".pdpp", "profiles", name)];
  return existsSync(inherited) && !existsSync(own) ? inherited : own;
}
