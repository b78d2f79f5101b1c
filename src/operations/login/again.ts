import { PspError } from "../../base/errors.js";
import type { Held } from "../named/open-store.js";
import type { Host, TaskOptions } from "../options.js";

export async function logInAgain(_held: Held, _options: TaskOptions, _host: Host): Promise<void> {
  throw new PspError("login_failed", "Login scripts cannot be run yet.", "Log in by hand.");
}
