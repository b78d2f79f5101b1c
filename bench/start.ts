import { join } from "node:path";
import { root } from "../scripts/build/code.mjs";
import { tempDir } from "../tests/support/temp.js";
import { fillStore } from "./fill-store.js";
import { interleave, printHeading, printRow } from "./measure.js";
import { CLI, runNode } from "./processes.js";

const ROUNDS = 15;
const MOST = { atMost: 3 };

/** Small commands as whole processes, beside a Node that does nothing. */
export async function benchStart(): Promise<void> {
  using homes = tempDir();
  const command =
    (args: string[], expected: (output: string) => boolean, env = {}) =>
    async () => {
      const { seconds, stdout } = await runNode([CLI, ...args], env);
      if (!expected(stdout)) throw new Error(`psp ${args[0]} did not print what it should.`);
      return seconds;
    };
  const list = async (count: number) => {
    const env = { PSP_HOME: join(homes.path, String(count)) };
    await fillStore(env, count);
    const row = /^account-(\d+) +app\.localhost +user-\1 +logged in/gm;
    return command(["list"], (output) => new Set(output.match(row)).size === count, env);
  };
  const cookies = join(root, "tests/fixtures/formats/cookies.txt");
  const { bare, help, few, many, convert } = await interleave(ROUNDS, {
    bare: async () => (await runNode(["-e", "0"])).seconds,
    help: command(["--help"], (output) => output.includes("capture")),
    few: await list(10),
    many: await list(1000),
    convert: command(
      ["convert", "--input", cookies, "--to", "playwright", "--output", "-"],
      (output) => JSON.parse(output).cookies.length === 4,
    ),
  });
  printHeading("node -e 0", "PSP");
  printRow("psp --help", bare, help, MOST);
  printRow("psp list, 10 sessions", bare, few, MOST);
  printRow("psp convert, 4 cookies", bare, convert, MOST);
  printHeading("10", "1,000");
  printRow("psp list, by number of sessions", few, many, MOST);
}
