// Only type-checked, against the packed declarations, in a project outside the checkout.
import { playwrightOptions, playwrightToPSP, pspToCDP, pspToPlaywright, restore } from "@psp/adapters";
import { capture, type PSPSession, PspError } from "@psp/core";
import type { Browser } from "playwright-core";

export async function copy(browser: Browser): Promise<number> {
  const context = await browser.newContext();
  const session: PSPSession = playwrightToPSP(await context.storageState(), { name: "Work" });
  const next = await browser.newContext({
    ...playwrightOptions(session),
    storageState: pspToPlaywright(session),
  });
  const { losses } = await restore(next, await capture(context, { sites: ["example.com"] }), { tabs: "all" });
  // @ts-expect-error The declarations are real ones, and not `any`.
  await restore(next, session, { tabs: "some" });
  // @ts-expect-error Likewise for the converters.
  pspToCDP(session)[0].nothing;
  return losses.length;
}

export const isExpired = (error: unknown) => error instanceof PspError && error.code === "session_expired";
