import type { Question, ViewInput } from "../contract/live-view.js";
import { type CdpSession, ignoreGone } from "../driver/cdp/session.js";
import type { FileChunk, SelectList } from "../page/live/api.js";
import type { FrameScript } from "./frame-script.js";

const MAX_UPLOAD_BYTES = 100 * 1024 * 1024;

export type Answer = Omit<Extract<ViewInput, { type: "answer" }>, "type" | "id">;

export interface OpenQuestion {
  readonly id: number;
  readonly question: Question;
  answer(answer: Answer): Promise<unknown>;
  addChunk?(chunk: FileChunk): Promise<unknown>;
}

let lastId = 0;

/** One tab's open dialogs, lists and file prompts. They stay open while the tab is in the background. */
export class Questions {
  #open: OpenQuestion[] = [];

  constructor(private readonly onChange: () => void) {}

  /** The latest, since a dialog holds up whatever was asked before it. */
  get current(): OpenQuestion | undefined {
    return this.#open.at(-1);
  }

  async answer(id: number, answer: Answer): Promise<void> {
    const asked = this.#open.find((one) => one.id === id);
    this.#withdraw((one) => one === asked);
    await asked?.answer(answer);
  }

  async addChunk(id: number, chunk: FileChunk): Promise<void> {
    await this.#open.find((one) => one.id === id)?.addChunk?.(chunk);
  }

  withdraw(...kinds: Question["kind"][]): void {
    this.#withdraw(({ question }) => kinds.includes(question.kind));
  }

  #withdraw(test: (asked: OpenQuestion) => boolean): void {
    if (!this.#open.some(test)) return;
    this.#open = this.#open.filter((one) => !test(one));
    this.onChange();
  }

  #ask(question: Question, answer: OpenQuestion["answer"], addChunk?: OpenQuestion["addChunk"]): void {
    this.#open.push({ id: ++lastId, question, answer, addChunk });
    this.onChange();
  }

  followDialogs(session: CdpSession): void {
    session.on("Page.javascriptDialogOpening", ({ type, url, message, defaultPrompt = "" }) =>
      this.#ask({ kind: type, host: hostOf(url), message, text: defaultPrompt }, ({ accept, text }) =>
        session.send("Page.handleJavaScriptDialog", { accept, promptText: text }),
      ),
    );
    session.on("Page.javascriptDialogClosed", () =>
      this.withdraw("alert", "confirm", "prompt", "beforeunload"),
    );
  }

  followAuthentication(session: CdpSession): void {
    session.on("Fetch.requestPaused", ({ requestId }) => {
      session.send("Fetch.continueRequest", { requestId }).catch(ignoreGone);
    });
    session.on("Fetch.authRequired", ({ requestId, authChallenge: { origin, source } }) =>
      this.#ask(
        { kind: "auth", host: origin, proxy: source === "Proxy" },
        ({ accept, text = "", password = "" }) =>
          session.send("Fetch.continueWithAuth", {
            requestId,
            authChallengeResponse: accept
              ? { response: "ProvideCredentials", username: text, password }
              : { response: "CancelAuth" },
          }),
      ),
    );
  }

  async askChoice(script: FrameScript, { box, ...list }: SelectList): Promise<void> {
    const { x, y } = await script.offset();
    this.withdraw("select");
    this.#ask(
      { kind: "select", ...list, box: { ...box, x: box.x + x, y: box.y + y } },
      ({ accept, index = -1 }) => script.call("choose", accept ? index : -1),
    );
  }

  /** The bytes go straight into the page, so no path on the browser's machine is ever named. */
  async askFiles(script: FrameScript, input: number, multiple: boolean): Promise<void> {
    const accept = await script.call("acceptOf", null, input);
    let bytes = 0;
    this.withdraw("files");
    this.#ask(
      { kind: "files", multiple, accept, maxBytes: MAX_UPLOAD_BYTES },
      (answer) => script.call("giveFiles", answer.accept && bytes <= MAX_UPLOAD_BYTES, input),
      async (chunk) => {
        bytes += Buffer.byteLength(chunk.base64, "base64");
        if (bytes <= MAX_UPLOAD_BYTES && (multiple || chunk.index === 0))
          await script.call("addChunk", chunk);
      },
    );
  }
}

function hostOf(url: string): string {
  return URL.canParse(url) ? new URL(url).host : "";
}
