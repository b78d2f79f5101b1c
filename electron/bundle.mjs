import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { buildPageScript, root } from "../scripts/build/code.mjs";
import { licencesOf } from "../scripts/build/licences.mjs";

/** Writes the shell and the controller to `out`/main. The controller looks for its page in `out`/ui. */
export async function buildShell(out) {
  await buildPageScript();
  const { dependencies } = JSON.parse(await readFile(join(root, "electron/package.json"), "utf8"));
  const shared = {
    absWorkingDir: root,
    bundle: true,
    platform: "node",
    target: "node20.19",
    external: ["electron", ...Object.keys(dependencies)],
  };
  const [{ metafile }] = await Promise.all([
    build({
      ...shared,
      entryPoints: ["electron/src/main.ts"],
      outdir: join(out, "main"),
      format: "esm",
      splitting: true,
      metafile: true,
      // Some dependencies are CommonJS, and require Node's own modules.
      banner: {
        js: 'import { createRequire as __require__ } from "node:module";const require=__require__(import.meta.url);',
      },
    }),
    // A sandboxed preload cannot be a module.
    build({
      ...shared,
      entryPoints: ["electron/src/preload.ts"],
      outfile: join(out, "main/preload.cjs"),
      format: "cjs",
    }),
  ]);
  await writeFile(join(out, "main/LICENSES.txt"), await licencesOf(metafile, root));
}
