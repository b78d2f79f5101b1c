import { execFile } from "node:child_process";
import { chmod, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { licencesOf } from "./licences.mjs";

// File by file, the first three are slow to load. The last cannot be required.
const INLINED = ["commander", "zod", "@exodus/bytes", "@clack/prompts"];

/** The command as one script, whose parts and packages each load when they are first used. */
export async function buildCli(root, out) {
  const { dependencies, peerDependencies } = JSON.parse(await readFile(join(root, "package.json"), "utf8"));
  const shared = { absWorkingDir: root, bundle: true, format: "cjs", platform: "node", target: "node20.19" };
  const [command, program] = [join(out, "main.cjs"), join(out, "program.js")];
  const [{ metafile }] = await Promise.all([
    build({
      ...shared,
      entryPoints: ["src/cli/main.ts"],
      outfile: program,
      external: Object.keys({ ...dependencies, ...peerDependencies }).filter(
        (name) => !INLINED.includes(name),
      ),
      // Cached bytecode cannot use `import`.
      supported: { "dynamic-import": false },
      define: { "import.meta.url": "__url" },
      banner: { js: '(function (require, __url) {"use strict";' },
      footer: { js: "})" },
      // Names stay, for stack traces.
      minifyWhitespace: true,
      lineLimit: 200,
      metafile: true,
    }),
    build({ ...shared, entryPoints: ["src/cli/start.cts"], outfile: command }),
  ]);
  // esbuild escapes all but regular expressions. Pure ASCII is read with no decoding.
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  await writeFile(program, (await readFile(program, "utf8")).replace(/[\u0080-\uffff]/g, escaped));
  await chmod(command, 0o755);
  await writeFile(join(out, "LICENSES.txt"), await licencesOf(metafile, root));
  await warm(root, command);
}

/** V8 compiles a function when it is first called, so the cache is made by running the small commands. */
async function warm(root, command) {
  const home = await mkdtemp(join(tmpdir(), "psp-build-"));
  const file = join(home, "cookies.txt");
  await writeFile(file, "example.com\tFALSE\t/\tFALSE\t0\tname\tvalue\n");
  // Neither the builder's own store and server, nor V8 flags that the cache would then need.
  const kept = Object.entries(process.env).filter(([name]) => !/^(PSP_|NODE_OPTIONS$)/.test(name));
  const env = { ...Object.fromEntries(kept), PSP_HOME: home };
  const commands = [
    ["--help"],
    ["convert", "--input", file, "--to", "playwright", "--output", "-"],
    ["import", file, "--name", "example"],
    ["list"],
  ];
  try {
    for (const args of commands)
      await promisify(execFile)(process.execPath, [join(root, "scripts/build/warm.cjs"), command, ...args], {
        env,
      });
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}
