import { chmod, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** Bundles src/page into the expressions that the drivers and the live view evaluate in a page. */
export async function buildPageScript() {
  await Promise.all([bundleScript("src/page", "PAGE_SCRIPT"), bundleScript("src/page/live", "LIVE_SCRIPT")]);
}

async function bundleScript(folder, name) {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [`${folder}/main.ts`],
    bundle: true,
    minify: true,
    format: "iife",
    globalName: "psp",
    target: "es2022",
    write: false,
  });
  // The wrapper keeps `psp` local, so that nothing is added to the page's globals.
  const script = `(()=>{${outputFiles[0].text};return psp})()`;
  const source = `export const ${name}: string = ${JSON.stringify(script)};\n`;
  const path = join(root, folder, "script.generated.ts");
  if (source === (await readFile(path, "utf8").catch(() => ""))) return;
  await writeFile(`${path}.${process.pid}`, source);
  await rename(`${path}.${process.pid}`, path);
}

/** Writes the library to `out`/lib and the command to `out`/cli. */
export async function buildCode(out) {
  await buildPageScript();
  const { dependencies, peerDependencies } = JSON.parse(await readFile(join(root, "package.json"), "utf8"));
  const entries = (await readdir(join(root, "src"))).filter((name) => name.endsWith(".ts"));
  const shared = {
    absWorkingDir: root,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
  };
  // Loading these two file by file takes several times as long as Node takes to start.
  const inlined = ["commander", "zod"];
  await Promise.all([
    build({
      ...shared,
      entryPoints: entries.map((name) => `src/${name}`),
      outdir: join(out, "lib"),
      packages: "external",
    }),
    build({
      ...shared,
      entryPoints: ["src/cli/main.ts"],
      outdir: join(out, "cli"),
      external: Object.keys({ ...dependencies, ...peerDependencies }).filter(
        (name) => !inlined.includes(name),
      ),
      // commander is CommonJS, and requires Node's own modules.
      banner: {
        js: 'import { createRequire as __require__ } from "node:module";const require=__require__(import.meta.url);',
      },
    }),
  ]);
  await chmod(join(out, "cli/main.js"), 0o755);
  const licences = await Promise.all(
    inlined.map(
      async (name) => `${name}\n\n${await readFile(join(root, "node_modules", name, "LICENSE"), "utf8")}`,
    ),
  );
  await writeFile(join(out, "cli/LICENSES.txt"), licences.join("\n\n"));
}
