import { createPublicKey, randomBytes, verify } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { text } from "node:stream/consumers";

export const MARKER = `secret${randomBytes(8).toString("hex")}`;
const random = () => randomBytes(12).toString("hex");

const FORM =
  '<form method="post" action="/session"><input name="user"><input type="password" name="password"><button>Log in</button></form>';

const KEY_STORE = `
  const done = (r) => new Promise((ok) => { r.onsuccess = () => ok(r.result); });
  const opening = indexedDB.open("device");
  opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
  const db = await done(opening);
  const keys = () => db.transaction("keys", "readwrite").objectStore("keys");`;

const ENROL = `${KEY_STORE}
  const pair = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, false, ["sign"]);
  await done(keys().put(pair.privateKey, "key"));
  await fetch("/enrol", { method: "POST", body: JSON.stringify(await crypto.subtle.exportKey("jwk", pair.publicKey)) });
  location.replace("/");`;

const signedApp = (challenge: string) => `${KEY_STORE}
  const key = await done(keys().get("key"));
  const proof = key ? await crypto.subtle.sign({ name: "ECDSA", hash: "SHA-256" }, key, new TextEncoder().encode("${challenge}")) : [];
  const authorization = "${challenge}." + btoa(String.fromCharCode(...new Uint8Array(proof)));
  window.user = (await (await fetch("/api/me", { headers: { authorization } })).json()).user?.email;`;

const TAB_APP = `
  await fetch("/api/news");
  if (!sessionStorage.token) document.body.innerHTML = '${FORM}';
  else {
    const answer = await fetch("/api/me", { headers: { authorization: sessionStorage.token } });
    if (answer.ok) {
      const { user, next } = await answer.json();
      sessionStorage.token = next;
      document.body.innerHTML = "<p id=who>" + user.email + "</p>";
      window.user = user.email;
    } else sessionStorage.clear();
  }`;

/**
 * One account site for each host, all with a real form and pages that differ on every load:
 * - `shop`: a session cookie, and 200 for strangers too
 * - `rotating`: a cookie that each request spends, where a reuse ends the login
 * - `tab`: a single-use token that lives only in sessionStorage
 * - `device`: a cookie that counts only with a signature by a non-extractable key
 * - `opaque`: a cookie, and no page that shows whether it counts
 */
