import { PspError } from "../base/errors.js";
import { type Answer, type PageApi, type PageMethod, toPieces } from "../page/api.js";

/** PSP's page code, running in one frame. Calls may overlap, and start in the order made. */
export interface Frame {
  /** How many characters its answers have held so far. */
  readonly received: number;
  call<Method extends PageMethod>(
    method: Method,
    ...argument: Parameters<PageApi[Method]>
  ): Promise<Awaited<ReturnType<PageApi[Method]>>>;
}

/** Runs `call(method, text)` on the object that PAGE_SCRIPT evaluates to. It must send at once. */
export type Invoke = (method: string, text: string) => Promise<string>;

/** How long one call into a stub page may take, and one into a site's tab, which may be frozen. */
export const STUB_CALL_MS = 120_000;
export const TAB_CALL_MS = 5000;

/** The page code threw. Only the error's name is known, since its message may quote a value. */
export class PageError extends PspError {
  constructor(readonly errorName: string) {
    super("browser_error", `The browser answered with ${errorName}.`, "Try again.");
  }
}

export function frameOver(send: Invoke): Frame {
  let received = 0;
  const invoke: Invoke = async (method, text) => {
    const reply = await send(method, text);
    received += reply.length;
    return reply;
  };
  return {
    get received() {
      return received;
    },
    async call(method, ...[argument]) {
      const pieces = toPieces(JSON.stringify(argument ?? null));
      const replies = await Promise.all(
        pieces.map((piece, index) => invoke(index < pieces.length - 1 ? "push" : method, piece)),
      );
      let answer: Answer = JSON.parse(replies.at(-1) ?? "");
      if ("long" in answer) {
        const id = String(answer.long);
        const parts = await Promise.all(Array.from({ length: answer.pieces }, () => invoke("piece", id)));
        answer = JSON.parse(parts.join(""));
      }
      if ("error" in answer) throw new PageError(answer.error);
      return (answer as { value: never }).value;
    },
  };
}
