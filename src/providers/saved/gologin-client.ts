import { isRecord } from "../../base/json.js";
import type { Environment } from "../../system/settings.js";
import {
  accountFor,
  checkId,
  REQUEST_TIMEOUT_MS,
  Refusal,
  request,
  type Service,
  unexpectedAnswer,
} from "../service.js";

const GOLOGIN: Service = {
  name: "GoLogin",
  thing: "profile",
  keyVariable: "GOLOGIN_API_TOKEN",
  urlVariable: "GOLOGIN_BASE_URL",
  defaultUrl: "https://api.gologin.com",
};

export interface GoLoginClient {
  cookies(): Promise<unknown[]>;
  /** The profile's name and fingerprint. It holds the proxy's password too, so it must not be kept whole. */
  profile(): Promise<Record<string, unknown>>;
}

export function gologinClient(id: string, env: Environment, signal?: AbortSignal): GoLoginClient {
  const account = accountFor(GOLOGIN, env);
  checkId(account, id);
  const attempt = async (path: string): Promise<unknown> => {
    const timeout = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    const noAnswer = (): never => {
      throw new Refusal();
    };
    const response = await fetch(account.baseUrl + path, {
      headers: { authorization: `Bearer ${account.key}`, accept: "application/json" },
      redirect: "manual",
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    }).catch(noAnswer);
    const body = parse(await response.text().catch(noAnswer));
    if (!response.ok) throw new Refusal(response.status, body, response.headers.get("retry-after"));
    return body;
  };
  const get = async <T>(path: string, fits: (body: unknown) => body is T): Promise<T> => {
    const body = await request(account, () => attempt(path), { signal });
    if (!fits(body)) throw unexpectedAnswer(account);
    return body;
  };
  return {
    cookies: () => get(`/browser/${id}/cookies`, Array.isArray),
    profile: () => get(`/browser/features/${id}/info-for-run`, isRecord),
  };
}

/** The parser's own error would quote the text. */
function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
