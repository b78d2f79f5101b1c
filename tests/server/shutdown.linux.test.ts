import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { apiClient, startServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { fields, listen } from "./support.js";

test("a signal lets a write finish, and the next start has it, its audit and a new admin key", async () => {
  using home = tempDir();
  await using first = await startServer({ home: home.path });
  const ada = await first.user("ada");
  const feed = await listen(first.socketUrl, ada.headers);
  const upload = request(`${first.url}/api/v2/sessions`, {
    method: "POST",
    headers: { ...ada.headers, expect: "100-continue" },
  });
  await once(upload, "continue");
  const stopped = first.stop();
  expect(await feed.closed).toBe(1001);
  await waitFor("health to fail", () =>
    fetch(`${first.url}/health`).then(
      ({ ok }) => !ok,
      () => true,
    ),
  );
  const [response] = await once(upload.end(JSON.stringify(fields("late"))), "response");
  expect(response.resume().statusCode).toBe(201);
  expect((await stopped).status).toBe(0);

  await using second = await startServer({ home: home.path, env: { PSP_API_KEY: "another-admin-key" } });
  const again = apiClient(second.url, ada.key);
  expect((await again.call("GET", "/audit?session=late")).entries).toMatchObject([
    { action: "createSession" },
  ]);
  expect((await second.admin.call("GET", "/me")).admin).toBe(true);
  expect((await apiClient(second.url, first.adminKey).request("GET", "/me")).status).toBe(401);
});
