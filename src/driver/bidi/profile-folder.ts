import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { isRecord, jsonOrNothing } from "../../base/json.js";
import { type ContainedKey, parseStorageFolder, partitionSite } from "./origin-attributes.js";

// BiDi lists neither origins nor partitions, and gives containers no names. The profile's folder does.

export interface Container {
  /** Firefox's own number for it. */
  number: number;
  name: string;
}

/** Firefox writes no containers.json until these are changed, and names them in the person's language. */
const BUILT_IN = ["Personal", "Work", "Banking", "Shopping"];

/** Undefined when the folder is not a profile on this machine. */
export async function storedKeys(folder: string): Promise<ContainedKey[] | undefined> {
  if (!(await namesIn(folder))?.includes("storage")) return undefined;
  const names = (await namesIn(join(folder, "storage", "default"))) ?? [];
  return names.flatMap((name) => parseStorageFolder(name) ?? []);
}

/** Top-level origins that cookies may be partitioned under. Only guesses: Firefox is asked about each. */
export async function cookiePartitions(folder: string): Promise<string[]> {
  const files = await Promise.all(
    ["cookies.sqlite", "cookies.sqlite-wal"].map((name) => textOf(folder, name)),
  );
  const names = new Set(files.join().match(/(?<=partitionKey=)%28[\w.%-]+?%29/g));
  return [...names].flatMap((name) => partitionSite(new URLSearchParams(`_=${name}`).get("_") ?? "") ?? []);
}

/** The containers other than the default one, in the order in which BiDi lists them. */
export async function readContainers(folder: string): Promise<Container[]> {
  const identities = parseJson(await textOf(folder, "containers.json"))?.identities;
  if (!Array.isArray(identities)) return BUILT_IN.map((name, index) => ({ number: index + 1, name }));
  return identities
    .filter((identity) => isRecord(identity) && identity.public)
    .map(({ userContextId: number, name }) => ({
      number,
      name: String(name ?? BUILT_IN[number - 1] ?? number),
    }));
}

/** The BiDi endpoint that Firefox names in its profile while it offers one. A crash leaves it behind. */
export async function advertisedEndpoint(folder: string): Promise<URL | undefined> {
  const { ws_host: host, ws_port: port } = parseJson(await textOf(folder, "WebDriverBiDiServer.json")) ?? {};
  if (!["127.0.0.1", "localhost", "::1", "[::1]"].includes(String(host))) return undefined;
  const url = `ws://${host === "::1" ? "[::1]" : host}:${port}/session`;
  return URL.canParse(url) ? new URL(url) : undefined;
}

function namesIn(folder: string): Promise<string[] | undefined> {
  return readdir(folder).catch(() => undefined);
}

function textOf(folder: string, name: string): Promise<string> {
  return readFile(join(folder, name), "utf8").catch(() => "");
}

function parseJson(text: string): Record<string, unknown> | undefined {
  const value = jsonOrNothing(text);
  return isRecord(value) ? value : undefined;
}
