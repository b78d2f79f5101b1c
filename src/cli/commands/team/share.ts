import { badUsage, type PspError } from "../../../base/errors.js";
import type { Permission } from "../../../contract/api.js";
import { table } from "../../print/text.js";
import type { CommandSpec } from "../command.js";
import { callServer, SERVER_FLAG } from "./call.js";

type Flags = Partial<Record<Permission | "revoke", boolean>> & { server?: string };

export const share: CommandSpec<Flags> = {
  name: "share",
  summary: "Share a session on a server with another user, or see whom it is shared with",
  examples: [
    "psp share work ci --write",
    "psp share work agent --connect",
    "psp share work ci --revoke",
    "psp share work",
  ],
  declare: (command) =>
    command
      .argument("<session>", "a name or an id on the server")
      .argument("[user]", "without one, the shares are listed")
      .option("--read", "they may read its cookies and storage (the default)")
      .option("--write", "they may also take its lease and change it, as `psp run` does")
      .option("--connect", "they may drive a browser on the server that is logged in")
      .option("--revoke", "end their share, with its subscriptions and browsers")
      .option(...SERVER_FLAG),
  async run([id = "", user], flags, cli) {
    const { server, revoke } = flags;
    const asked = (["read", "write", "connect"] as const).filter((permission) => flags[permission]);
    const usage = (message: string): PspError =>
      badUsage(message, "Try `psp share NAME USER --write`, or `psp share NAME USER --revoke`.");
    if (revoke && asked.length > 0) throw usage("--revoke ends every permission, so it takes none.");
    const name = JSON.stringify(id);
    if (!user) {
      if (revoke || asked.length > 0) throw usage("No user is named.");
      const json = await callServer(cli, server, "listShares", { params: { id } });
      const rows = json.shares.map((one) => [one.user, one.permissions.join(", "), one.since.slice(0, 10)]);
      const text =
        rows.length > 0 ? table([["USER", "MAY", "SINCE"], ...rows]) : `${name} is shared with nobody.`;
      return { json, text };
    }
    const params = { id, user };
    if (revoke) {
      await callServer(cli, server, "revokeShare", { params });
      const text = `${name} is no longer shared with ${user}. Only logging out at the site ends a copy that they took.`;
      return { json: { revoked: user }, text };
    }
    const json = await callServer(cli, server, "putShare", {
      params,
      body: { permissions: asked.length > 0 ? asked : ["read"] },
    });
    return { json, text: `Shared ${name} with ${user}: ${json.permissions.join(", ")}.` };
  },
};
