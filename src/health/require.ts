import { badUsage } from "../base/errors.js";
import type { Health } from "../contract/manifest.js";

export interface Requirement {
  service: string;
  identity?: string;
  scopes?: string[];
}

/** From `SERVICE` or `SERVICE:IDENTITY`. */
export function parseRequirement(text: string, scopes?: string[]): Requirement {
  const [, service, identity] = /^([^:]+)(?::(.+))?$/s.exec(text) ?? [];
  if (service && !text.includes("://")) return { service, identity, scopes };
  const fix = "Write SERVICE or SERVICE:IDENTITY, such as github:ada or app.example.com.";
  throw badUsage("A requirement must name a service, and may add an identity.", fix);
}

export interface IdentityChange {
  service: string;
  was: string;
  now: string;
}

/** Each service at which `after` is logged in as someone else. */
export function identityChanges(before: Health | undefined, after: Health): IdentityChange[] {
  return after.services.flatMap(({ service, identity: now }) => {
    const was = before?.services.find((one) => one.service === service)?.identity;
    return was && now && was !== now ? { service, was, now } : [];
  });
}

export function describeChange({ service, was, now }: IdentityChange): string {
  return `${now} at ${service}, not ${was}`;
}

/** Why the requirement is not met, if it is not. `unknown` meets none. */
export function unmet(
  { services }: Health,
  { service, identity, scopes = [] }: Requirement,
): string | undefined {
  const wanted = service.toLowerCase();
  const found = services.find((one) => one.service.toLowerCase() === wanted || one.site === wanted);
  if (!found) return `it has no known login to ${service}`;
  if (found.status === "anonymous") return `it is logged out of ${service}`;
  if (found.status === "unknown") return `its login to ${service} is not proven`;
  if (identity !== undefined && found.identity !== identity)
    return `its identity at ${service} is ${found.identity ?? "not known"}, not ${identity}`;
  const missing = scopes.filter((scope) => !found.scopes.includes(scope));
  return missing.length > 0 ? `its login to ${service} lacks the scope ${missing.join(", ")}` : undefined;
}
