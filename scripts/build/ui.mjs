import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { build } from "vite";
import { root } from "./code.mjs";

/** Writes each page, a folder of ui/ with an index.html, to `out`/ui. */
export async function buildUi(out) {
  const pages = (await readdir(join(root, "ui"))).filter((name) =>
    existsSync(join(root, "ui", name, "index.html")),
  );
  for (const page of pages) {
    await build({
      configFile: false,
      root: join(root, "ui", page),
      logLevel: "warn",
      // Nothing is inlined, so that the pages need no exception in their content security policy.
      build: {
        outDir: join(out, "ui", page),
        emptyOutDir: true,
        assetsInlineLimit: 0,
        license: { fileName: "LICENSES.txt" },
      },
    });
  }
}
