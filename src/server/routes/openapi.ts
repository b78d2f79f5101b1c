import * as z from "zod";
import * as api from "../../contract/api.js";
import { manifestSchema } from "../../contract/manifest.js";
import { sessionSchema } from "../../session/schema.js";
import { sealedSchema } from "../../session/seal.js";
import { packageVersion } from "../../system/version.js";
import type { Need } from "../context.js";
import type { Core } from "../core/core.js";

const NEEDS = {
  see: "Needs any share of the session.",
  read: "Needs the read permission.",
  write: "Needs the write permission.",
  connect: "Needs the connect permission.",
  own: "For the session's owner.",
};
const CONDITIONAL = ["updateSession", "deleteSession", "saveContents", "rollbackSession"];

/** The OpenAPI document is made from the registered routes, so it cannot drift from them. */
export function openApiRoute(core: Core): void {
  let json: Buffer | undefined;
  core.route("getOpenApi", async () => {
    json ??= Buffer.from(JSON.stringify(openApi(core.served)));
    return json;
  });
}

function openApi(routes: Core["served"]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const [name, need] of routes) {
    const spec = api.ROUTES[name];
    const path = spec.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [spec.method.toLowerCase()]: operationOf(name, spec, need) };
  }
  const schemas = {
    Session: sessionSchema,
    SessionFields: z.union([
      sessionSchema.extend({ browserContext: sessionSchema.shape.browserContext.partial() }).partial(),
      sealedSchema.extend({ name: z.string().optional() }),
    ]),
    SealedSession: sealedSchema,
    Manifest: manifestSchema,
    Error: api.errorSchema,
    ClientMessage: api.clientMessageSchema,
    ServerMessage: api.serverMessageSchema,
  };
  return {
    openapi: "3.1.0",
    info: {
      title: "PSP server",
      version: packageVersion(),
      description: `The WebSocket at ${api.SOCKET_PATH} takes ClientMessage and sends ServerMessage.`,
    },
    security: [{ apiKey: [] }],
    paths,
    components: {
      securitySchemes: { apiKey: { type: "http", scheme: "bearer" } },
      schemas: Object.fromEntries(
        Object.entries(schemas).map(([name, schema]) => [name, jsonSchemaOf(schema)]),
      ),
    },
  };
}

function operationOf(name: string, spec: api.RouteSpec, need: Need | undefined): object {
  const { summary, path, query, body, response, status = response ? 200 : 204 } = spec;
  const text = { type: "string" };
  const { properties = {}, required = [] } = query ? jsonSchemaOf(query) : {};
  const type = response instanceof z.ZodString ? "text/plain" : "application/json";
  return {
    operationId: name,
    summary,
    description: need && NEEDS[need],
    "x-psp-permission": need,
    security: spec.public ? [] : undefined,
    parameters: [
      ...[...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
        name,
        in: "path",
        required: true,
        schema: text,
      })),
      ...Object.entries(properties).map(([name, schema]) => ({
        name,
        in: "query",
        required: required.includes(name),
        schema,
      })),
      ...(CONDITIONAL.includes(name) ? [{ name: "If-Match", in: "header", schema: text }] : []),
    ],
    requestBody: body && { content: { "application/json": { schema: jsonSchemaOf(body) } } },
    responses: {
      [status]: { description: "Done.", content: response && { [type]: { schema: jsonSchemaOf(response) } } },
      default: {
        description: "A refusal or a failure.",
        content: { "application/json": { schema: { $ref: "#/components/schemas/Error" } } },
      },
    },
  };
}

/** Uses zod's input form, which allows unknown fields, so that a later addition breaks no generated client. */
function jsonSchemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return rest;
}
