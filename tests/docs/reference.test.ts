import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { transform } from "esbuild";
import { expect, test } from "vitest";
import { type ErrorCode, PspError } from "../../src/base/errors.js";
import { COMMANDS } from "../../src/cli/all-commands.js";
import { exitStatusOf } from "../../src/cli/print/error.js";
import { libraryUrl } from "../support/cli.js";
import { declaredCommands } from "../support/commands.js";
import { anchorsOf, blocksOf, PAGES, proseOf, pspCalls } from "./pages.js";

const MANUAL = PAGES.filter((page) => page.startsWith("docs/"));
const READMES = ["electron", "examples/chatgpt", "packages/adapters"].map((folder) => `${folder}/README.md`);

const sourcesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => /\.[cm]?tsx?$/.test(name))
    .map((name) => join(folder, name));

function expectToParse(line: string) {
  for (const args of pspCalls(line))
    expect.soft(() => declaredCommands().parse(args, { from: "user" }), line).not.toThrow();
}

test("the examples in --help are commands that PSP takes", () => {
  expect(() => declaredCommands().parse(pspCalls("psp list --tga x")[0], { from: "user" })).toThrow("--tga");
  for (const { examples } of Object.values(COMMANDS).flat()) {
    expect(examples).not.toEqual([]);
    examples.forEach(expectToParse);
  }
});

test.each(PAGES)("%s names real commands, flags and exports", async (page) => {
  for (const { language, text } of blocksOf(page)) {
    if (language === "sh") text.replaceAll("\\\n", "").split("\n").forEach(expectToParse);
    if (language === "json") JSON.parse(text);
    if (language !== "js" && language !== "ts") continue;
    await transform(text, { loader: language });
    for (const [, names, entry] of text.matchAll(/import \{([^}]+)\} from "@psp\/core\/?([\w-]*)"/g))
      expect(Object.keys(await import(libraryUrl(entry || "index")))).toEqual(
        expect.arrayContaining(names.match(/\w+/g)!),
      );
  }

  const { commands, options } = declaredCommands();
  for (const [span, name, rest] of proseOf(page).matchAll(/`psp ([a-z]+)([^`]*)`/g)) {
    const command = commands.find((one) => one.name() === name);
    const flags = [...options, ...(command?.options ?? [])].map(({ long }) => long);
    expect.soft(command, span).toBeDefined();
    expect.soft(flags, span).toEqual(expect.arrayContaining(rest.split(" -- ")[0].match(/--[\w-]+/g) ?? []));
  }
});

test.each([...PAGES, ...READMES])("%s has no broken link", (page) => {
  for (const [link, path, anchor] of proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)) {
    const target = path ? join(dirname(page), path) : page;
    expect.soft(existsSync(target), link).toBe(true);
    if (anchor && existsSync(target)) expect.soft(anchorsOf(target), link).toContain(anchor);
  }
});

test("every page that a message, comment or README names exists", () => {
  const files = [...READMES, "Dockerfile", "compose.yaml", ...["src", "ui"].flatMap(sourcesIn)];
  const named = files.flatMap((file) =>
    [...readFileSync(file, "utf8").matchAll(/\bdocs\/[\w-]+\.md/g)].map(([page]) => ({ file, page })),
  );
  expect(named).not.toEqual([]);
  expect(named.filter(({ page }) => !PAGES.includes(page))).toEqual([]);
});

test("the README lists every page, and the manual every command and export", async () => {
  for (const page of PAGES.slice(1)) expect.soft(proseOf("README.md")).toContain(`(${page})`);
  const manual = MANUAL.map((page) => readFileSync(page, "utf8")).join("\n");
  const commands = declaredCommands().commands.map((command) => command.name());
  expect(commands.filter((name) => !new RegExp(`(^|\`)psp ${name}\\b`, "m").test(manual))).toEqual([]);
  const exported = [await import(libraryUrl()), await import(libraryUrl("adapters"))].flatMap(Object.keys);
  expect(
    exported.filter((name) => !new RegExp(`\`${name}[\`(]|import \\{.*\\b${name}\\b`).test(manual)),
  ).toEqual([]);
});

test("every error code is listed once, under its exit status", () => {
  const sections = proseOf("docs/troubleshooting.md").split("### Exit status ").slice(1);
  const listed = sections.flatMap((section) =>
    [...section.matchAll(/^\| `(\w+)` \| .+ \| .+ \|$/gm)].map(([, code]) => `${code} ${section[0]}`),
  );
  const codes = readFileSync("src/base/errors.ts", "utf8").match(
    /(?<=^ {2})\w+(?=: "\w+",)/gm,
  ) as ErrorCode[];
  const real = codes.map((code) => `${code} ${exitStatusOf(new PspError(code, "", ""))}`);
  expect(listed.sort()).toEqual(real.sort());
});
