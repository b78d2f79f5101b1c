import { readdir, readFile } from "node:fs/promises";
import { resolve } from "node:path";

/** The licences of the packages that went into an esbuild bundle, which was made in `root`. */
export async function licencesOf({ inputs }, root) {
  const folders = Object.keys(inputs).flatMap(
    (file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? [],
  );
  const texts = [...new Set(folders)].sort().map(async (folder) => {
    const read = (file) => readFile(resolve(root, folder, file), "utf8");
    const { name, license } = JSON.parse(await read("package.json"));
    const file = (await readdir(resolve(root, folder))).find((one) => /^licen[cs]e/i.test(one));
    return `${name}\n\n${file ? await read(file) : license}`;
  });
  return (await Promise.all(texts)).join("\n\n");
}
