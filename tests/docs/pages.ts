import { readdirSync, readFileSync } from "node:fs";

export const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

const FENCE = /^```(\w*)\n(.*?)^```$/gms;

export const blocksOf = (page: string) =>
  [...readFileSync(page, "utf8").matchAll(FENCE)].map(([, language, text]) => ({ language, text }));

export const proseOf = (page: string) => readFileSync(page, "utf8").replace(FENCE, "");

/** The anchors that GitHub gives a page's headings. */
export const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

/** The arguments of each `psp` command in a shell line. */
export function pspCalls(line: string) {
  const words = line.replace(/(^|\s)#.*/, "").match(/(?:[^\s'"]|'[^']*'|"[^"]*")+/g) ?? [];
  return words.flatMap((word, at) => {
    if (word !== "psp" || !/^(|\||--|host|\w+=.*)$/.test(words[at - 1] ?? "")) return [];
    const end = words.findIndex((other, index) => index > at && /^(\||&|&&|<|>)$/.test(other));
    return [
      words.slice(at + 1, end === -1 ? undefined : end).map((arg) => arg.replace(/^(['"])(.*)\1$/, "$2")),
    ];
  });
}
