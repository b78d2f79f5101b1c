import { readdir, readFile } from "node:fs/promises";
import { extname } from "node:path";

export interface UiFile {
  body: Buffer;
  headers: Record<string, string>;
}

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".png": "image/png",
};

/**
 * One built page of ui/, by URL path; `/` is its index. A request's path is only ever looked up
 * here, so it cannot name another file. `frames` lists the origins that the page may embed.
 */
export async function loadUi(page: string, frames: readonly string[] = []): Promise<Map<string, UiFile>> {
  const folder = new URL(`../ui/${page}/`, import.meta.url);
  const policy = [
    "default-src 'self'",
    "img-src 'self' data: blob:",
    `frame-src ${frames.join(" ") || "'none'"}`,
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
  ].join("; ");
  const files = new Map<string, UiFile>();
  for (const name of await readdir(folder, { recursive: true })) {
    const type = TYPES[extname(name)];
    if (!type) continue;
    const path = name.replaceAll("\\", "/");
    const headers = {
      "content-type": type,
      // An asset's name holds a hash of its contents.
      "cache-control": path.startsWith("assets/") ? "max-age=31536000, immutable" : "no-store",
      "content-security-policy": policy,
      "x-content-type-options": "nosniff",
      "referrer-policy": "no-referrer",
    };
    files.set(path === "index.html" ? "/" : `/${path}`, {
      body: await readFile(new URL(path, folder)),
      headers,
    });
  }
  return files;
}
