import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { uncompress } from "snappyjs";
import { MAX_SESSION_BYTES } from "../../../session/text.js";
import { Cursor, verify } from "./bytes.js";

// The formats are in log_format.md and table_format.md of https://github.com/google/leveldb/tree/main/doc.
// The libraries that read them are all native code.

/** A write, or without a value a deletion. */
interface Change {
  key: Buffer;
  sequence: number;
  value?: Buffer;
}

const LOG_BLOCK = 32_768;
const LOG_HEADER = 7;
const FRAGMENT = { whole: 1, first: 2, last: 4 };
const EDIT = { comparator: 1, logNumber: 2, compactPointer: 5, deletedFile: 6, newFile: 7 };
const TABLE_FOOTER = 48;

/** The live entries of a LevelDB folder, with keys as Latin-1 text. Throws for any damage. */
export function readLevelDb(folder: string): Map<string, Buffer> {
  const read = (name: string): Buffer => readFileSync(join(folder, name));
  const manifest = /^MANIFEST-\d+/.exec(read("CURRENT").toString())?.[0];
  if (!manifest) throw new RangeError("There is no manifest.");
  const { tables, firstLog } = liveFiles(read(manifest));
  const logs = readdirSync(folder).filter(
    (name) => /^\d+\.log$/.test(name) && Number.parseInt(name, 10) >= firstLog,
  );

  const latest = new Map<string, Change>();
  const apply = (changes: Iterable<Change>): void => {
    for (const change of changes) {
      const key = change.key.toString("latin1");
      if (change.sequence > (latest.get(key)?.sequence ?? -1)) latest.set(key, change);
    }
  };
  for (const number of tables) apply(tableChanges(read(`${String(number).padStart(6, "0")}.ldb`)));
  for (const name of logs) for (const batch of logRecords(read(name))) apply(batchChanges(batch));
  return new Map([...latest].flatMap(([key, { value }]) => (value ? [[key, value]] : [])));
}

/** A file that the manifest no longer names may hold entries that have since been deleted. */
function liveFiles(manifest: Buffer): { tables: number[]; firstLog: number } {
  const tables = new Map<string, number>();
  let firstLog = 0;
  for (const record of logRecords(manifest)) {
    const edit = new Cursor(record);
    while (edit.left > 0) {
      const tag = edit.varint();
      if (tag === EDIT.comparator) {
        edit.sized();
        continue;
      }
      // A level for the tags about files, and the whole value for all others.
      const first = edit.varint();
      if (tag === EDIT.logNumber) firstLog = first;
      else if (tag === EDIT.compactPointer) edit.sized();
      else if (tag === EDIT.deletedFile) tables.delete(`${first}/${edit.varint()}`);
      else if (tag === EDIT.newFile) {
        const [number] = [edit.varint(), edit.varint(), edit.sized(), edit.sized()];
        tables.set(`${first}/${number}`, number);
      }
    }
  }
  return { tables: [...tables.values()], firstLog };
}

function* logRecords(log: Buffer): Generator<Buffer> {
  let fragments: Buffer[] = [];
  for (let start = 0; start < log.length; start += LOG_BLOCK) {
    const block = new Cursor(log.subarray(start, start + LOG_BLOCK));
    while (block.left >= LOG_HEADER) {
      const [checksum, length] = [block.fixed(4), block.fixed(2)];
      // The browser was still writing its last record.
      if (length >= block.left && start + LOG_BLOCK >= log.length) return;
      const body = block.take(1 + length);
      verify(body, checksum);
      if (body[0] === FRAGMENT.whole || body[0] === FRAGMENT.first) fragments = [];
      fragments.push(body.subarray(1));
      if (body[0] === FRAGMENT.whole || body[0] === FRAGMENT.last) yield Buffer.concat(fragments);
    }
  }
}

function* batchChanges(record: Buffer): Generator<Change> {
  const batch = new Cursor(record);
  // The header is a sequence number of eight bytes and a count of four.
  for (let sequence = batch.take(12).readUIntLE(0, 6); batch.left > 0; sequence++) {
    const isWrite = batch.fixed(1) === 1;
    yield { sequence, key: batch.sized(), value: isWrite ? batch.sized() : undefined };
  }
}

function* tableChanges(table: Buffer): Generator<Change> {
  const footer = new Cursor(table.subarray(-TABLE_FOOTER));
  // The filters' place comes first, and is of no use here.
  footer.varint();
  footer.varint();
  for (const [, place] of blockEntries(table, footer)) {
    for (const [tagged, value] of blockEntries(table, new Cursor(place))) {
      const tag = tagged.length - 8;
      const sequence = tagged.readUIntLE(tag + 1, 6);
      yield { key: tagged.subarray(0, tag), sequence, value: tagged[tag] === 1 ? value : undefined };
    }
  }
}

function* blockEntries(table: Buffer, place: Cursor): Generator<[Buffer, Buffer]> {
  const [start, size] = [place.varint(), place.varint()];
  verify(table.subarray(start, start + size + 1), table.readUInt32LE(start + size + 1));
  const [stored, compression] = [table.subarray(start, start + size), table.readUInt8(start + size)];
  if (compression > 1) throw new RangeError("A block has an unknown compression.");
  const block = compression === 1 ? uncompress(stored, MAX_SESSION_BYTES) : stored;
  const entries = new Cursor(block.subarray(0, -4 * (1 + block.readUInt32LE(block.length - 4))));
  let key = Buffer.alloc(0);
  while (entries.left > 0) {
    const [shared, own, valueLength] = [entries.varint(), entries.varint(), entries.varint()];
    key = Buffer.concat([key.subarray(0, shared), entries.take(own)]);
    yield [key, entries.take(valueLength)];
  }
}
