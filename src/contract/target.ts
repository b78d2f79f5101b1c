import { isRecord } from "../base/json.js";

/** A running browser's debugging address, with what it takes to connect there. */
export interface EndpointTarget {
  browserUrl: string;
  /** A browser context other than the default one. */
  contextId?: string;
  headers?: Record<string, string>;
}

/** A profile of an installed browser. */
export interface ProfileTarget {
  browser: string;
  /** A folder name, a display name or a path. By default, the profile last used. */
  profile?: string;
  /** In Firefox, a container's name or number. */
  container?: string;
}

/** A context or profile that a service keeps. */
export interface ProviderTarget {
  provider: string;
  id: string;
}

/** A debugging address, one of the above, or an object of an automation framework. */
export type Target = string | URL | EndpointTarget | ProfileTarget | ProviderTarget | object;

export function isProfile(target: Target): target is ProfileTarget {
  return hasText(target, "browser");
}

export function isProvider(target: Target): target is ProviderTarget {
  return hasText(target, "provider");
}

export function isEndpoint(target: Target): target is EndpointTarget {
  return hasText(target, "browserUrl");
}

/** Only a plain object counts: a framework's own may well have a field of the same name. */
function hasText(target: unknown, field: string): boolean {
  const plain = isRecord(target) && [Object.prototype, null].includes(Object.getPrototypeOf(target));
  return plain && typeof target[field] === "string";
}
