import { useEffect, useRef, useState } from "preact/hooks";
import type { ServerMessage } from "../../../src/contract/api.js";
import { onMessage } from "./feed.js";
import { type Problem, problemOf } from "./request.js";

export interface Load<T> {
  /** The latest answer, which stays while the next is fetched. */
  data?: T;
  problem?: Problem;
  reload(): void;
}

export type MessageFilter = (message: ServerMessage) => boolean;

export const about =
  (topic: "session" | "browser" | "run", id?: string): MessageFilter =>
  (message) =>
    message.type.startsWith(`${topic}.`) &&
    (id === undefined ||
      ("sessionId" in message && message.sessionId === id) ||
      ("runId" in message && message.runId === id));

/** However busy the server is, events cause no more than one request in this time. */
const PAUSE_MS = 500;
/** After one of these, what was last seen is still worth showing. */
const TEMPORARY_CODES = ["server_unreachable", "server_error", "database_unavailable", "rate_limited"];

/** Fetches now, when an input changes, and whenever the server sends a message that `filter` accepts. */
export function useLoad<T>(fetchData: () => Promise<T>, inputs: unknown[], filter?: MessageFilter): Load<T> {
  const [state, setState] = useState<Omit<Load<T>, "reload">>({});
  const reload = useRef(() => {});

  useEffect(() => {
    let latest = 0;
    let startedAt = 0;
    let fetching = false;
    let stale = false;
    let timer: number | undefined;

    const run = async (): Promise<void> => {
      const turn = ++latest;
      clearTimeout(timer);
      [fetching, stale, startedAt] = [true, false, performance.now()];
      try {
        const data = await fetchData();
        if (turn === latest) setState({ data });
      } catch (error) {
        const problem = problemOf(error);
        if (turn === latest)
          setState(({ data }) => ({
            problem,
            data: TEMPORARY_CODES.includes(problem.code) ? data : undefined,
          }));
      }
      if (turn !== latest) return;
      fetching = false;
      if (stale) runSoon();
    };
    const runSoon = (): void => {
      stale = true;
      clearTimeout(timer);
      if (!fetching) timer = window.setTimeout(run, startedAt + PAUSE_MS - performance.now());
    };

    reload.current = run;
    void run();
    const stop = onMessage((message) => {
      if (message.type === "subscribed" || filter?.(message)) runSoon();
    });
    return () => {
      latest++;
      reload.current = () => {};
      clearTimeout(timer);
      stop();
    };
  }, inputs);

  return { ...state, reload: () => reload.current() };
}
