import { MAX_SESSION_BYTES } from "../../session/text.js";

const MAGIC = "mozLz40\0";
const MIN_MATCH = 4;

/**
 * Unpacks Mozilla's container: the magic, the unpacked size, and one LZ4 block
 * (https://github.com/lz4/lz4/blob/dev/doc/lz4_Block_format.md). Throws a RangeError if it is damaged.
 */
export function unpackMozLz4(file: Buffer): Buffer {
  const damaged = (): RangeError => new RangeError("Not a whole mozLz4 file.");
  if (file.toString("latin1", 0, MAGIC.length) !== MAGIC) throw damaged();
  const size = file.readUInt32LE(MAGIC.length);
  if (size > MAX_SESSION_BYTES) throw damaged();
  const output = Buffer.alloc(size);
  let [read, written] = [MAGIC.length + 4, 0];

  const lengthFrom = (nibble: number): number => {
    let length = nibble;
    for (let byte = nibble === 15 ? 255 : 0; byte === 255; length += byte) byte = file.readUInt8(read++);
    return length;
  };
  while (read < file.length) {
    const token = file.readUInt8(read++);
    const literals = lengthFrom(token >> 4);
    if (file.copy(output, written, read, read + literals) !== literals) throw damaged();
    [read, written] = [read + literals, written + literals];
    if (read === file.length) break;

    const offset = file.readUInt16LE(read);
    read += 2;
    const end = written + lengthFrom(token & 15) + MIN_MATCH;
    if (offset === 0 || offset > written || end > size) throw damaged();
    // A match may overlap what it writes, so it goes byte by byte.
    for (; written < end; written++) output[written] = output[written - offset] as number;
  }
  if (written !== size) throw damaged();
  return output;
}
