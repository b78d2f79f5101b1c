const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f", v: "\v" };

// In turn: $'...', '...', "...", an escape, the end of a command, a gap, bare text, a stray mark.
const PIECE =
  /\$'((?:[^'\\]|\\.)*)'|'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([;&|\n])|(\s)|([^\s'"\\;&|$]+|\$)|(.)/gs;

/**
 * The words of each command in text copied for a POSIX shell or for Windows' cmd. Nothing is
 * expanded or run. Undefined when a quote is left open.
 */
export function splitCommands(copied: string): string[][] | undefined {
  let text = copied.replace(/\r\n?/g, "\n");
  const forCmd = /^\s*curl(\.exe)? +(--?\S+ +)*\^"/im.test(text) || /" \^ *\n/.test(text);
  text = forCmd ? text.replace(/\^ *\n|\^(.)/g, "$1") : text.replace(/(?<= )[\\`] *\n/g, "");

  const commands: string[][] = [[]];
  let word: string | undefined;
  for (const [, ansi, single, double, escaped, end, gap, bare, stray] of `${text}\n`.matchAll(PIECE)) {
    if (stray !== undefined) return undefined;
    if (end !== undefined || gap !== undefined) {
      if (word !== undefined) commands.at(-1)?.push(word);
      if (end !== undefined) commands.push([]);
      word = undefined;
    } else if (escaped !== "\n") {
      const quoted = ansi === undefined ? double?.replace(/\\(["\\$`])/g, "$1") : unescapeAnsi(ansi);
      word = (word ?? "") + (quoted ?? single ?? escaped ?? bare);
    }
  }
  return commands.filter((words) => words.length > 0);
}

function unescapeAnsi(text: string): string {
  return text.replace(
    /\\(?:x([\da-f]{1,2})|u([\da-f]{4})|([0-7]{1,3})|(.))/gis,
    (_, byte, unit, octal, other) =>
      other === undefined
        ? String.fromCharCode(Number.parseInt(byte ?? unit ?? octal, octal === undefined ? 16 : 8))
        : (ESCAPES[other] ?? other),
  );
}
