import type { Settings } from "../../system/settings.js";
import type { Shell } from "../shell.js";
import { systemFiles } from "./files.js";

/** No window at all: the person opens the URL in a tab of any browser. */
export function tabShell(settings: Settings): Shell {
  return { kind: "tab", openWindow: async () => ({ close() {} }), ...systemFiles(settings) };
}
