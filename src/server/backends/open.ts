import type { Settings } from "../../system/settings.js";
import type { Backend, BackendHooks } from "../backend.js";
import { openDirectory } from "./directory/index.js";

/** The one place that decides which backend the settings mean. */
export async function openBackend(settings: Settings, hooks: BackendHooks): Promise<Backend> {
  if (!settings.databaseUrl) return openDirectory(settings, hooks);
  const { openPostgresBackend } = await import("./postgres/index.js");
  return openPostgresBackend(settings, hooks);
}
