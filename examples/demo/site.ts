import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

const FORM = `<form method="post" action="/login">
  <input name="user" aria-label="User"> <button>Log in</button>
</form>`;

// The page keeps one half of the login in IndexedDB, as many single-page apps do.
const app = (newToken = "") => `<h1></h1><script type="module">
  const result = (request) => new Promise((done) => (request.onsuccess = () => done(request.result)));
  const opening = indexedDB.open("auth");
  opening.onupgradeneeded = () => opening.result.createObjectStore("tokens");
  const tokens = (await result(opening)).transaction("tokens", "readwrite").objectStore("tokens");
  if ("${newToken}") tokens.put("${newToken}", "token");
  const token = await result(tokens.get("token"));
  const answer = await fetch("/me", { headers: { authorization: token ?? "" } });
  document.querySelector("h1").textContent = await answer.text();
</script>`;

/** A site whose server knows a user only if it gets both an HttpOnly cookie and a token from IndexedDB. */
export async function startDemoSite() {
  const logins = new Map<string, string>();
  const server = createServer(async (request, response) => {
    response.setHeader("content-type", request.url === "/me" ? "text/plain" : "text/html");
    if (request.method === "POST") {
      const form = new URLSearchParams(Buffer.concat(await request.toArray()).toString());
      const [cookie, token] = [`sid=${randomBytes(16).toString("hex")}`, randomBytes(16).toString("hex")];
      logins.set(`${cookie} ${token}`, form.get("user") ?? "");
      response.setHeader("set-cookie", `${cookie}; HttpOnly`).end(app(token));
    } else if (request.url === "/me") {
      const user = logins.get(`${request.headers.cookie} ${request.headers.authorization}`);
      response.end(user ? `logged in as ${user}` : "not logged in");
    } else {
      response.end(request.url === "/login" ? FORM : app());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
