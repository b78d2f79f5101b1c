import { formatDescription } from "../../print/description.js";
import { formatRemarks } from "../../print/report.js";
import { paragraphs } from "../../print/text.js";
import type { CommandSpec } from "../command.js";
import { type ReadFlags, readFlags } from "../flags.js";

export const inspect: CommandSpec<ReadFlags & { reveal?: boolean }> = {
  name: "inspect",
  summary: "Show what a session holds, with its values masked",
  examples: ["psp inspect session.psp.json", "psp inspect session.psp.enc --reveal --json"],
  declare: (command) =>
    readFlags(command)
      .argument("<session>", "the session to show")
      .option("--reveal", "show secret values too"),
  async run([reference = ""], options, cli) {
    const { resolveSession } = await import("../../../operations/resolve-session.js");
    const { describeSession } = await import("../../../session/describe.js");
    const { session, sealed, format, report } = await resolveSession(reference, options, cli);
    const description = describeSession(session, options);
    return {
      json: { ...description, format, sealed, losses: report.losses, notices: report.notices },
      text: paragraphs(
        formatDescription(description, sealed),
        format !== "psp" && `Read from the ${format} format.`,
        formatRemarks(report),
      ),
    };
  },
};
