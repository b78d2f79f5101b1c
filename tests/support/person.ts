import { waitFor } from "./wait.js";

export type Script<T> = string | ((arg: any) => T | Promise<T>);

export interface Tab {
  url(): Promise<string>;
  goto(url: string): Promise<void>;
  /** Runs an expression, or a function with `arg`, in the page. Both `arg` and the result travel as JSON. */
  evaluate<T = any>(script: Script<T>, arg?: unknown): Promise<T>;
  close(): Promise<void>;
}

export interface JarCookie {
  name: string;
  value: string;
  domain: string;
  path: string;
  httpOnly: boolean;
  secure: boolean;
  /** In seconds; -1 for a session cookie. */
  expires: number;
  /** Absent when the site did not say. */
  sameSite?: string;
  priority?: string;
}

/** Uses a browser as its owner would, with none of PSP's code. */
export interface Person {
  open(url: string): Promise<Tab>;
  tabs(): Promise<Tab[]>;
  cookies(): Promise<JarCookie[]>;
  /** Lets go of the browser and leaves its tabs open. The next call connects again. */
  disconnect(): Promise<void>;
}

/** The least that a protocol must offer for a tab. */
export interface RawTab extends Pick<Tab, "url" | "close"> {
  navigate(url: string): Promise<void>;
  /** Evaluates an expression that gives a promise of a string. */
  run(expression: string): Promise<string>;
}

export function expressionOf(script: Script<unknown>, arg?: unknown) {
  const call =
    typeof script === "string"
      ? `(0, eval)(${JSON.stringify(script)})`
      : `(${script})(${JSON.stringify(arg)})`;
  // tsx wraps named functions in __name, which the page lacks.
  return `(async (__name) => JSON.stringify({ value: await ${call} }))((f) => f)`;
}

export function tabOver(raw: RawTab): Tab {
  const evaluate: Tab["evaluate"] = async (script, arg) =>
    JSON.parse(await raw.run(expressionOf(script, arg))).value;
  return {
    url: raw.url,
    close: raw.close,
    evaluate,
    async goto(url) {
      await raw.navigate(url);
      const loaded = `document.readyState === "complete" && (location.href !== "about:blank" || ${url === "about:blank"})`;
      await waitFor(`${url} to load`, () => evaluate(loaded));
    },
  };
}

export async function openIn(tab: Tab, url: string) {
  await tab.goto(url);
  return tab;
}

/** Opens `url` in a new tab for the length of `work`. */
export async function visit<T>(person: Person, url: string, work: (tab: Tab) => Promise<T>) {
  const tab = await person.open(url);
  try {
    return await work(tab);
  } finally {
    await tab.close();
  }
}
