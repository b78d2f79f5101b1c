import { fromBase64, toBase64 } from "../base/base64.js";
import { decodeValue } from "../base/codec/decode.js";
import { encodeValue } from "../base/codec/encode.js";
import { findTagged, TAG, type Tagged, unportable } from "../base/codec/tags.js";
import type { Json } from "../base/json.js";

// The structured-clone types that belong to the browser rather than to JavaScript.

const GEOMETRY = /^DOM(Point|Rect|Matrix|Quad)(ReadOnly)?$/;

interface Encoder {
  encode(value: unknown): Json;
  /** Blobs and keys are read in the background. Resolves, when they are in, to the types left out. */
  finish(): Promise<string[]>;
}

export function valueEncoder(): Encoder {
  const reading: Promise<unknown>[] = [];
  const leftOut: string[] = [];
  const leaveOut = (type: string): Tagged => {
    leftOut.push(type);
    return unportable(type);
  };
  const fillLater = (node: Tagged, fields: Promise<object>): Tagged => {
    const type = node[TAG];
    reading.push(fields.catch(() => leaveOut(type)).then((read) => Object.assign(node, read)));
    return node;
  };
  const blob = (value: Blob, node: Tagged): Tagged =>
    fillLater(
      node,
      value.arrayBuffer().then((bytes) => ({ base64: toBase64(new Uint8Array(bytes)) })),
    );
  const file = (value: File): Tagged =>
    blob(value, { [TAG]: "File", type: value.type, name: value.name, lastModified: value.lastModified });

  const host = (value: object, type: string): Tagged => {
    if (GEOMETRY.test(type)) return { [TAG]: type, fields: encodeValue(geometryFields(value)) };
    switch (type) {
      case "Blob":
        return blob(value as Blob, { [TAG]: type, type: (value as Blob).type });
      case "File":
        return file(value as File);
      case "FileList":
        return { [TAG]: type, files: Array.from(value as FileList, file) };
      case "DOMException":
        return { [TAG]: type, name: (value as DOMException).name, message: (value as DOMException).message };
      case "ImageData": {
        const { width, height, colorSpace, data } = value as ImageData;
        return { [TAG]: type, width, height, colorSpace, data: encodeValue(data) };
      }
      case "CryptoKey": {
        const key = value as CryptoKey;
        if (!key.extractable) return leaveOut(type);
        const node = { [TAG]: type, algorithm: encodeValue({ ...key.algorithm }), usages: [...key.usages] };
        return fillLater(
          node,
          crypto.subtle.exportKey("jwk", key).then((jwk) => ({ jwk: { ...jwk } })),
        );
      }
      default:
        return leaveOut(type);
    }
  };

  return {
    encode: (value) => encodeValue(value, host),
    finish: () => Promise.all(reading).then(() => leftOut),
  };
}

function geometryFields(value: object): unknown {
  const json = (value as DOMPoint).toJSON();
  return Object.fromEntries(
    Object.entries(json).map(([name, field]) => [name, field instanceof DOMPoint ? field.toJSON() : field]),
  );
}

/** Keys are imported first, because that cannot be done synchronously. */
export async function decodeStored(encoded: unknown): Promise<unknown> {
  const tagged = findTagged(encoded);
  if (tagged.length === 0) return encoded;
  const keys = new Map<Tagged, CryptoKey>();
  for (const node of tagged.filter((item) => item[TAG] === "CryptoKey")) {
    const algorithm = decodeValue(node.algorithm) as Algorithm;
    keys.set(
      node,
      await crypto.subtle.importKey(
        "jwk",
        node.jwk as JsonWebKey,
        algorithm,
        true,
        node.usages as KeyUsage[],
      ),
    );
  }
  return decodeValue(encoded, (node) => keys.get(node) ?? decodeHost(node));
}

function decodeHost(node: Tagged): object | undefined {
  const [type, shape] = GEOMETRY.exec(node[TAG]) ?? [];
  if (type) return Reflect.get(globalThis, type)[`from${shape}`](decodeValue(node.fields));
  switch (node[TAG]) {
    case "Blob":
      return new Blob([fromBase64(node.base64 as string)], { type: node.type as string });
    case "File": {
      const options = { type: node.type as string, lastModified: node.lastModified as number };
      return new File([fromBase64(node.base64 as string)], node.name as string, options);
    }
    case "FileList": {
      const transfer = new DataTransfer();
      for (const file of node.files as Tagged[]) transfer.items.add(decodeHost(file) as File);
      return transfer.files;
    }
    case "DOMException":
      return new DOMException(node.message as string, node.name as string);
    case "ImageData": {
      const settings = { colorSpace: node.colorSpace as PredefinedColorSpace };
      return new ImageData(
        decodeValue(node.data) as ImageDataArray,
        node.width as number,
        node.height as number,
        settings,
      );
    }
    default:
      return undefined;
  }
}
