import { isUtf8 } from "node:buffer";
import { powerShellToPosix } from "./powershell.js";

const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f", v: "\v" };

// In turn: $'...', '...', "...", the end of a command, a gap or a comment, an escape, bare text, a
// stray mark. Within "...", two quotes are one, as in Firefox's copy for Windows. A backslash that
// stands alone ended a line before the lines were joined.
const SHELL_TOKEN =
  /\$'([^'\\]*(?:\\.[^'\\]*)*)'|'([^']*)'|"([^"\\]*(?:(?:\\.|"")[^"\\]*)*)"|([;&|\n])|(\s|(?<=\s)(?:#[^\n]*|\\ ))|\\(.)|([^\s'"\\;&|$]+|\$)|(.)/gs;

function asPosix(text: string): string {
  if (/^[^\n]* ` *\n|^PS |^curl\.exe [^'^]*`"/i.test(text)) return powerShellToPosix(text);
  // A copy for bash starts with a single quote, and its values may hold any of cmd's marks.
  const forCmd = /^[^']*"/.test(text) && /\s\^"|\s\^ *\n|\^%\^|\^\\\^"/.test(text);
  return forCmd ? text.replace(/\^ *\n|\^(.)/g, "$1") : text;
}

/**
 * The words of each command in text copied for a POSIX shell, cmd or PowerShell. Nothing is
 * expanded or run. Undefined when a quote is left open.
 */
export function splitCommands(copied: string): string[][] | undefined {
  const text = asPosix(copied.replace(/\r\n?/g, "\n").trimStart());
  const commands: string[][] = [[]];
  let word: string | undefined;
  for (const [, ansi, single, double, end, gap, escaped, bare, stray] of `${text}\n\n`.matchAll(
    SHELL_TOKEN,
  )) {
    if (stray !== undefined) return undefined;
    if (end !== undefined || gap !== undefined) {
      if (word !== undefined) commands.at(-1)?.push(word);
      if (end !== undefined && commands.at(-1)?.length) commands.push([]);
      word = undefined;
    } else if (escaped !== "\n") {
      // No command starts with an option: the line before has lost its mark of continuation.
      if (word === undefined && bare?.startsWith("-") && commands.length > 1 && !commands.at(-1)?.length)
        commands.pop();
      const quoted = ansi === undefined ? double?.replace(/\\(["\\$`])|"(")/g, "$1$2") : unescapeAnsi(ansi);
      word = (word ?? "") + (quoted ?? single ?? escaped ?? bare);
    }
  }
  return commands.filter((words) => words.length > 0);
}

function unescapeAnsi(text: string): string {
  return text.replace(
    /((?:\\x[\da-f]{2})+)|\\(?:x([\da-f])|u([\da-f]{4})|([0-7]{1,3})|(.))/gis,
    (_, run, digit, unit, octal, other) => {
      if (other !== undefined) return ESCAPES[other] ?? other;
      if (run === undefined)
        return String.fromCharCode(Number.parseInt(digit ?? unit ?? octal, octal === undefined ? 16 : 8));
      const bytes = Buffer.from(run.replace(/\\x/gi, ""), "hex");
      return bytes.toString(isUtf8(bytes) ? "utf8" : "latin1");
    },
  );
}
