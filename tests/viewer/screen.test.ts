import { expect, test } from "vitest";
import { FrameFlow } from "../../src/viewer/screen.js";

test("a frame that was overtaken is dropped, but a clock that is set back stops nothing", () => {
  const sent: string[] = [];
  const flow = new FrameFlow({
    send: (message) => message instanceof Uint8Array && sent.push(String(message)),
    listen: () => () => {},
  });
  for (const timestamp of [1000, 1000.2, 1000.1, 400, 400.1]) {
    const metadata = { timestamp, deviceWidth: 8, deviceHeight: 8 };
    flow.offer({ data: btoa(String(timestamp)), metadata, sessionId: 1 } as never, 1);
    flow.painted();
  }
  expect(sent).toEqual(["1000", "1000.2", "400", "400.1"]);
});
