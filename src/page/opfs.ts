import { fromBase64, toBase64 } from "../base/base64.js";
import type { PSPFile } from "../session/schema.js";
import type { Part, Refusal } from "./api.js";
import { errorName, failure, writeEach } from "./errors.js";

export async function* readFiles(reserve: (bytes: number) => boolean): AsyncGenerator<Part> {
  yield* readFolder(await navigator.storage.getDirectory(), "", reserve);
}

async function* readFolder(
  folder: FileSystemDirectoryHandle,
  prefix: string,
  reserve: (bytes: number) => boolean,
): AsyncGenerator<Part> {
  const handles: FileSystemHandle[] = [];
  for await (const handle of folder.values()) handles.push(handle);
  for (const handle of handles.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = prefix + handle.name;
    if (handle.kind === "directory") {
      yield { type: "file", file: { path, type: "directory" } };
      yield* readFolder(handle as FileSystemDirectoryHandle, `${path}/`, reserve);
      continue;
    }
    try {
      const file = await (handle as FileSystemFileHandle).getFile();
      yield reserve(file.size)
        ? {
            type: "file",
            file: { path, type: "file", base64: toBase64(new Uint8Array(await file.arrayBuffer())) },
          }
        : { type: "tooLarge", kind: "opfs", name: `file ${JSON.stringify(path)}` };
    } catch (error) {
      yield { type: "failed", kind: "opfs", name: path, error: errorName(error) };
    }
  }
}

export async function writeFiles(files: PSPFile[]): Promise<Refusal[]> {
  if (!isSecureContext) throw failure("SecurityError");
  const root = await navigator.storage.getDirectory();
  return writeEach(files, async ({ path, type, base64 = "" }) => {
    const names = path.split("/").filter(Boolean);
    const fileName = type === "file" ? names.pop() : undefined;
    let folder = root;
    for (const name of names) folder = await folder.getDirectoryHandle(name, { create: true });
    if (fileName === undefined) return;

    const bytes = fromBase64(base64);
    const handle = await folder.getFileHandle(fileName, { create: true });
    const writer = await handle.createWritable();
    await writer.write(bytes);
    await writer.close();
    if ((await handle.getFile()).size !== bytes.length) throw failure("NotKeptError");
  });
}
