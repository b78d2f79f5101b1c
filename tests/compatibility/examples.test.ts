// An editor shows the doc comments of the built declarations, so those are what is read here.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { compile } from "../support/compile.js";

const ENTRIES = ["index", "adapters", "playwright-test"];
const DECLARATION =
  /(\/\*\*(?:(?!\*\/).)*\*\/\s*)?^export (?:declare )?(?:function|const|class|interface|type) (\w+)/gms;
const RE_EXPORT = /^export (?:type )?\{([^}]*)\}(?: from "(\..*)\.js")?;/gm;
const METHOD = /(\/\*\*(?:(?!\*\/).)*\*\/\s*)?^ {4}(\w+)[(:]/gms;

/** What an example may use without declaring it, beside PSP's own exports. */
const GIVEN = `
  import { readFile, writeFile } from "node:fs/promises";
  import { expect } from "@playwright/test";
  import { chromium, type Browser, type BrowserContext, type CDPSession, type Page } from "playwright-core";
  import type * as peers from "../../tests/peers/targets.js";
  declare const session: PSPSession, browser: Browser, context: BrowserContext, page: Page, cdp: CDPSession;
  declare const puppeteerBrowser: peers.puppeteer.Browser, driver: peers.selenium.WebDriver;
  declare const stagehand: peers.stagehand.Stagehand;`;

// Inside the repository, so that the declarations find the packages that they import.
let folder: string;
const exported = new Map<string, { entry: string; comment: string }>();

/** The names that a declaration file exports, each with its doc comment. */
function commentsIn(module: string): Map<string, string> {
  const text = readFileSync(`${module}.d.ts`, "utf8");
  const comments = new Map([...text.matchAll(DECLARATION)].map(([, comment = "", name]) => [name, comment]));
  for (const [, list, from] of text.matchAll(RE_EXPORT)) {
    for (const name of list.match(/\w+(?=\s*(,|$))/g) ?? []) {
      const source = from ?? new RegExp(`^import .*\\b${name}\\b.* from "(.*)\\.js"`, "m").exec(text)![1];
      comments.set(name, commentsIn(join(dirname(module), source)).get(name) ?? "");
    }
  }
  return comments;
}

function compileWith(config: object) {
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ extends: "../../tsconfig.json", ...config }));
  expect(compile(folder)).toMatchObject({ stdout: "", status: 0 });
}

beforeAll(() => {
  mkdirSync(".cache", { recursive: true });
  folder = mkdtempSync(".cache/examples-");
  const emit = { noEmit: false, noCheck: true, declaration: true, emitDeclarationOnly: true, outDir: "." };
  compileWith({ compilerOptions: emit, include: ENTRIES.map((entry) => `../../src/${entry}.ts`) });
  for (const entry of ENTRIES)
    for (const [name, comment] of commentsIn(join(folder, entry))) exported.set(name, { entry, comment });
  const sessions = readFileSync(join(folder, "library/sessions.d.ts"), "utf8").split("const sessions")[1];
  for (const [, comment = "", name] of sessions.matchAll(METHOD))
    exported.set(`sessions.${name}`, { entry: "index", comment });
});
afterAll(() => rmSync(folder, { recursive: true }));

const exampleIn = (comment: string) => /@example\s+(\S.*)\*\//s.exec(comment)?.[1].replace(/^\s*\* ?/gm, "");

test("every public export has a description and an example", () => {
  expect([...exported.keys()]).toEqual(
    expect.arrayContaining(["Target", "pspToCDP", "test", "sessions.get"]),
  );
  const lacking = [...exported].filter(
    ([, { comment }]) => !/^[/*\s]+\w/.test(comment) || !exampleIn(comment),
  );
  expect(lacking.map(([name]) => name)).toEqual([]);
});

test("the examples type-check", () => {
  const imports = [...exported]
    .filter(([name]) => !name.includes("."))
    .map(([name, { entry }]) => `import { ${name} } from "./${entry}.js";`);
  const examples = [...exported].map(([name, { comment }]) => `// ${name}\n{\n${exampleIn(comment)}}`);
  writeFileSync(join(folder, "examples.ts"), [...imports, GIVEN, ...examples].join("\n"));
  compileWith({
    compilerOptions: { rootDir: "../..", verbatimModuleSyntax: false },
    include: ["examples.ts"],
  });
});
