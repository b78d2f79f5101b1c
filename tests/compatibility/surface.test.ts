// surface.txt shows a reviewer which public names a change adds or removes. It freezes nothing:
// update it with `vitest -u`, and give a removed name an upgrade step in CHANGELOG.md.
import { expect, test } from "vitest";
import * as z from "zod";
import { clientMessageSchema, serverMessageSchema } from "../../src/contract/api.js";
import { startMcpWorld } from "../mcp/support.js";
import { libraryUrl } from "../support/cli.js";
import { declaredCommands } from "../support/commands.js";
import { startServer } from "../support/server.js";

async function library() {
  const lines = [];
  for (const entry of ["index", "adapters", "playwright-test"])
    lines.push(...Object.keys(await import(libraryUrl(entry))).map((name) => `export ${entry} ${name}`));
  const { sessions } = await import(libraryUrl("index"));
  return [...lines, ...Object.keys(sessions).map((method) => `export index sessions.${method}`)];
}

function commands() {
  return declaredCommands().commands.map((command) =>
    ["command", command.name(), ...command.options.map(({ long }) => long).sort()].join(" "),
  );
}

async function routes() {
  await using server = await startServer();
  const { paths } = await server.admin.call("GET", "/openapi.json");
  return Object.entries<object>(paths).map(
    ([path, methods]) => `route ${path} ${Object.keys(methods).sort().join(" ").toUpperCase()}`,
  );
}

function messages() {
  return Object.entries({ client: clientMessageSchema, server: serverMessageSchema }).flatMap(
    ([side, union]) =>
      union.options.flatMap((message) => {
        const { const: only, enum: types = [only] }: any = z.toJSONSchema(message.shape.type);
        return types.map((type: string) => `message ${side} ${type}`);
      }),
  );
}

async function tools() {
  await using world = await startMcpWorld();
  const { tools } = await (await world.agent(["--no-browser-tools"])).client.listTools();
  return tools.map(({ name }) => `tool ${name}`);
}

test("surface.txt lists the exports, commands, routes, messages and tools", async () => {
  const lines = (await Promise.all([library(), commands(), routes(), messages(), tools()])).flat();
  await expect(`${[...new Set(lines)].sort().join("\n")}\n`).toMatchFileSnapshot("surface.txt");
});
