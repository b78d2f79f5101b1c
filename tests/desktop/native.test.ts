import { expect, test, vi } from "vitest";
import { NativePointer } from "../../src/desktop/native.js";
import type { LiveTab } from "../../src/viewer/tab.js";

test("accelerated scroll goes on after a page that was navigating could not tell its size", async () => {
  const send = vi.fn().mockResolvedValue({ result: { value: [800, 600] } });
  const pointer = new NativePointer({ session: { send, on: () => () => {} } } as unknown as LiveTab);
  const wheel = () => pointer.send({ type: "pointer", action: "wheel", x: 0.5, y: 0.5, deltaY: 100 });
  send.mockRejectedValueOnce(new Error("Inspected target navigated or closed"));
  await expect(wheel()).rejects.toThrow("navigated");
  await wheel();
  expect(send).toHaveBeenLastCalledWith(
    "Input.dispatchMouseEvent",
    expect.objectContaining({ type: "mouseWheel", x: 400, y: 300, deltaY: 100 }),
  );
});
