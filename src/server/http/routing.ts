import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type * as z from "zod";
import { PspError } from "../../base/errors.js";
import type { RouteSpec } from "../../contract/api.js";
import { describeIssues } from "../../session/validate.js";
import { authorize } from "../access/permissions.js";
import type { Catalog } from "../backend.js";
import type { Call, Handler, Need, SessionHandler } from "../context.js";
import type { AccessControl } from "./access-control.js";
import { SMALL_BODY_BYTES } from "./app.js";

export interface Registered {
  name: string;
  spec: RouteSpec;
  /** What the caller needs on the session in its path. */
  need?: Need;
}

/** These are frequent and reveal no session, so only their refusals are audited. */
const UNAUDITED = new Set(["beatLease", "getHealth", "getMetrics", "getOpenApi"]);

/** Turns route specs into Fastify's routes, and remembers them for the OpenAPI document. */
export class Routing {
  readonly registered: Registered[] = [];

  constructor(
    private readonly app: FastifyInstance,
    private readonly accessControl: AccessControl,
    private readonly catalog: Catalog,
    private readonly maxBodyBytes: number,
  ) {}

  route<Spec extends RouteSpec>(name: string, spec: Spec, handler: Handler<Spec>): void {
    this.#add({ name, spec }, (call) => handler(checked(call, spec)));
  }

  /** The permission is checked before the input, so that a validation error tells a stranger nothing. */
  sessionRoute<Spec extends RouteSpec>(
    name: string,
    spec: Spec,
    need: Need,
    handler: SessionHandler<Spec>,
  ): void {
    this.#add({ name, spec, need }, async (call) => {
      const access = await call.authorize(call.param("id"), need);
      return handler(checked(call, spec), access);
    });
  }

  #add(route: Registered, run: (call: Call) => Promise<unknown>): void {
    const { name, spec } = route;
    this.registered.push(route);
    this.app.route({
      method: spec.method,
      url: spec.path,
      bodyLimit: spec.large ? this.maxBodyBytes : SMALL_BODY_BYTES,
      config: { action: name, public: Boolean(spec.public) },
      handler: async (request, reply) => {
        reply.code(spec.status ?? (spec.response ? 200 : 204));
        if (spec.response) reply.type("application/json; charset=utf-8");
        const answer = await run(this.#call(request, reply));
        if (request.audited && !UNAUDITED.has(name)) this.accessControl.allow(request.audited);
        return reply.send(spec.response ? answer : undefined);
      },
    });
  }

  #call(request: FastifyRequest, reply: FastifyReply): Call {
    const call: Call = {
      get caller() {
        if (request.caller) return request.caller;
        throw new PspError("internal", "A public route asked for its caller.", "Report this as a bug.");
      },
      query: undefined,
      body: undefined,
      request,
      reply,
      param: (name) => (request.params as Record<string, string>)[name] ?? "",
      authorize: (reference, need) => authorize(this.catalog, call.caller, reference, need, call.note),
      note: (fields) => void Object.assign(request.audited ?? {}, fields),
      origin: () => this.accessControl.network.origin(request.raw),
    };
    return call;
  }
}

function checked<Spec extends RouteSpec>(call: Call, { query, body }: Spec): Call<Spec> {
  return Object.assign(call, {
    query: query && parse(query, call.request.query, "query"),
    body: body && parse(body, call.request.body ?? {}, "body"),
  }) as Call<Spec>;
}

function parse(schema: z.ZodType, value: unknown, part: string): unknown {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const message = `The request's ${part} is not valid: ${describeIssues(error)}.`;
  throw new PspError("invalid_input", message, "Correct it; /api/v2/openapi.json describes every field.");
}
