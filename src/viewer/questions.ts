import type { Question, ViewInput } from "../contract/live-view.js";
import { type CdpSession, ignoreGone } from "../driver/cdp/session.js";
import type { Piece, SelectList } from "../page/live/api.js";
import type { Agent } from "./agent.js";

const MAX_UPLOAD_BYTES = 100 * 1024 * 1024;

export type Answer = Omit<Extract<ViewInput, { type: "answer" }>, "type" | "id">;

export interface Asked {
  readonly id: number;
  readonly question: Question;
  answer(answer: Answer): Promise<unknown>;
  take?(piece: Piece): Promise<unknown>;
}

let lastId = 0;

/** What one tab is waiting to be told. It keeps while the tab is in the background. */
export class Questions {
  #open: Asked[] = [];

  constructor(private readonly onChange: () => void) {}

  /** The latest, since a dialog holds up whatever was asked before it. */
  get current(): Asked | undefined {
    return this.#open.at(-1);
  }

  async answer(id: number, answer: Answer): Promise<void> {
    const asked = this.#open.find((one) => one.id === id);
    this.#withdraw((one) => one === asked);
    await asked?.answer(answer);
  }

  async take(id: number, piece: Piece): Promise<void> {
    await this.#open.find((one) => one.id === id)?.take?.(piece);
  }

  withdraw(...kinds: Question["kind"][]): void {
    this.#withdraw(({ question }) => kinds.includes(question.kind));
  }

  #withdraw(test: (asked: Asked) => boolean): void {
    if (!this.#open.some(test)) return;
    this.#open = this.#open.filter((one) => !test(one));
    this.onChange();
  }

  #ask(question: Question, answer: Asked["answer"], take?: Asked["take"]): void {
    this.#open.push({ id: ++lastId, question, answer, take });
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

  async askChoice(agent: Agent, { box, ...list }: SelectList): Promise<void> {
    const { x, y } = await agent.offset();
    this.withdraw("select");
    this.#ask(
      { kind: "select", ...list, box: { ...box, x: box.x + x, y: box.y + y } },
      ({ accept, index = -1 }) => agent.call("choose", accept ? index : -1),
    );
  }

  /** The bytes go straight into the page, so no path on the browser's machine is ever named. */
  async askFiles(agent: Agent, input: number, multiple: boolean): Promise<void> {
    const accept = await agent.call("acceptOf", null, input);
    let bytes = 0;
    this.withdraw("files");
    this.#ask(
      { kind: "files", multiple, accept, maxBytes: MAX_UPLOAD_BYTES },
      (answer) => agent.call("giveFiles", answer.accept && bytes <= MAX_UPLOAD_BYTES, input),
      async (piece) => {
        bytes += Buffer.byteLength(piece.base64, "base64");
        if (bytes <= MAX_UPLOAD_BYTES && (multiple || piece.index === 0)) await agent.call("addPiece", piece);
      },
    );
  }
}

function hostOf(url: string): string {
  return URL.canParse(url) ? new URL(url).host : "";
}
