import type { JarCookie } from "../person.js";

export const DOMAIN = "kinds.localhost";
export const APP_HOST = `app.${DOMAIN}`;

/** Each kind's cookies, as the jar must hold them. Unless stated: host-only, on /, Lax and lasting. */
const COOKIES: Record<string, Partial<JarCookie>[]> = {
  "cookie: host-only": [{ name: "host_only" }],
  "cookie: domain": [{ name: "domain", domain: `.${DOMAIN}` }],
  "cookie: HttpOnly": [{ name: "http_only", httpOnly: true }],
  "cookie: session": [{ name: "session", expires: -1 }],
  "cookie: expiry": [{ name: "expiry" }],
  "cookie: __Host-": [{ name: "__Host-id", secure: true }],
  "cookie: __Secure-": [{ name: "__Secure-id", secure: true }],
  "cookie: SameSite unspecified": [{ name: "unspecified", sameSite: undefined }],
  "cookie: SameSite Strict": [{ name: "strict", sameSite: "Strict" }],
  "cookie: SameSite None": [{ name: "none", sameSite: "None", secure: true }],
  "cookie: nameless": [{ name: "" }],
  "cookie: odd characters": [{ name: "odd", value: `a b,c=d"e\\f%20{'g'}<&>` }],
  "cookie: one name on two paths": [
    { name: "twice", value: "outer" },
    { name: "twice", value: "inner", path: "/inner" },
  ],
  "cookie: priority": [{ name: "priority", priority: "High" }],
};

export const COOKIE_KINDS = Object.keys(COOKIES);

/** The Cookie header that the server received on the app's host, its /inner path and a sibling host. */
export type Received = Record<"root" | "inner" | "sibling", string>;

export function cookieKinds(marker: string, expires: number) {
  const complete = (cookie: Partial<JarCookie>): JarCookie => ({
    name: "",
    domain: APP_HOST,
    path: "/",
    httpOnly: false,
    secure: false,
    sameSite: "Lax",
    expires,
    ...cookie,
    value: `${marker}-${cookie.value ?? cookie.name}`,
  });
  return {
    headers: Object.values(COOKIES).flat().map(complete).map(setCookie),
    check: (jar: JarCookie[], received: Received) =>
      Object.fromEntries(
        Object.entries(COOKIES).map(([kind, cookies]) => [
          kind,
          cookies.map(complete).every((cookie) => isInJar(cookie, jar) && isSentRightly(cookie, received)),
        ]),
      ),
  };
}

const pairOf = ({ name, value }: JarCookie) => (name ? `${name}=${value}` : value);

export function setCookie(cookie: JarCookie) {
  return [
    pairOf(cookie),
    `Path=${cookie.path}`,
    cookie.domain.startsWith(".") && `Domain=${cookie.domain}`,
    cookie.expires > 0 && `Expires=${new Date(cookie.expires * 1000).toUTCString()}`,
    cookie.httpOnly && "HttpOnly",
    cookie.secure && "Secure",
    cookie.sameSite && `SameSite=${cookie.sameSite}`,
    cookie.priority && `Priority=${cookie.priority}`,
  ]
    .filter(Boolean)
    .join("; ");
}

export const carries = (header: string, cookie: JarCookie) => header.split("; ").includes(pairOf(cookie));

function isSentRightly(cookie: JarCookie, { root, inner, sibling }: Received) {
  return (
    carries(inner, cookie) &&
    carries(root, cookie) === (cookie.path === "/") &&
    carries(sibling, cookie) === cookie.domain.startsWith(".")
  );
}

export function isInJar(cookie: JarCookie, jar: JarCookie[]) {
  const exact = ["name", "value", "domain", "path", "httpOnly", "secure", "sameSite"] as const;
  return jar.some(
    (held) =>
      exact.every((field) => held[field] === cookie[field]) &&
      Math.abs(held.expires - cookie.expires) < 1 &&
      (held.priority ?? "Medium") === (cookie.priority ?? "Medium"),
  );
}
