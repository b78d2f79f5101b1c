export { plural } from "../../base/words.js";

/** Sites choose the names that PSP prints, so control characters are shown, never sent to the terminal. */
export function printable(text: string): string {
  return text.replace(
    /[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Rows as aligned columns. A very wide cell pushes its own row along, not every row. */
export function table(rows: string[][], indent = ""): string {
  const cells = rows.map((row) => row.map((cell) => printable(cell).replaceAll("\n", "\\n")));
  const widths: number[] = [];
  for (const row of cells) {
    row.forEach((cell, column) => {
      widths[column] = Math.max(widths[column] ?? 0, Math.min(cell.length, 48));
    });
  }
  const line = (row: string[]): string =>
    row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return cells.map((row) => (indent + line(row)).trimEnd()).join("\n");
}

export function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}
