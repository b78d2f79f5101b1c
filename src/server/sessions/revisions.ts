import { PspError } from "../../base/errors.js";
import type { SessionSummary } from "../../contract/api.js";
import type { Call } from "../context.js";

type Exchange = Pick<Call, "request" | "reply">;

export function setEtag({ reply }: Exchange, revision: number): void {
  reply.header("etag", `"${revision}"`);
}

/** The revision that If-Match requires, if any. Throws if the session is at another. */
export function matchedRevision(
  { request }: Exchange,
  session: SessionSummary | undefined,
): number | undefined {
  const header = request.headers["if-match"]?.trim();
  if (header === undefined || (header === "*" && session)) return undefined;
  // A proxy that compresses an answer makes its tag weak, and a shell may strip the quotes.
  const tags = header.split(",").map((tag) => tag.replace(/^\s*(W\/)?"?|"?\s*$/g, ""));
  if (session && tags.includes(String(session.revision))) return session.revision;
  throw new PspError(
    "revision_conflict",
    session
      ? `The session is at revision ${session.revision}, which If-Match does not name.`
      : "If-Match was given for a session that does not exist.",
    "Read it again, and repeat the change with the new ETag.",
  );
}
