import { parse } from "tldts";
import { PspError } from "../base/errors.js";

const SEARCH_URL = "https://www.google.com/search?q=%s";
const SCHEME =
  /^(https?|about|blob|chrome|data|devtools|file|filesystem|javascript|view-source):|^[a-z][\w+.-]*:\/\//i;

export interface TabsOptions {
  /** Where words that are no address go, with `%s` in their place. */
  searchUrl?: string;
}

/** Whether a viewer may see this. It must not reach the host's files or the browser's own pages, or run script. */
export function isWebPage(url: string): boolean {
  return /^$|^(https?|data|chrome-error):|^blob:(https?:|null)|^about:(blank|srcdoc)([?#]|$)/.test(url);
}

/** What an address bar makes of typed text. Errors do not quote it, since it may hold a secret. */
export function addressToUrl(typed: string, { searchUrl = SEARCH_URL }: TabsOptions = {}): string {
  const text = typed.trim();
  if (text === "") return "about:blank";
  const url = SCHEME.test(text) ? text : withScheme(text);
  if (!url || !URL.canParse(url))
    return searchUrl.replace("%s", encodeURIComponent(Buffer.from(text).toString()));
  const { href } = new URL(url);
  if (isWebPage(href)) return href;
  throw new PspError(
    "address_refused",
    "That kind of address cannot be opened here.",
    "Give an http or https address.",
  );
}

function withScheme(text: string): string | undefined {
  const [authority = ""] = text.split(/[/?#]/);
  // An email address, a number and words are all searched for.
  if (/[\s@]|^[\d.]{0,6}$/.test(authority) || !URL.canParse(`http://${text}`)) return undefined;
  const { hostname, isIp, isIcann, domain } = parse(new URL(`http://${text}`).hostname);
  if (isIp) return /^(\[|(\d+\.){3}\d)/.test(text) ? `http://${text}` : undefined;
  if (isIcann && domain) return `https://${text}`;
  const local = /(^|\.)localhost$|\.(local|internal|test|lan)$/.test(hostname ?? "");
  return local || /:\d+$/.test(authority) || text === `${authority}/` ? `http://${text}` : undefined;
}
