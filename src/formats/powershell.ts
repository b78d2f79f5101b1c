import type { Request } from "./headers.js";

const STRING = /"[^"`]*(?:(?:`.|"")[^"`]*)*"|'[^']*(?:''[^']*)*'/;
const ARGUMENT = `(${STRING.source})`;
const NEW_COOKIE = new RegExp(
  `Net\\.Cookie(?:\\]::new)?\\(\\s*${Array(4).fill(ARGUMENT).join("\\s*,\\s*")}\\s*\\)`,
  "gis",
);

export const WEB_REQUEST =
  /^[ \t]*(?:\$\w+ *= *)?(?:Invoke-WebRequest|Invoke-RestMethod)\s|^\$session\.Cookies\./im;

/** A string's text. Chrome writes each character outside ASCII as `$([char]233)`; nothing else is expanded. */
function unquote(literal = '""'): string {
  const body = literal.slice(1, -1);
  if (literal.startsWith("'")) return body.replaceAll("''", "'");
  return body.replace(/`(.)|"(")|\$\(\[char\](\d+)\)/gs, (_, escaped, quote, code) =>
    code === undefined ? (escaped ?? quote) : String.fromCharCode(Number(code)),
  );
}

/** A command for PowerShell, as a POSIX shell would spell it. */
export function powerShellToPosix(text: string): string {
  return text.replace(new RegExp(`\` *\\n|${ARGUMENT}`, "gs"), (_, literal?: string) =>
    literal === undefined ? " " : `'${unquote(literal).replaceAll("'", "'\\''")}'`,
  );
}

/** The script of "Copy as PowerShell". Its cookies name their domains. */
export function fromWebRequest(script: string): Request {
  const after = (lead: string): string | undefined => {
    const literal = new RegExp(`${lead}\\s*${ARGUMENT}`, "is").exec(script)?.[1];
    return literal && unquote(literal);
  };
  const headers = [
    ["user-agent", after("[.-]UserAgent *=?") ?? after("user-agent[\"']? *=")],
    ["authorization", after("\\bauthorization[\"']? *=")],
    ["cookie", after("\\bcookie[\"']? *=")],
  ].filter((header): header is [string, string] => header[1] !== undefined);
  const cookies = [...script.matchAll(NEW_COOKIE)].map(([, ...literals]) => {
    const [name, value, path, domain] = literals.map(unquote);
    return { name, value, path, domain };
  });
  return { url: after("-Uri"), headers, cookies };
}
