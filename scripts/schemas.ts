import * as z from "zod";
import { manifestJsonSchema } from "../src/contract/manifest.js";
import { SCHEMA_URL, sessionSchema } from "../src/session/schema.js";
import { sealedSchema } from "../src/session/seal.js";

// As inputs, the schemas allow unknown fields, as the format does.
const jsonSchema = ($id: string, schema: z.ZodType) => ({ $id, ...z.toJSONSchema(schema, { io: "input" }) });

/** The contents of schema/, by file name. */
export const SCHEMAS = {
  "session.v2.json": jsonSchema(SCHEMA_URL, sessionSchema),
  "sealed.v1.json": jsonSchema("https://psp.dev/schema/sealed/v1.json", sealedSchema),
  "manifest.v1.json": manifestJsonSchema(),
};
