import { afterAll, beforeAll, describe } from "vitest";
import { member } from "../remote/support.js";
import { startServer, type TestServer } from "../support/server.js";
import { tempDir } from "../support/temp.js";
import { storeContract } from "./contract.js";

let server: TestServer;
let users = 0;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server[Symbol.asyncDispose]());

// A new user's store is an empty one.
describe("the server as a store", () =>
  storeContract(async () => {
    const home = tempDir();
    const { key } = await server.user(`user${++users}`);
    return { ...home, store: (await member(server.url, key, home.path)).store };
  }));
