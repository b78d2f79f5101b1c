import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type McpServer,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { PspError } from "../base/errors.js";

/** Thrown to put a question to the person. The client calls the tool again with the answer. */
export class ConsentQuestion extends Error {
  constructor(readonly result: InputRequiredResult) {
    super("The person must be asked.");
  }
}

/** The answer comes from the client's own dialog. A model can put nothing there. */
export function requireConsent(message: string, server: McpServer, { mcpReq }: ServerContext): void {
  const reply = inputResponse(mcpReq.inputResponses, "consent");
  if (reply.kind === "elicit") {
    if (reply.action === "accept" && reply.content?.allow === true) return;
    throw new PspError(
      "consent_required",
      "The person did not agree.",
      "Call session_login for the one site that you need.",
    );
  }
  // The stateless protocol declares them on each request, and the older ones once.
  const declared = (mcpReq.envelope as Record<string, ClientCapabilities> | undefined)?.[
    CLIENT_CAPABILITIES_META_KEY
  ];
  const { elicitation } = declared ?? server.server.getClientCapabilities() ?? {};
  if (!elicitation || (elicitation.url && !elicitation.form)) {
    throw new PspError(
      "consent_required",
      "This needs the person's consent, and this client cannot ask for it.",
      "Call session_login instead, or ask the person to run `psp capture` or to start this server with --allow-capture.",
    );
  }
  const allow = { type: "boolean", title: "Allow this", default: false } as const;
  const requestedSchema = { type: "object" as const, properties: { allow }, required: ["allow"] };
  throw new ConsentQuestion(
    inputRequired({ inputRequests: { consent: inputRequired.elicit({ message, requestedSchema }) } }),
  );
}
