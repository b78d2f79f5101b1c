// Each line of surface.txt is a promise to users: see docs/contributing.md.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as z from "zod";
import { clientMessageSchema, serverMessageSchema } from "../../src/contract/api.js";
import { startMcpWorld } from "../mcp/support.js";
import { libraryUrl } from "../support/cli.js";
import { declaredCommands } from "../support/commands.js";
import { startServer } from "../support/server.js";

/** The fields of a JSON Schema, in any of its alternatives. Required ones end in `!`. */
function fieldsOf(schema: any = {}): string[] {
  const own = Object.keys(schema.properties ?? {}).map(
    (name) => name + (schema.required?.includes(name) ? "!" : ""),
  );
  return [...own, ...(schema.anyOf ?? schema.oneOf ?? []).flatMap(fieldsOf)];
}

const withParts = (whole: string, parts: string[]) => [whole, ...parts.map((part) => `${whole} ${part}`)];

async function library() {
  const lines = [];
  for (const entry of ["index", "adapters", "playwright-test"]) {
    for (const [name, value] of Object.entries(await import(libraryUrl(entry))))
      lines.push(
        ...withParts(`export ${entry} ${name}`, typeof value === "object" ? Object.keys(value!) : []),
      );
    const source = readFileSync(`src/${entry}.ts`, "utf8");
    const inLists = [...source.matchAll(/export (type )?\{([^}]*)\}/g)].flatMap(([, allTypes, names]) =>
      names.split(",").filter((name) => name.trim() && (allTypes || name.includes("type "))),
    );
    const types = [...inLists, ...(source.match(/(?<=^export (interface|type) )\w+/gm) ?? [])];
    lines.push(...types.map((name) => `type ${entry} ${name.trim().split(" ").at(-1)}`));
  }
  const errors = readFileSync("src/base/errors.ts", "utf8").matchAll(/^ {2}(\w+): "(\w+)",$/gm);
  return [...lines, ...[...errors].map(([, code, kind]) => `error ${code} ${kind}`)];
}

function commands() {
  return declaredCommands().commands.flatMap((command) =>
    withParts(`command ${command.name()}`, [
      ...command.registeredArguments.map((argument, n) => `argument ${n + 1}${argument.required ? "!" : ""}`),
      ...command.options.flatMap(({ long, required, argChoices }) =>
        withParts(`${long}${required ? "=" : ""}`, argChoices ?? []),
      ),
    ]),
  );
}

async function routes() {
  await using server = await startServer();
  const { paths } = await server.admin.call("GET", "/openapi.json");
  const json = (part: any) => fieldsOf(part?.content?.["application/json"]?.schema);
  return Object.entries<any>(paths).flatMap(([path, methods]) =>
    Object.entries<any>(methods).flatMap(([method, { parameters = [], requestBody, responses }]) =>
      withParts(`route ${path} ${method.toUpperCase()}`, [
        ...parameters.filter((one: any) => one.in !== "path").map((one: any) => `${one.in} ${one.name}`),
        ...json(requestBody).map((field) => `body ${field}`),
        ...Object.keys(responses)
          .filter((status) => status.startsWith("2"))
          .flatMap((status) => withParts(status, json(responses[status]))),
      ]),
    ),
  );
}

function messages() {
  return Object.entries({ client: clientMessageSchema, server: serverMessageSchema }).flatMap(
    ([side, union]) =>
      union.options.flatMap((message) => {
        const schema: any = z.toJSONSchema(message, { io: "input", unrepresentable: "any" });
        const { const: only, enum: types = [only] } = schema.properties.type;
        const fields = fieldsOf(schema).filter((field) => field !== "type!");
        return types.flatMap((type: string) => withParts(`message ${side} ${type}`, fields));
      }),
  );
}

async function tools() {
  await using world = await startMcpWorld();
  const { tools } = await (await world.agent(["--no-browser-tools"])).client.listTools();
  return tools.flatMap(({ name, inputSchema, outputSchema }) =>
    withParts(`tool ${name}`, [
      ...fieldsOf(inputSchema).map((field) => `takes ${field}`),
      ...fieldsOf(outputSchema).map((field) => `gives ${field}`),
    ]),
  );
}

test("the exports, commands, routes, messages and tools are those that were promised", async () => {
  const lines = (await Promise.all([library(), commands(), routes(), messages(), tools()])).flat();
  await expect(`${[...new Set(lines)].sort().join("\n")}\n`).toMatchFileSnapshot("surface.txt");
});
