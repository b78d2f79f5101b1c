/** Reads forwards through a buffer, and throws rather than pass its end. */
export class Cursor {
  #at = 0;

  constructor(private readonly bytes: Buffer) {}

  get left(): number {
    return this.bytes.length - this.#at;
  }

  take(length: number): Buffer {
    if (!(length <= this.left)) throw new RangeError("The data ends too soon.");
    this.#at += length;
    return this.bytes.subarray(this.#at - length, this.#at);
  }

  /** A little-endian number of up to six bytes. */
  fixed(length: number): number {
    this.#at += length;
    return this.bytes.readUIntLE(this.#at - length, length);
  }

  varint(): number {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.fixed(1);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  /** Bytes that have their length in front. */
  sized(): Buffer {
    return this.take(this.varint());
  }
}

const CRC32C = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

/** Throws unless `stored` is the CRC-32C of `bytes`, masked as LevelDB stores it. */
export function verify(bytes: Buffer, stored: number): void {
  let crc = -1;
  for (let at = 0; at < bytes.length; at++)
    crc = (crc >>> 8) ^ (CRC32C[(crc ^ (bytes[at] as number)) & 255] as number);
  const masked = (((~crc >>> 15) | (~crc << 17)) + 0xa282ead8) >>> 0;
  if (masked !== stored) throw new RangeError("A checksum does not match.");
}
