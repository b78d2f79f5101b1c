// A local stand-in for the few routes that the connector uses: node stand-in.mjs [PORT]
// It asks for a one-time code, which it prints where a real site would send an email.
import { randomBytes, randomInt } from "node:crypto";
import { createServer } from "node:http";

const COOKIE = "session-token";
const LARGEST_PAGE = 28;
const CONVERSATIONS = Array.from({ length: 60 }, (_, at) => ({
  id: `conversation-${at + 1}`,
  title: `Sample conversation ${at + 1}`,
  update_time: new Date(Date.UTC(2026, 0, 60 - at)).toISOString(),
}));

/** Access tokens, by the cookie of their login. */
const logins = new Map();
let code;

const page = (title, body = "") => `<!doctype html><title>${title}</title><link rel="icon" href="data:,">
<body style="font: 20px sans-serif; margin: 4em"><h1>${title}</h1>${body}`;
const form = (problem = "") =>
  page(
    "Enter your code",
    `<p>${problem}The stand-in has printed it in its terminal.</p>
    <form method="post"><input name="code" aria-label="Code" autofocus autocomplete="off"> <button>Continue</button></form>`,
  );

const server = createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://stand-in");
  const accessToken = logins.get(new RegExp(`${COOKIE}=(\\w+)`).exec(request.headers.cookie ?? "")?.[1]);
  const send = (status, type, body) =>
    response.writeHead(status, { "content-type": type, "cache-control": "no-store" }).end(body);
  const json = (value, status = 200) => send(status, "application/json", JSON.stringify(value));

  if (pathname === "/") return send(200, "text/html", page(accessToken ? "Logged in" : "Not logged in"));
  if (pathname === "/api/auth/session")
    return json(accessToken ? { user: { email: "you@example.com" }, accessToken } : {});
  if (pathname === "/backend-api/conversations") {
    if (!accessToken || request.headers.authorization !== `Bearer ${accessToken}`) return json({}, 401);
    const offset = Number(searchParams.get("offset"));
    const limit = Math.min(Number(searchParams.get("limit")), LARGEST_PAGE);
    return json({ items: CONVERSATIONS.slice(offset, offset + limit), total: CONVERSATIONS.length });
  }
  if (pathname !== "/auth/login") return json({}, 404);
  if (request.method !== "POST") {
    code = String(randomInt(100_000, 1_000_000));
    console.log(`Your code is ${code}`);
    return send(200, "text/html", form());
  }
  const typed = new URLSearchParams(Buffer.concat(await request.toArray()).toString()).get("code");
  if (typed !== code) return send(200, "text/html", form("That is not the code. "));
  code = undefined;
  const cookie = randomBytes(16).toString("hex");
  logins.set(cookie, randomBytes(16).toString("hex"));
  console.log("Logged in.");
  response.writeHead(303, { location: "/", "set-cookie": `${COOKIE}=${cookie}; Path=/; HttpOnly` }).end();
});

server.listen(Number(process.argv[2] ?? 7680), "127.0.0.1", () => {
  console.log(`CHATGPT_URL=http://127.0.0.1:${server.address().port}`);
});
