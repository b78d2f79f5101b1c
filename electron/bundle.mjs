import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { buildPageScript, root } from "../scripts/build/code.mjs";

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
  await writeFile(join(out, "main/LICENSES.txt"), await licencesOf(Object.keys(metafile.inputs)));
}

/** Of the packages that these files belong to. */
async function licencesOf(files) {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  const texts = [...folders].sort().map(async (folder) => {
    const read = (file) => readFile(join(root, folder, file), "utf8");
    const { name, license } = JSON.parse(await read("package.json"));
    const file = (await readdir(join(root, folder))).find((one) => /^licen[cs]e/i.test(one));
    return `${name}\n\n${file ? await read(file) : license}`;
  });
  return (await Promise.all(texts)).join("\n\n");
}
