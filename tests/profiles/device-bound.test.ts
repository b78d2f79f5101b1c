import { createHash, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { generate } from "selfsigned";
import { expect, test } from "vitest";
import { capture } from "../../src/index.js";
import { startBrowser } from "../support/browser.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { installed } from "./support.js";

// A real key needs a security chip, so the browser is told to make one in software.
const FEATURES =
  "--enable-features=DeviceBoundSessions,EnableBoundSessionCredentialsSoftwareKeysForManualTesting";

test("a device-bound login is reported, live and from a closed profile, and only within --site", async () => {
  using data = tempDir();
  let registered = false;
  const { private: key, cert } = await generate([{ name: "commonName", value: "bank.localhost" }], {
    keyType: "ec",
    algorithm: "sha256",
  });
  const spki = createHash("sha256")
    .update(new X509Certificate(cert).publicKey.export({ type: "spki", format: "der" }))
    .digest("base64");
  const server = createServer({ key, cert }, (request, response) => {
    if (request.url !== "/register") {
      if (request.url === "/login")
        response.setHeader("Secure-Session-Registration", '(ES256);path="/register";challenge="c"');
      return response.end("ok");
    }
    registered = true;
    response.setHeader("set-cookie", "sid=1; Path=/");
    response.end(
      JSON.stringify({
        session_identifier: "one",
        refresh_url: "/refresh",
        scope: { include_site: false },
        credentials: [{ type: "cookie", name: "sid", attributes: "Path=/" }],
      }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    await using browser = await startBrowser({
      userDataDir: data.path,
      args: [FEATURES, `--ignore-certificate-errors-spki-list=${spki}`],
    });
    await browser.person.open(`https://bank.localhost:${(server.address() as AddressInfo).port}/login`);
    await waitFor("the registration", async () => registered && (await browser.person.cookies()).length > 0);
    expect((await capture(browser.wsUrl)).report.losses).toMatchObject([
      { code: "device_bound", subject: "the login to https://bank.localhost" },
    ]);
    expect((await capture(browser.wsUrl, { sites: ["other.localhost"] })).report.losses).toEqual([]);

    await browser.close();
    const { report } = await capture({ browser: installed.name, profile: data.path });
    expect(report.losses.map(({ code }) => code)).toEqual(["device_bound", "not_captured"]);
  } finally {
    server.closeAllConnections();
    server.close();
  }
});
