import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ROUTES } from "../../src/contract/api.js";
import { readSettings } from "../../src/system/settings.js";
import { runCli } from "../support/cli.js";
import { KEY } from "../support/sessions.js";

// No Docker engine runs these files, so they are held to the package and the command that they use.

const linesOf = (path: string) =>
  readFileSync(path, "utf8")
    .replace(/\\\r?\n/g, "")
    .split(/\r?\n/)
    .filter((line) => line.trim() !== "" && !line.trim().startsWith("#"));
const dockerfile = linesOf("Dockerfile");
const compose = linesOf("compose.yaml").join("\n");
const given = (instruction: string) =>
  dockerfile.flatMap((line) =>
    line.startsWith(`${instruction} `) ? [line.slice(instruction.length + 1)] : [],
  );
const { bin, engines, scripts } = JSON.parse(readFileSync("package.json", "utf8"));

test("the image gets what the build needs, and nothing else of the clone", () => {
  const [first, ...rules] = linesOf(".dockerignore");
  const admitted = rules.filter((rule) => rule.startsWith("!")).map((rule) => rule.slice(1));
  expect(first).toBe("*");
  expect(admitted.filter((path) => !existsSync(path))).toEqual([]);
  const builder = /node (\w+)\//.exec(scripts.build)![1];
  expect(admitted).toEqual(
    expect.arrayContaining([builder, "src", "ui", "package-lock.json", "tsconfig.json"]),
  );
  for (const image of given("FROM"))
    expect(Number(/^node:(\d+)-/.exec(image)![1])).toBeGreaterThanOrEqual(Number(engines.node.slice(2)));
});

test("it starts a command that exists, as an ordinary user, and watches a public route", async () => {
  expect(given("RUN").join()).toContain(`ln -s /psp/${bin.psp} /usr/local/bin/psp`);
  expect(given("USER")).toEqual(["node"]);
  expect(JSON.parse(given("ENTRYPOINT")[0]).at(-1)).toBe("psp");
  const [command, ...args] = JSON.parse(given("CMD")[0]) as string[];
  const { stdout: help } = await runCli([command, "--help"]);
  expect(help).toContain(`Usage: psp ${command}`);
  for (const flag of args.filter((arg) => arg.startsWith("--"))) expect(help).toContain(`${flag} <`);
  const [port] = given("EXPOSE");
  expect(help).toMatch(new RegExp(`--port <[^-]*${port}`));
  expect(given("HEALTHCHECK")[0]).toContain(`:${port}${ROUTES.getHealth.path}'`);
  expect(compose).toContain(`- 127.0.0.1:${port}:${port}`);
});

test("Compose joins the server to its database, and has no default secret", () => {
  const secrets = { POSTGRES_PASSWORD: "password", PSP_API_KEY: "admin-key", PSP_ENCRYPTION_KEY: KEY };
  const filled = compose.replace(/\$\{(\w+):\?[^}]+\}/g, (_, name) => secrets[name]);
  expect(filled).not.toContain("$");
  const env = Object.fromEntries(
    [...filled.matchAll(/^ {6}([A-Z_]+): (.+)$/gm)].map((found) => found.slice(1)),
  );
  const settings = readSettings(env);
  expect(settings).toMatchObject({ apiKey: "admin-key", encryptionKey: KEY });
  const { username, password, hostname, pathname } = new URL(settings.databaseUrl!);
  expect([username, password, pathname]).toEqual([env.POSTGRES_USER, "password", `/${env.POSTGRES_USER}`]);
  expect(env.POSTGRES_PASSWORD).toBe("password");
  expect(compose).toContain(`\n  ${hostname}:\n    image: postgres:`);
  for (const name of Object.keys(secrets))
    expect(readFileSync("docs/team.md", "utf8")).toContain(`${name}=$(`);
});
