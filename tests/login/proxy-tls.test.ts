import { writeFileSync } from "node:fs";
import { createServer as createHttpsServer } from "node:https";
import { connect } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { generate } from "selfsigned";
import { expect, test } from "vitest";
import { EXTENSIONS_VERSION } from "../../src/session/schema.js";
import { cookie, sessionOf } from "../support/sessions.js";
import { listen, startProxy } from "./site.js";
import { loginHome } from "./support.js";

function certificateFor(value: string) {
  return generate([{ name: "commonName", value }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions: [{ name: "subjectAltName", altNames: [{ type: 2, value }] }],
  }).then(({ private: key, cert }) => ({ key, cert }));
}

test.each([
  ["directly", () => undefined, "authenticated"],
  ["through an HTTP proxy", (plain) => `http://ada:pw@127.0.0.1:${plain}`, "authenticated"],
  ["through an HTTPS proxy", (_, secure) => `https://ada:pw@proxy.localhost:${secure}`, "authenticated"],
  [
    "through a proxy with another's certificate",
    (_, secure) => `https://ada:pw@other.localhost:${secure}`,
    "unknown",
  ],
  ["through a proxy that refuses the password", (plain) => `http://ada:wrong@127.0.0.1:${plain}`, "unknown"],
] satisfies [string, (plain: number, secure: number) => unknown, string][])(
  "a probe of an HTTPS site %s",
  async (_, proxyUrl, status) => {
    const [forSite, forProxy] = await Promise.all(["shop.localhost", "proxy.localhost"].map(certificateFor));
    const cookies: unknown[] = [];
    await using site = await listen(
      createHttpsServer(forSite, ({ headers }, response) => {
        cookies.push(headers.cookie);
        response.writeHead(headers.cookie ? 200 : 401).end();
      }),
    );
    await using proxy = await startProxy(site.port, "ada:pw");
    await using secureProxy = await listen(
      createTlsServer(forProxy, (client) => {
        const inner = connect(proxy.port, "127.0.0.1").on("error", () => client.destroy());
        client
          .on("error", () => inner.destroy())
          .pipe(inner)
          .pipe(client);
      }),
    );
    using home = loginHome();
    const login = {
      probes: [{ url: `https://shop.localhost:${site.port}/me` }],
      proxy: proxyUrl(proxy.port, secureProxy.port),
    };
    const session = sessionOf({ cookies: [cookie({ value: "1", domain: "shop.localhost" })] });
    writeFileSync(
      home.file("work.psp.json"),
      JSON.stringify({
        ...session,
        extensions: { ...session.extensions, version: EXTENSIONS_VERSION, login },
      }),
    );
    writeFileSync(home.file("trusted.pem"), `${forSite.cert}\n${forProxy.cert}`);
    await home.psp(["import", home.file("work.psp.json"), "--name", "work", "--trust-probes"]);
    const env = { NODE_EXTRA_CA_CERTS: home.file("trusted.pem") };
    const checked = await home.psp(["check", "work", "--json"], { env });
    expect(checked.json().status, checked.all).toBe(status);
    expect(cookies.includes("sid=1")).toBe(status === "authenticated");
  },
);
