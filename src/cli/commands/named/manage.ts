import { badUsage } from "../../../base/errors.js";
import { formatDamaged, summaryOf } from "../../print/named.js";
import { paragraphs, plural } from "../../print/text.js";
import type { CommandSpec } from "../command.js";
import { repeatable } from "../flags.js";

export const tag: CommandSpec<{ remove?: string[] }> = {
  name: "tag",
  summary: "Add or remove a stored session's tags",
  examples: ["psp tag work ci admin", "psp tag work --remove admin"],
  declare: (command) =>
    command
      .argument("<name>", "the stored session")
      .argument("[tags...]", "tags to add")
      .option("--remove <tag>", "a tag to remove (repeatable)", repeatable),
  async run([name = "", ...add], { remove }, cli) {
    const { tagNamed } = await import("../../../named/records.js");
    const info = await tagNamed(name, { add, remove }, cli);
    return {
      json: summaryOf(info),
      text: `${info.record.name}: ${info.record.tags.join(", ") || "no tags"}`,
    };
  },
};

export const rollback: CommandSpec = {
  name: "rollback",
  summary: "Go back to an earlier revision of a stored session",
  examples: ["psp rollback work", "psp rollback work 3"],
  declare: (command) =>
    command
      .argument("<name>", "the stored session")
      .argument("[revision]", "a number from `psp history` (default: the one before the latest)"),
  async run([name = "", revision], _, cli) {
    const { rollbackNamed } = await import("../../../operations/copy.js");
    if (revision !== undefined && !/^\d+$/.test(revision)) {
      const message = `${JSON.stringify(revision)} is not a revision.`;
      throw badUsage(message, "Give a number from `psp history`.");
    }
    const { restored, ...info } = await rollbackNamed(name, revision ? Number(revision) : undefined, cli);
    return {
      json: { ...summaryOf(info), restored },
      text: `${JSON.stringify(info.record.name)} is back at revision ${restored}, saved as revision ${info.record.revision}.`,
    };
  },
};

export const release: CommandSpec = {
  name: "release",
  summary: "Free a stored session from a process that is stuck",
  examples: ["psp release work"],
  declare: (command) => command.argument("<name>", "the stored session"),
  async run([name = ""], _, cli) {
    const { releaseNamed } = await import("../../../named/records.js");
    const { describeHolder } = await import("../../../store/errors.js");
    const holder = await releaseNamed(name, cli);
    return {
      json: { released: holder !== undefined, holder },
      text: holder
        ? `Freed ${JSON.stringify(name)} from ${describeHolder(holder)}, which can no longer save to it.`
        : `${JSON.stringify(name)} was not in use.`,
    };
  },
};

export const remove: CommandSpec<{ force?: boolean }> = {
  name: "remove",
  summary: "Delete a stored session, with its history and any kept browser profile",
  examples: ["psp remove work"],
  declare: (command) =>
    command.argument("<name>", "the stored session").option("--force", "delete it even while it is in use"),
  async run([name = ""], flags, cli) {
    const { removeNamed } = await import("../../../named/records.js");
    await removeNamed(name, flags, cli);
    return {
      json: { removed: name },
      text: `Removed ${JSON.stringify(name)}. That does not log it out at the site.`,
    };
  },
};

export const prune: CommandSpec<{ dryRun?: boolean }> = {
  name: "prune",
  summary: "Delete the stored sessions that have expired",
  examples: ["psp prune --dry-run"],
  declare: (command) => command.option("--dry-run", "only show what would be deleted"),
  async run(_, { dryRun = false }, cli) {
    const { pruneNamed } = await import("../../../named/records.js");
    const pruned = await pruneNamed({ dryRun }, cli);
    const { removed, inUse, damaged } = pruned;
    if (damaged.length > 0) cli.say(formatDamaged(damaged));
    const headline = `${dryRun ? "Would remove" : "Removed"} ${plural(removed.length, "expired session")}.`;
    return {
      json: { ...pruned, dryRun },
      text: paragraphs(
        [headline, ...removed].join("\n  "),
        inUse.length > 0 && `Left, in use: ${inUse.join(", ")}`,
      ),
    };
  },
};
