import { appendFileSync } from "node:fs";
import type { GatewayEvent } from "../gateway/gateway.js";
import { writeError } from "../system/files.js";

const MOST_REFUSALS = 20;
const REFUSAL_WINDOW_MS = 60_000;

export interface BridgeLog {
  line(text: string): void;
  event(event: GatewayEvent): void;
}

/** To the terminal, and to a file if one is named. No line holds a token or a page's address. */
export function openLog(say: (line: string) => void, file: string | undefined): BridgeLog {
  const append = (text: string): void => {
    if (file !== undefined) appendFileSync(file, text, { mode: 0o600 });
  };
  try {
    append("");
  } catch (error) {
    throw writeError(String(file), error);
  }
  const line = (text: string): void => {
    const stamped = `${new Date().toISOString()} ${text}`;
    say(stamped);
    try {
      append(`${stamped}\n`);
    } catch (error) {
      say(`${writeError(String(file), error).message} The log goes on here alone.`);
      file = undefined;
    }
  };

  let refusals = { count: 0, since: 0 };
  return {
    line,
    event(event) {
      const { peer } = event;
      if (event.type === "connected") line(`${peer} connected`);
      if (event.type === "disconnected")
        line(`${peer} disconnected${event.code === 1006 ? " abruptly" : ""}`);
      if (event.type === "quit") line(`${peer} asked the browser to quit, which only ends its connection`);
      if (event.type !== "refused") return;
      // Anyone who can reach the port can cause these, and must not be able to fill the disk.
      if (Date.now() - refusals.since > REFUSAL_WINDOW_MS) refusals = { count: 0, since: Date.now() };
      if (++refusals.count <= MOST_REFUSALS) line(`${peer} was refused: ${event.reason}`);
      else if (refusals.count === MOST_REFUSALS + 1)
        line("Further refusals within this minute are not logged.");
    },
  };
}
