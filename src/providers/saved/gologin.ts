import type { AppContext } from "../../app/context.js";
import { hasCode, messageOf } from "../../base/errors.js";
import { defined } from "../../base/json.js";
import { emptyReport, type Reported } from "../../base/report.js";
import { gologinContext } from "../../formats/gologin.js";
import { cookieHost } from "../../session/cookies.js";
import { fieldsOf, textOf } from "../../session/loose.js";
import { readCookie, withoutRepeats } from "../../session/loose-cookie.js";
import type { PSPSession } from "../../session/schema.js";
import { siteScope } from "../../session/scope.js";
import { emptyState } from "../../session/state.js";
import { type CaptureOptions, finishCapture } from "../../transfer/capture-session.js";
import { gologinClient } from "./gologin-client.js";

/** A profile's cookies and browser context, as GoLogin's API gives them. */
export async function captureGoLogin(
  id: string,
  options: CaptureOptions,
  app: AppContext,
): Promise<Reported<PSPSession>> {
  const client = gologinClient(id, app.settings.env, options.signal);
  const report = emptyReport();
  const scope = siteScope(options.sites);
  options.onProgress?.({ step: "Asking GoLogin" });
  const read = (await client.cookies()).map((record, index) => {
    // Another site's names must stay out of a scoped report. A record with no domain could be any site's.
    const domain = textOf(fieldsOf(record)("domain"));
    const wanted = !domain || scope.hasDomain(cookieHost({ domain }));
    return readCookie(record, `record ${index + 1}`, wanted ? report : emptyReport());
  });
  const cookies = withoutRepeats(
    read.filter((cookie) => cookie && scope.hasCookie(cookie)),
    report,
  );

  const profile = await client.profile().catch((error: unknown): Record<string, unknown> => {
    if (!hasCode(error, "provider_error", "provider_unauthorized", "provider_rate_limited")) throw error;
    report.losses.push({ code: "not_captured", subject: "the browser context", reason: messageOf(error) });
    return {};
  });
  report.losses.push({
    code: "not_captured",
    subject: "localStorage, IndexedDB and other storage",
    reason: "GoLogin's API gives only cookies.",
    fix: "If the login needs more, start the profile in GoLogin and capture with --browser-url.",
  });
  return finishCapture(
    {
      report,
      state: { ...emptyState(), cookies },
      context: gologinContext(profile),
      coverage: defined({ cookies: true, tabs: false, sites: scope.sites, storage: [] }),
      info: { source: { type: "gologin", captureMethod: "api", serviceId: id } },
    },
    { ...options, name: options.name ?? textOf(profile.name) },
  );
}
