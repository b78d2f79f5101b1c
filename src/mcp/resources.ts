import {
  type McpServer,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  ResourceTemplate,
} from "@modelcontextprotocol/server";
import { hasCode } from "../base/errors.js";
import { manifestOf } from "../contract/manifest.js";
import { checksumOf } from "../session/checksum.js";
import { describeSession } from "../session/describe.js";
import type { SessionInfo } from "../store/store.js";
import { McpContext } from "./agent/context.js";
import { findAllowed, listAllowed, type McpApp } from "./agent/policy.js";
import { describeFailure } from "./tools/failure.js";

const mimeType = "application/json";

export function registerResources(server: McpServer, app: McpApp): void {
  const register = (
    name: string,
    suffix: string,
    description: string,
    read: (info: SessionInfo) => Promise<unknown>,
  ): void => {
    const records = async (): Promise<SessionInfo["record"][]> =>
      (await listAllowed(undefined, app)).sessions.map(({ record }) => record);
    const template = new ResourceTemplate(`psp://sessions/{sessionId}${suffix}`, {
      list: async () => ({
        resources: (await records()).map((record) => ({
          uri: `psp://sessions/${encodeURIComponent(record.id)}${suffix}`,
          name: record.name + suffix,
        })),
      }),
      complete: {
        sessionId: async (typed) =>
          (await records()).flatMap(({ name }) => (name.startsWith(typed) ? name : [])),
      },
    });
    server.registerResource(name, template, { description, mimeType }, async (uri, { sessionId }) => {
      try {
        const value = await read(await findAllowed(decodeURIComponent(String(sessionId)), app));
        return { contents: [{ uri: uri.href, mimeType, text: JSON.stringify(value) }] };
      } catch (error) {
        if (hasCode(error, "session_not_found") || error instanceof URIError)
          throw new ResourceNotFoundError(uri.href);
        throw new ProtocolError(ProtocolErrorCode.InternalError, describeFailure(error));
      }
    });
  };

  const { exposeSecrets } = app.policy;
  const what = exposeSecrets ? "A session's whole document." : "What a session holds, without the values.";
  register("PSP Session", "", what, async ({ record }) => {
    const mcp = new McpContext(app);
    const { session } = await mcp.read(record.name, exposeSecrets ? "read by an agent" : undefined);
    // Even a key's name may hold a token.
    return exposeSecrets
      ? { ...session, checksum: checksumOf(session) }
      : mcp.scrubber.value(describeSession(session));
  });
  register(
    "PSP Session Manifest",
    "/manifest",
    "Where a session is logged in, as whom, and its digest.",
    async (info) => manifestOf(info.record, info.health),
  );
}
