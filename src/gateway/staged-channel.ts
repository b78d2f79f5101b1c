import { Mutex } from "async-mutex";
import { messageOf } from "../base/errors.js";
import { type Channel, peek, toJson } from "../driver/channel.js";
import type { Awaitable, Command, Link, Message, Stage } from "./stage.js";

// The stages' own commands take ids from the top of the range. A client that uses one has it exchanged.
const FIRST_OWN_ID = 2 ** 31 - 2 ** 24;
const OWN_IDS = 2 ** 24;
const SERVER_ERROR = -32000;
const GONE: Message = { error: { code: SERVER_ERROR, message: "The connection has closed." } };

type ReplyHandler = (reply: Message) => Awaitable<Message | undefined>;

/**
 * `browser`, with its messages passed both ways through the stages, in order. Of the browser's, only
 * the few that a stage wants are parsed.
 */
export function withStages(browser: Channel, stagesFor: (link: Link) => Stage[]): Channel {
  const onReply = new Map<number, ReplyHandler>();
  let deliver = (_json: Buffer): void => {};
  const [outgoing, incoming] = [new Mutex(), new Mutex()];
  let asked = 0;
  let open = true;

  const fail = (): undefined => void browser.close();
  const toClient = (prepare: () => Awaitable<Buffer | undefined>): void => {
    incoming
      .runExclusive(async () => {
        const json = await prepare();
        if (json) deliver(json);
      })
      .catch(fail);
  };

  const handleReply = (handler: ReplyHandler, reply: Message): void => {
    const outcome = (async () => handler(reply))().catch(fail);
    toClient(() => outcome.then((message) => message && toJson(message)));
  };

  /** A command that cannot be sent is answered with the reason. */
  const sendWithOwnId = async (command: Omit<Command, "id">, handler: ReplyHandler): Promise<void> => {
    if (!open) return handleReply(handler, GONE);
    const id = FIRST_OWN_ID + (asked++ % OWN_IDS);
    onReply.set(id, handler);
    await browser.send({ ...command, id }).catch((error: unknown) => {
      if (onReply.delete(id)) handleReply(handler, refusal(command, error));
    });
  };

  const stages = stagesFor({
    ask: (command) => new Promise((done) => void sendWithOwnId(command, (reply) => void done(reply))),
    emit: (event) => toClient(() => toJson(event)),
    ended: browser.closed,
  });

  /** Resolves once the command has passed the stages, which is before it is `written`. */
  const admit = async (command: Command): Promise<{ written?: Promise<void> }> => {
    const { id, sessionId } = command;
    const watchers: ((reply: Message) => Awaitable<Message>)[] = [];
    const watch = (reply: Message): Awaitable<Message> =>
      watchers.reduce<Awaitable<Message>>(
        (last, next) => (last instanceof Promise ? last.then(next) : next(last)),
        { ...reply, id },
      );
    const refuse = (error: unknown): void => handleReply(watch, { id, ...refusal(command, error) });
    try {
      for (const stage of stages) {
        const handling = await stage.command?.(command);
        if (!handling) continue;
        if ("onReply" in handling) watchers.push(handling.onReply);
        else {
          deliver(toJson({ id, result: handling.result, sessionId }));
          return {};
        }
      }
    } catch (error) {
      refuse(error);
      return {};
    }
    // Under an id of the stages' own, no other reply can be passed off as this one.
    const isWatched = watchers.length > 0 || id >= FIRST_OWN_ID;
    return { written: isWatched ? sendWithOwnId(command, watch) : browser.send(command).catch(refuse) };
  };

  const screen = async (event: Message, method: string): Promise<Buffer | undefined> => {
    let passed: Message | undefined = event;
    for (const stage of stages)
      if (passed && stage.events?.test(method)) passed = await stage.event?.(passed);
    return passed && toJson(passed);
  };

  const receive = (json: Buffer): void => {
    const parsed = (): Message => JSON.parse(json.toString());
    const { id = -1, method } = peek(json) ?? parsed();
    const handler = onReply.get(id);
    if (handler) {
      const reply = parsed();
      onReply.delete(id);
      handleReply(handler, reply);
    } else if (method && stages.some(({ events }) => events?.test(method)))
      toClient(() => screen(parsed(), method));
    else toClient(() => json);
  };
  browser.listen((json) => {
    try {
      receive(json);
    } catch {
      fail();
    }
  });

  return {
    async send({ id = 0, method = "", params, sessionId }) {
      // Stages change the parameters, and those may be an object that the sender still uses.
      const command = { id, method, params: { ...Object(params) }, sessionId };
      const { written } = await outgoing.runExclusive(() => admit(command));
      await written;
    },
    listen(receiver) {
      deliver = receiver;
    },
    closed: browser.closed.then(async () => {
      open = false;
      for (const handler of onReply.values()) handleReply(handler, GONE);
      onReply.clear();
      await incoming.runExclusive(() => {});
    }),
    close: () => outgoing.runExclusive(() => {}).then(browser.close),
  };
}

function refusal({ sessionId }: Pick<Command, "sessionId">, error: unknown): Message {
  return { error: { code: SERVER_ERROR, message: messageOf(error) }, sessionId };
}
