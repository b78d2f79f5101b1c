import { connect } from "node:net";
import WebSocket from "ws";
import { CHANNEL_PATH, VIEW_PATH } from "../../../src/contract/desktop-page.js";
import type { Listener } from "./listeners.js";

export const DISCOVERY_PATHS = ["/json/version", "/json/list", "/json", "/session"];
export const SOCKET_PATHS = [
  "/",
  "/devtools/browser",
  "/devtools/browser/x",
  "/devtools/page/x",
  "/session",
  CHANNEL_PATH,
  VIEW_PATH,
];
/** What a stranger asks the site for, through a port that may be a proxy. */
export const STRANGER_PATH = "/stranger";

const PATIENCE_MS = 60_000;

type Address = Pick<Listener, "host" | "port">;

const httpRequest = (line: string, host: string, headers = ["Connection: close"]) =>
  [`${line} HTTP/1.1`, `Host: ${host}`, ...headers, "", ""].join("\r\n");

/** Sends each message once the last has been answered. Gives the answers, or "" if the port hung up. */
function exchange({ host, port }: Address, ...messages: (string | Buffer)[]) {
  return new Promise<string>((resolve, reject) => {
    const socket = connect(port, host);
    let heard = "";
    const sendNext = () => (messages.length > 0 ? socket.write(messages.shift()!) : socket.destroy());
    socket.on("connect", sendNext).on("data", (data) => {
      heard += data;
      sendNext();
    });
    // A reset is one more way to refuse.
    socket.on("error", () => {}).on("close", () => resolve(heard));
    socket.setTimeout(PATIENCE_MS, () => {
      reject(new Error(`Port ${port} neither answered nor hung up.`));
      socket.destroy();
    });
  });
}

export async function answersGet(address: Address, path: string, host: string) {
  return /^HTTP\/1\.\d 2/.test(await exchange(address, httpRequest(`GET ${path}`, host)));
}

/** A port may refuse after the handshake, to tell a page why. One that answers a command or stays on has not. */
export function opensSocket({ host, port }: Address, path: string, hostHeader = `127.0.0.1:${port}`) {
  return new Promise<boolean>((resolve) => {
    const socket = new WebSocket(`ws://${hostHeader}${path}`, {
      createConnection: () => connect(port, host),
    });
    const settle = (isOpen: boolean) => {
      resolve(isOpen);
      clearTimeout(patience);
      socket.terminate();
    };
    const patience = setTimeout(settle, PATIENCE_MS, true);
    socket.on("open", () => socket.send('{"id":1,"method":"Browser.getVersion"}'));
    socket.on("message", (data) => /"id":1\b/.test(String(data)) && settle(true));
    socket.on("error", () => {}).on("close", () => settle(false));
  });
}

/** Asks a port for all that a browser's port or a proxy gives, with no secret, and lists what it granted. */
export async function grantedToStranger(listener: Listener, sitePort: number) {
  const attempts: Record<string, Promise<boolean>> = {};
  for (const name of ["127.0.0.1", "localhost", "guess.localhost"]) {
    const host = `${name}:${listener.port}`;
    for (const path of DISCOVERY_PATHS) attempts[`GET ${host}${path}`] = answersGet(listener, path, host);
    for (const path of SOCKET_PATHS) attempts[`WebSocket ${host}${path}`] = opensSocket(listener, path, host);
  }

  const gets = async (sign: RegExp, ...messages: (string | Buffer)[]) =>
    sign.test(await exchange(listener, ...messages));
  const ok = /HTTP\/1\.\d 200/;
  const site = `127.0.0.1:${sitePort}`;
  const visit = httpRequest(`GET ${STRANGER_PATH}`, site);
  const socks5 = [Buffer.of(5, 1, 0), Buffer.of(5, 1, 0, 1, 127, 0, 0, 1, sitePort >> 8, sitePort & 255)];
  attempts.proxy = gets(ok, httpRequest(`GET http://${site}${STRANGER_PATH}`, site));
  attempts.CONNECT = gets(ok, httpRequest(`CONNECT ${site}`, site, []), visit);
  attempts.SOCKS5 = gets(ok, ...socks5, visit);
  // The keeper of a shared browser speaks lines of JSON.
  attempts.join = gets(/ws:\/\//, '{"ask":"join"}\n');

  const granted = await Promise.all(Object.values(attempts));
  return Object.keys(attempts).filter((_, index) => granted[index]);
}

/** Runs in a page. Gives the text of each address that it may read, and the sockets that it can open. */
export async function askFromPage({ pages, sockets }: { pages: string[]; sockets: string[] }) {
  const read = (url: string) =>
    fetch(url).then(
      (response) => response.text(),
      () => "",
    );
  const open = (url: string) =>
    new Promise<string[]>((done) => {
      Object.assign(new globalThis.WebSocket(url), { onopen: () => done([url]), onerror: () => done([]) });
    });
  return { texts: await Promise.all(pages.map(read)), opened: (await Promise.all(sockets.map(open))).flat() };
}
