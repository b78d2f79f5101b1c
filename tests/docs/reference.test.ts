import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { transform } from "esbuild";
import { expect, test } from "vitest";
import { COMMANDS } from "../../src/cli/all-commands.js";
import { libraryUrl } from "../support/cli.js";
import { declaredCommands } from "../support/commands.js";
import { blocksOf, PAGES, proseOf, pspCalls } from "./pages.js";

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

test.each(PAGES)("%s names real commands, flags, exports and pages", async (page) => {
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

  for (const [link, path, anchor] of proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)) {
    const target = path ? join(dirname(page), path) : page;
    expect.soft(existsSync(target), link).toBe(true);
    if (!anchor || !existsSync(target)) continue;
    const headings = proseOf(target).match(/(?<=^#+ ).*/gm)!;
    expect
      .soft(
        headings.map((text) =>
          text
            .toLowerCase()
            .replace(/[^\w -]/g, "")
            .replaceAll(" ", "-"),
        ),
        link,
      )
      .toContain(anchor);
  }
});

test("the README lists every page, and the manual every command and export", async () => {
  for (const page of PAGES.slice(1)) expect.soft(proseOf("README.md")).toContain(`(${page})`);
  for (const command of declaredCommands().commands)
    expect(proseOf("docs/cli.md")).toContain(`\`${command.name()}\``);
  for (const name of Object.keys(await import(libraryUrl())))
    expect(proseOf("docs/library.md")).toContain(`\`${name}`);
});
