import { finderFor } from "../../scripts/setup/finder.js";
import { findHeadlessShell } from "../../scripts/setup/shell.mjs";

/** Playwright's default browser. At half the cost of Chromium, it also shows PSP's own pages in tests. */
export async function headlessShell(): Promise<string> {
  const found = await findHeadlessShell(finderFor(process.env));
  if (!found) throw new Error("Chromium's headless shell is missing. `npm test` installs it.");
  return found;
}
