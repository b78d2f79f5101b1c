import { hasCode, PspError } from "../../base/errors.js";
import { loadUi, type UiFile } from "../../http/ui.js";
import type { Core } from "../core/core.js";

/** The dashboard's files, which hold nothing of any session and so need no key. */
export async function dashboardRoutes({ app, log }: Core): Promise<void> {
  const files = await loadUi("dashboard").catch((error: unknown) => {
    if (!hasCode(error, "ENOENT")) throw error;
    log.warn("This build has no dashboard. Run `npm run build` to make one.");
    return new Map<string, UiFile>();
  });
  for (const [path, { headers, body }] of files)
    app.get(path, { config: { public: true, action: "getPage" } }, (_, reply) =>
      reply.headers(headers).send(body),
    );

  app.setNotFoundHandler(async ({ method, url, headers }, reply) => {
    // The dashboard does its own routing, so any other page's address gets its index.
    const index =
      method === "GET" && !url.startsWith("/api/") && headers.accept?.includes("text/html") && files.get("/");
    if (index) return reply.headers(index.headers).send(index.body);
    throw new PspError("not_found", "There is no such route.", "/api/v2/openapi.json lists them all.");
  });
}
