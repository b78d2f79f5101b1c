import type { ResponseOf, RouteName } from "../../../contract/api.js";
import type { RouteCall } from "../../../store/remote/client.js";
import type { Cli } from "../command.js";

export const SERVER_FLAG = [
  "--server <url>",
  "the server (default: PSP_SERVER_URL, or the one on this machine)",
] as const;

/** One call to the server that the flags and the settings mean. */
export async function callServer<Name extends RouteName>(
  cli: Cli,
  server: string | undefined,
  name: Name,
  call: RouteCall<Name> = {},
): Promise<ResponseOf<Name>> {
  const { ServerClient } = await import("../../../store/remote/client.js");
  const client = await ServerClient.open(cli.settings, { url: server, onWarning: cli.say });
  return client.call(name, { ...call, signal: cli.signal });
}
