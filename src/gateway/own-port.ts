import { isRecord } from "../base/json.js";
import { type Command, type Link, type Message, parseCommand, refuse, type Stage } from "./stage.js";

const MOST_REMEMBERED = 20_000;
/** Of the gateway's own command inside `Target.sendMessageToTarget`, whose reply the client must not get. */
const WRAPPED_ID = 2 ** 31 - 1;

/**
 * The browser's debugging port takes a WebSocket from a page of its own origin, and a client that
 * intercepts requests could make one up. So a request for that port fails before the client hears of it.
 * Ids can be guessed, so a client may answer only the requests that it was told of.
 */
export function guardOwnPort(port: string, link: Link): Stage {
  const told = new Set<string>();

  const check = ({ method, params: { requestId, url } }: Command, sessionId: unknown): void => {
    const answers =
      /^Fetch\.(fulfillRequest|continueResponse)$/.test(method) ||
      (method === "Fetch.continueRequest" && url !== undefined);
    if (answers && !told.has(`${sessionId} ${requestId}`)) refuse("no such request is paused");
  };

  /** The command that fails a paused request, if the client may not have it. */
  const judge = ({ params }: Message, sessionId: unknown): Pick<Command, "method" | "params"> | undefined => {
    const { requestId, request } = params ?? {};
    const url = String(isRecord(request) && request.url);
    if (URL.canParse(url) && new URL(url).port === port)
      return { method: "Fetch.failRequest", params: { requestId, errorReason: "AccessDenied" } };
    told.add(`${sessionId} ${requestId}`);
    if (told.size > MOST_REMEMBERED) told.delete(told.values().next().value as string);
    return undefined;
  };

  const screenWrapped = (event: Message): Message | undefined => {
    const { sessionId, message } = event.params ?? {};
    const inner: Message = JSON.parse(String(message));
    if (inner.id === WRAPPED_ID) return undefined;
    const failing = inner.method === "Fetch.requestPaused" && judge(inner, sessionId);
    if (!failing) return event;
    const params = { sessionId, message: JSON.stringify({ id: WRAPPED_ID, ...failing }) };
    void link.ask({ method: "Target.sendMessageToTarget", params, sessionId: event.sessionId });
    return undefined;
  };

  return {
    command(command) {
      const { method, params, sessionId } = command;
      const inner = method === "Target.sendMessageToTarget" && parseCommand(String(params.message));
      if (inner) check(inner, params.sessionId);
      else check(command, sessionId);
      return undefined;
    },
    events: /^(Fetch\.requestPaused|Target\.receivedMessageFromTarget)$/,
    event(event) {
      if (event.method !== "Fetch.requestPaused") return screenWrapped(event);
      const failing = judge(event, event.sessionId);
      if (!failing) return event;
      void link.ask({ ...failing, sessionId: event.sessionId });
      return undefined;
    },
  };
}
