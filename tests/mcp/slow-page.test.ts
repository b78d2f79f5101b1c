import { expect, test, vi } from "vitest";
import { AgentSession } from "../../src/mcp/agent/agent-session.js";
import { Scrubber } from "../../src/session/secrets-scrub.js";

test("a token from a page that is slow to read is saved once the page answers", async () => {
  let answer = (_: Set<string>) => {};
  const checkpoint = vi.fn(async () => {});
  const loaded = new AgentSession(
    { name: "work", signal: new AbortController().signal, checkpoint } as never,
    {
      closed: new Promise(() => {}),
      cookieSecrets: async () => new Set(["a-renewed-token-0123456789"]),
      passwords: async () => [],
      storageSecrets: () => new Promise((resolve) => (answer = resolve)),
    } as never,
    { scrubber: new Scrubber(), onShouldClose() {}, onNotice() {} },
  );
  expect(await loaded.runExclusive(() => loaded.scan())).toMatchObject({ storageRead: false });
  // A save would hang on a page that shows a dialog, and hold up the step that answers it.
  expect(checkpoint).not.toHaveBeenCalled();
  answer(new Set());
  await expect.poll(() => checkpoint.mock.calls.length, { timeout: 30_000 }).toBe(1);
});
