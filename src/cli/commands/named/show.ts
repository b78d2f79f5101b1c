import { formatDamaged, formatHistory, formatListing, summaryOf } from "../../print/named.js";
import type { CommandSpec } from "../command.js";
import { repeatable } from "../flags.js";

export const list: CommandSpec<{ tag?: string[] }> = {
  name: "list",
  summary: "Show the stored sessions: services, identity, health and time left",
  examples: ["psp list", "psp list --tag ci --json"],
  declare: (command) => command.option("--tag <tag>", "only sessions with this tag (repeatable)", repeatable),
  async run(_, { tag: tags }, cli) {
    const { listNamed } = await import("../../../named/records.js");
    const { sessions, damaged } = await listNamed({ tags }, cli);
    if (damaged.length > 0) cli.say(formatDamaged(damaged));
    const none = tags
      ? "No stored session has those tags."
      : "No session is stored yet. Add one with `psp login NAME URL` or `psp import FILE --name NAME`.";
    return {
      json: { sessions: sessions.map(summaryOf), damaged },
      text: sessions.length > 0 ? formatListing(sessions) : none,
    };
  },
};

export const manifest: CommandSpec = {
  name: "manifest",
  summary: "Print a stored session's manifest, which holds no secret",
  examples: ["psp manifest work"],
  declare: (command) => command.argument("<name>", "the stored session, or its psp:// address"),
  async run([name = ""], _, cli) {
    const { readManifest } = await import("../../../named/records.js");
    const json = await readManifest(name, cli);
    return { json, text: JSON.stringify(json, null, 2) };
  },
};

export const history: CommandSpec = {
  name: "history",
  summary: "Show a stored session's revisions, and who used it",
  examples: ["psp history work"],
  declare: (command) => command.argument("<name>", "the stored session"),
  async run([name = ""], _, cli) {
    const { historyOf } = await import("../../../named/records.js");
    const found = await historyOf(name, cli);
    const { record, revisions, uses, kept } = found;
    return { json: { id: record.id, name: record.name, revisions, uses, kept }, text: formatHistory(found) };
  },
};
