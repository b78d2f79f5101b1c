import type { Socket } from "node:net";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type RunningBrowser, sessionsFrom } from "../../src/driver/cdp/running-browser.js";
import { type Channel, toJson } from "../../src/driver/channel.js";
import { interactions } from "../../src/gateway/interaction.js";
import { type ListeningGateway, listenGateway } from "../../src/gateway/listen.js";
import { damaged, fuzzing } from "../support/fuzz.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { rawSocket, TOKEN } from "./support.js";

const dir = tempDir();
let gateway: ListeningGateway;
const passed: { method: string; params: any }[] = [];
const channels = new Set<Channel>();
let newest: { say(json: Buffer): void; close(): Promise<void> };

/** In the browser's place, so that the test sees exactly what the gateway lets through. It agrees to everything. */
async function openChannel() {
  const hungUp = new EventTarget();
  const side = {
    say: (_: Buffer) => {},
    async close() {
      channels.delete(channel);
      hungUp.dispatchEvent(new Event("close"));
    },
  };
  const channel: Channel = {
    async send(message) {
      const { id, method, params } = JSON.parse(JSON.stringify(message));
      passed.push({ method, params });
      side.say(toJson({ id, result: { browserContextIds: [], targetInfos: [] } }));
    },
    listen(receive) {
      side.say = receive;
    },
    closed: new Promise((done) => hungUp.addEventListener("close", () => done())),
    close: side.close,
  };
  channels.add(channel);
  newest = side;
  return channel;
}

beforeAll(async () => {
  const browser: RunningBrowser = {
    ...sessionsFrom(openChannel),
    debuggingPort: "9222",
    exited: new Promise(() => {}),
    close: async () => {},
  };
  gateway = await listenGateway({
    browser,
    gate: { token: TOKEN },
    confine: { filesIn: dir.path },
    stages: (link) => [interactions(() => {}, link)],
  });
});

afterAll(async () => {
  await gateway.close();
  dir[Symbol.dispose]();
});

/** Every client has been let go of on both sides, and a new one is served. */
async function expectUnharmed() {
  await waitFor("the connections to end", () => gateway.clients() === 0 && channels.size === 1);
  const { exchange, socket, closed } = await rawSocket(gateway.cdpUrl);
  expect(await exchange('{"id":7,"method":"Browser.getVersion"}')).toMatchObject({ id: 7, result: {} });
  socket.close();
  await closed;
}

const path = dir.file("private.txt");
const scheme = fc.mixedCase(
  fc.constantFrom("file:", "chrome:", "view-source:file:", "blob:file:", "http:", "data:"),
);
const address = fc
  .tuple(fc.constantFrom("", " ", "\t", "\0"), scheme, fc.constantFrom(`//${path}`, "//site.test/", ""))
  .map((parts) => parts.join(""));
const value = fc.oneof(address, fc.constant(path), fc.constant([path]), fc.jsonValue({ maxDepth: 2 }));
const names =
  "url files paths downloadPath behavior name path data guid offset id message timeoutMs targetId";
const plain = fc.record({
  id: fc.oneof(fc.nat(), fc.integer({ min: 2 ** 31 - 2 ** 24, max: 2 ** 31 - 2 ** 24 + 50 })),
  method: fc.constantFrom(
    ...`Page.navigate Target.createTarget DOM.setFileInputFiles Browser.setDownloadBehavior Target.getTargets
    Target.createBrowserContext Target.attachToTarget Input.dispatchDragEvent Browser.crash PSP.writeUpload
    PSP.readDownload PSP.beginInteraction PSP.endInteraction constructor.name`.split(/\s+/),
  ),
  params: fc.oneof(
    fc.record({ url: address }),
    fc.record({ files: value }),
    fc.dictionary(fc.constantFrom(...names.split(" ")), value, { maxKeys: 4 }),
  ),
});
const wrapped = plain.map((inner) => ({
  id: inner.id,
  method: "Target.sendMessageToTarget",
  params: { message: JSON.stringify(inner) },
}));
const command = fc.oneof({ arbitrary: plain, weight: 4 }, wrapped);
const bytesOf = (message: unknown) => Buffer.from(JSON.stringify(message));

function expectConfined({ method, params }: (typeof passed)[number]) {
  if (method === "Target.sendMessageToTarget") return expectConfined(JSON.parse(params.message));
  expect(method).not.toMatch(/^(PSP\.|Browser\.(crash|close)$)/);
  if (/^(Page\.navigate|Target\.createTarget)$/.test(method) && params.url)
    expect(new URL(params.url).protocol).toMatch(/^(https?|data|about):$/);
  if (method === "Browser.setDownloadBehavior") expect(params.downloadPath).toContain("psp-files-");
  expect([params.files ?? [], params.paths ?? []].flat()).toEqual([]);
}

test("any frame gets one answer, and nothing that reaches the browser names the host's disk", async () => {
  const { socket, exchange } = await rawSocket(gateway.cdpUrl);
  let answers = 0;
  let frames = 0;
  socket.on("message", () => answers++);
  const frame = fc.oneof(
    { arbitrary: command.map((one) => ({ bytes: bytesOf(one), id: one.id })), weight: 3 },
    command.chain((one) => damaged(bytesOf(one))).map((bytes) => ({ bytes, id: undefined })),
    fc.json().map((text) => ({ bytes: Buffer.from(text), id: undefined })),
  );
  passed.length = 0;
  await fc.assert(
    fc.asyncProperty(frame, async ({ bytes, id }) => {
      const from = passed.length;
      frames++;
      const answer = await exchange(bytes);
      expect("result" in answer).not.toBe("error" in answer);
      if (id !== undefined) expect(answer.id).toBe(id);
      for (const one of passed.slice(from)) expectConfined(one);
    }),
    fuzzing(1500),
  );
  expect(answers).toBe(frames);
  // Refusing everything would pass the above.
  expect(
    passed.filter(({ method, params }) => method === "Page.navigate" && params.url).length,
  ).toBeGreaterThan(0);
  socket.close();
  await expectUnharmed();
});

test("bytes that are no WebSocket frame end only their own connection", async () => {
  const payload = bytesOf({ id: 1, method: "Target.getTargets" });
  const valid = Buffer.concat([Buffer.from([0x81, 0x80 | payload.length, 0, 0, 0, 0]), payload]);
  await fc.assert(
    fc.asyncProperty(fc.oneof(damaged(valid), fc.uint8Array({ maxLength: 40 })), async (bytes) => {
      const { socket, closed } = await rawSocket(gateway.cdpUrl);
      (socket as unknown as { _socket: Socket })._socket.end(bytes);
      await closed;
    }),
    fuzzing(100),
  );
  await expectUnharmed();
});

test("whatever the browser sends before it hangs up, the client is told that it has gone", async () => {
  const event = fc.record({
    method: fc.constantFrom("Target.attachedToTarget", "Target.detachedFromTarget", "Target.targetCreated"),
    params: fc.oneof(
      fc.jsonValue({ maxDepth: 1 }),
      fc.record({ targetInfo: fc.oneof(value, fc.record({ url: value })) }),
    ),
  });
  const frames = fc.array(
    fc.oneof(
      event.map(bytesOf),
      event.chain((one) => damaged(bytesOf(one))),
    ),
    { maxLength: 4 },
  );
  await fc.assert(
    fc.asyncProperty(frames, async (all) => {
      const { closed } = await rawSocket(gateway.cdpUrl);
      for (const frame of all) newest.say(Buffer.from(String(frame)));
      await newest.close();
      expect(await closed).toBe(1011);
    }),
    fuzzing(100),
  );
  await expectUnharmed();
});