export async function startFormSite() {
  const logins = new Map<string, { user: string; alive: boolean; token: string; key?: object }>();
  const requests: { host: string; method: string; path: string; viaProxy: boolean }[] = [];
  const state = { down: false };

  function issue(login: { user: string; alive: boolean; token: string }) {
    login.token = `${MARKER}-${random()}`;
    logins.set(login.token, login);
    return login.token;
  }
  function spend(token: string | undefined) {
    const login = logins.get(token ?? "");
    if (login && login.token !== token) login.alive = false;
    return login?.alive ? login : undefined;
  }

  async function handle(incoming: IncomingMessage, response: ServerResponse) {
    const { hostname, pathname: path } = new URL(incoming.url!, `http://${incoming.headers.host}`);
    const host = hostname.replace(".localhost", "");
    requests.push({ host, method: incoming.method!, path, viaProxy: "via" in incoming.headers });
    const html = (body: string, script = "") =>
      response
        .writeHead(200, { "content-type": "text/html" })
        .end(
          `<!doctype html><link rel="icon" href="data:,"><meta name="csrf" content="${random()}"><body><p>${Date.now()}</p>${body}<script type="module">${script}</script>`,
        );
    const json = (status: number, value: object) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    const setCookie = (token: string) => response.setHeader("set-cookie", `sid=${token}; Path=/; HttpOnly`);
    const redirect = (location: string) => response.writeHead(303, { location }).end();

    if (path === "/login") {
      response.setHeader("set-cookie", `csrf=${random()}; Path=/`);
      return html(FORM);
    }
    if (path === "/api/news") return json(200, { at: Date.now(), name: random() });
    if (path === "/session") {
      const token = issue({
        user: new URLSearchParams(await text(incoming)).get("user")!,
        alive: true,
        token: "",
      });
      if (host === "tab") return html("", `sessionStorage.token = "${token}"; location.replace("/")`);
      setCookie(token);
      return host === "device" ? html("", ENROL) : redirect("/");
    }
    if (host === "tab") {
      if (path !== "/api/me") return html("", TAB_APP);
      if (state.down) return json(503, {});
      const login = spend(incoming.headers.authorization);
      return login ? json(200, { user: { email: login.user }, next: issue(login) }) : json(401, {});
    }

    const login = spend(/(?:^|; )sid=([^;]+)/.exec(incoming.headers.cookie ?? "")?.[1]);
    if (host === "opaque") return html("Nothing to see", "window.user = 'someone'");
    if (host === "device") {
      if (path === "/enrol") {
        login!.key = JSON.parse(await text(incoming));
        return json(200, {});
      }
      if (path !== "/api/me") return html("", signedApp(random()));
      const [challenge = "", proof = ""] = incoming.headers.authorization?.split(".") ?? [];
      const key = login?.key && createPublicKey({ key: login.key as never, format: "jwk" });
      const signed =
        key &&
        verify(
          "sha256",
          Buffer.from(challenge),
          { key, dsaEncoding: "ieee-p1363" },
          Buffer.from(proof, "base64"),
        );
      return signed ? json(200, { user: { email: login.user } }) : json(401, {});
    }
    if (!login) return host === "rotating" ? redirect("/login") : html('<a href="/login">Log in</a>');
    if (host === "rotating") setCookie(issue(login));
    if (path === "/api/cart/add") return json(200, { user: login.user });
    const script = `${host === "shop" ? 'await fetch("/api/cart/add"); await fetch("/api/news");' : ""} window.user = true`;
    return html(`Signed in as <b>${login.user}</b> <a href="/logout?t=${random()}">Log out</a>`, script);
  }

  const server = await listen(createServer(handle));
  return {
    ...server,
    requests,
    state,
    url: (host: string, path = "/login") => `http://${host}.localhost:${server.port}${path}`,
    loginCount: () => new Set(logins.values()).size,
    revokeAll: () => logins.clear(),
  };
}

/** An HTTP proxy that wants a password, and reaches only the given port on loopback. */
export async function startProxy(sitePort: number, credentials: string) {
  const allowed = ({ headers }: IncomingMessage) =>
    headers["proxy-authorization"] === `Basic ${Buffer.from(credentials).toString("base64")}`;
  const target = { host: "127.0.0.1", port: sitePort };
  const server = createServer((incoming, response) => {
    if (!allowed(incoming)) return response.writeHead(407).end();
    const { pathname, search, port } = new URL(incoming.url!);
    if (Number(port) !== sitePort) return response.writeHead(502).end();
    const headers = { ...incoming.headers, via: "1.1 test" };
    const outgoing = request(
      { ...target, path: pathname + search, method: incoming.method, headers, maxHeaderSize: 200_000 },
      (reply) => reply.pipe(response.writeHead(reply.statusCode!, reply.rawHeaders)),
    );
    incoming.pipe(outgoing.on("error", () => response.destroy()));
  });
  server.on("connect", (incoming, client) => {
    client.on("error", () => {});
    if (!allowed(incoming) || !incoming.url!.endsWith(`:${sitePort}`))
      return client.end("HTTP/1.1 407 No\r\n\r\n");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(connect(target).on("error", () => client.destroy())).pipe(client);
  });
  return listen(server);
}

export async function listen(server: import("node:net").Server) {
  const sockets = new Set<{ destroy(): void }>();
  server.on("connection", (socket) => sockets.add(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  async function close() {
    for (const socket of sockets) socket.destroy();
    await new Promise((done) => server.close(done));
  }
  return { port: (server.address() as AddressInfo).port, close, [Symbol.asyncDispose]: close };
}
