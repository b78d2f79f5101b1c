import { hasCode, PspError } from "../../../base/errors.js";
import type { Change } from "../../../session/diff.js";
import { plural } from "../../print/text.js";
import type { CommandSpec } from "../command.js";
import { type ReadFlags, readFlags } from "../flags.js";

const SIGNS = { added: "+", removed: "-", changed: "~" };

export const diff: CommandSpec<ReadFlags & { reveal?: boolean }> = {
  name: "diff",
  summary: "Show what differs between two sessions, with their values masked",
  examples: ["psp diff before.psp.json after.psp.json"],
  declare: (command) =>
    readFlags(command)
      .argument("<a>", "the earlier session")
      .argument("<b>", "the later session")
      .option("--reveal", "show secret values too"),
  async run([a = "", b = ""], options, cli) {
    const { resolveSession } = await import("../../../operations/resolve-session.js");
    const { diffSessions } = await import("../../../session/diff.js");
    const load = (reference: string): ReturnType<typeof resolveSession> =>
      resolveSession(reference, options, cli).catch((error: unknown) => {
        // With two inputs, an error has to say which one it is about. These three already do.
        const named = hasCode(error, "file_not_found", "file_unreadable", "session_not_found");
        if (named || !(error instanceof PspError)) throw error;
        throw new PspError(error.code, `${reference}: ${error.message}`, error.fix, { cause: error });
      });
    const changes = diffSessions((await load(a)).session, (await load(b)).session, options);
    return { json: { same: changes.length === 0, changes }, text: formatChanges(changes) };
  },
};

function formatChanges(changes: Change[]): string {
  if (changes.length === 0) return "The sessions hold the same state.";
  // Masked records of one store read alike, so equal lines are counted.
  const lines = new Map<string, number>();
  for (const { change, subject, fields, before, after } of changes) {
    const line = [
      `${SIGNS[change]} ${subject}${fields ? `: ${fields.join(", ")}` : ""}`,
      ...(before === undefined ? [] : [`    was ${JSON.stringify(before)}`]),
      ...(after === undefined ? [] : [`    now ${JSON.stringify(after)}`]),
    ].join("\n");
    lines.set(line, (lines.get(line) ?? 0) + 1);
  }
  const body = [...lines].map(([line, count]) => (count > 1 ? `${line} (${count} of them)` : line));
  return `${body.join("\n")}\n\n${plural(changes.length, "difference")}.`;
}
