import type { ResponseOf, RouteName } from "../../../contract/api.js";
import type { RouteCall } from "../../../store/remote/routes.js";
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
  const [{ ServerClient }, { callRoute }] = await Promise.all([
    import("../../../store/remote/client.js"),
    import("../../../store/remote/routes.js"),
  ]);
  const client = await ServerClient.open(cli.settings, { url: server, onWarning: cli.say });
  return callRoute(client, name, { ...call, signal: cli.signal });
}
