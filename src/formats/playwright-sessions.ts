import { isRecord } from "../base/json.js";
import { addNotice, fieldsOf, listOf, looseDate, textOf } from "../session/loose.js";
import type { Reader } from "./format.js";
import { playwright } from "./playwright-state.js";

/** A file of ~/.playwright-sessions: Playwright's state, with a name and the last page. */
export const playwrightSessions: Reader = {
  name: "playwright-sessions",
  source: playwright.source,
  recognises(input) {
    const field = fieldsOf(input);
    return isRecord(field("storagestate")) && field("name", "savedat", "lasturl") !== undefined;
  },
  read(input, report, hints) {
    const field = fieldsOf(input);
    const state = field("storagestate");
    if (listOf(field("auth")).length > 0) {
      addNotice(
        report,
        "migrated",
        "The file's labels for signed-in services are not kept; PSP detects its own.",
      );
    }
    return {
      ...playwright.read(isRecord(state) ? { ...state, url: field("lasturl") } : input, report, hints),
      name: textOf(field("name")),
      captured: looseDate(field("savedat")),
    };
  },
};
