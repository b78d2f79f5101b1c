import { PspError } from "../../base/errors.js";
import { serverToken } from "../../http/token.js";
import { ADMIN_KEY_FILE } from "../../store/remote/local-server.js";
import type { Core } from "../core/core.js";

const MIN_EXPOSED_LENGTH = 16;

/** Registers the admin key that the server starts with. Returns the file that holds it, if there is one. */
export async function registerFirstKey(core: Core): Promise<string | undefined> {
  const { token, file } = await serverToken(ADMIN_KEY_FILE, core.settings);
  if (core.exposed && token.length < MIN_EXPOSED_LENGTH) {
    const message = `Others can reach this server, so its admin key needs at least ${MIN_EXPOSED_LENGTH} characters.`;
    throw new PspError("invalid_key", message, "Set PSP_API_KEY to the output of `openssl rand -hex 32`.");
  }
  // A folder has one server. In a database, one mistyped replica must not lock the admin out of the rest.
  const replace = core.backend.kind === "directory" || core.options.replaceAdminKey;
  if (await core.keys.adoptFirst(token, replace)) return file;
  const fix = "Set PSP_API_KEY to that key, or pass --replace-admin-key to revoke it in favour of this one.";
  if (!file) throw new PspError("invalid_key", "The database has another admin key than PSP_API_KEY.", fix);
  core.log.warn(`The database already has an admin key, so the one in ${file} does not work. ${fix}`);
  return undefined;
}
