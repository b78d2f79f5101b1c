import type WebSocket from "ws";
import { messageOf } from "../base/errors.js";
import { BackpressureQueue } from "./backpressure-queue.js";
import { closeSocket } from "./sockets.js";
import { type Awaitable, type Command, type Link, type Message, parseCommand, type Stage } from "./stage.js";

// The gateway's own commands take ids from the top of the range. A client that uses one, as another
// gateway does, has it exchanged.
const FIRST_OWN_ID = 2 ** 31 - 2 ** 24;
const OWN_IDS = 2 ** 24;
const CHROMIUM_START = /^\{"(?:id":(\d+),|method":"([\w.]+)")/;
const INVALID_REQUEST = { code: -32600, message: "A message needs an integer id and a method." };
const SERVER_ERROR = -32000;
const GONE: Message = { error: { code: SERVER_ERROR, message: "The connection has closed." } };

type ReplyHandler = (reply: Message) => Awaitable<Message | undefined>;

/** Passes messages both ways through the stages. Of the browser's, only the few that a stage wants are parsed. */
export function relay(client: WebSocket, browser: WebSocket, stagesFor: (link: Link) => Stage[]): void {
  const fail = (): void => closeSocket(client, 1011, "A message could not be relayed.");
  const toBrowser = new BackpressureQueue(client, browser, fail);
  const toClient = new BackpressureQueue(browser, client, fail);
  const onReply = new Map<number, ReplyHandler>();
  let asked = 0;

  const withOwnId = (command: Omit<Command, "id">, handler: ReplyHandler): string => {
    const id = FIRST_OWN_ID + (asked++ % OWN_IDS);
    if (browser.readyState === browser.OPEN) onReply.set(id, handler);
    else void handler(GONE);
    return JSON.stringify({ ...command, id });
  };

  const stages = stagesFor({
    ask: (command) => new Promise((done) => browser.send(withOwnId(command, (reply) => void done(reply)))),
    emit: (event) => toClient.push(0, async () => JSON.stringify(event)),
    ended: new Promise((done) => browser.once("close", () => done())),
  });

  // Waiting for the write holds up a client that asks without reading.
  const answer = (message: object): Promise<undefined> =>
    new Promise((done) => client.send(JSON.stringify(message), () => done(undefined)));

  const admit = async (data: Buffer): Promise<string | undefined> => {
    const command = parseCommand(data.toString());
    if (!command) return answer({ error: INVALID_REQUEST });
    const { id, sessionId } = command;
    const watchers: ((reply: Message) => Awaitable<Message>)[] = [];
    const watch = (reply: Message): Awaitable<Message> =>
      watchers.reduce<Awaitable<Message>>(
        (last, next) => (last instanceof Promise ? last.then(next) : next(last)),
        { ...reply, id },
      );
    try {
      for (const stage of stages) {
        const handling = await stage.command?.(command);
        if (!handling) continue;
        if ("onReply" in handling) watchers.push(handling.onReply);
        else {
          await answer({ id, result: handling.result, sessionId });
          if (handling.quit) closeSocket(client, 1000);
          return undefined;
        }
      }
      // Under an id of the gateway's, no other reply can be passed off as this one.
      return watchers.length > 0 || id >= FIRST_OWN_ID ? withOwnId(command, watch) : JSON.stringify(command);
    } catch (error) {
      return answer(await watch({ id, error: { code: SERVER_ERROR, message: messageOf(error) }, sessionId }));
    }
  };

  const screen = async (event: Message, method: string): Promise<string | undefined> => {
    let passed: Message | undefined = event;
    for (const stage of stages)
      if (passed && stage.events?.test(method)) passed = await stage.event?.(passed);
    return passed && JSON.stringify(passed);
  };

  const receive = (data: Buffer): void => {
    const start = CHROMIUM_START.exec(data.toString("latin1", 0, 96));
    // A service in front of the browser may have reordered the keys.
    const whole: Message | undefined = start ? undefined : JSON.parse(data.toString());
    const [id, method] = [Number(start?.[1] ?? whole?.id), start?.[2] ?? whole?.method];
    const parsed = (): Message => whole ?? JSON.parse(data.toString());
    const handler = onReply.get(id);
    if (handler) {
      onReply.delete(id);
      const outcome = Promise.resolve(handler(parsed())).catch(() => void fail());
      toClient.push(data.length, () => outcome.then((reply) => reply && JSON.stringify(reply)));
    } else if (method && stages.some(({ events }) => events?.test(method)))
      toClient.push(data.length, () => screen(parsed(), method));
    else toClient.push(data.length, async () => data);
  };

  client.on("message", (data: Buffer) => toBrowser.push(data.length, () => admit(data)));
  browser.on("message", (data: Buffer) => {
    try {
      receive(data);
    } catch {
      fail();
    }
  });
  // `ws` closes a socket that has failed, with the fitting code.
  for (const socket of [client, browser]) socket.on("error", () => {});
  client.once("close", (code) => void toBrowser.drained().then(() => closeSocket(browser, code)));
  browser.once("close", (code) => {
    for (const handler of onReply.values()) void Promise.resolve(handler(GONE)).catch(fail);
    onReply.clear();
    void toClient.drained().then(() => closeSocket(client, code, "The browser has gone."));
  });
}
