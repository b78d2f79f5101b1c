import { hasCode } from "../base/errors.js";
import { claimsToBeSession } from "../session/parse.js";
import { parseJson } from "../session/text.js";

const WORDS: Record<string, string> = {
  True: "true",
  False: "false",
  None: "null",
  NaN: "null",
  undefined: "null",
  Infinity: "1e999",
};

// In turn: a JSON string, a Python string, a comment, a trailing comma, a word that JSON lacks, a bare key.
// A string or a comment may run to the end, so that a file cut short is still scanned only once.
const PIECE =
  /("[^"\\]*(?:\\.[^"\\]*)*"?)|'([^'\\]*(?:\\.[^'\\]*)*)('?)|\/\/[^\r\n]*|\/\*.*?(?:\*\/|$)|,(?=\s*[}\]])|\b(True|False|None|NaN|Infinity|undefined)\b|\b([a-zA-Z_]\w*)(?=:)/gs;

/**
 * JSON, or what people bring in its place: JSON Lines, comments, trailing commas, and the lists
 * that Python and Node print. A PSP file gets no such allowance, and a failure is told as strict JSON's.
 */
export function parseRelaxedJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch (strictError) {
    if (!hasCode(strictError, "invalid_session")) throw strictError;
    let value: unknown;
    try {
      value = parseJson(toStrict(text));
    } catch {
      throw strictError;
    }
    if (claimsToBeSession(value)) throw strictError;
    return value;
  }
}

function toStrict(text: string): string {
  const strict = text.replace(
    PIECE,
    (_, json?: string, python?: string, close?: string, word?: string, key?: string) => {
      if (key) return `"${key}"`;
      if (python === undefined) return json ?? WORDS[word ?? ""] ?? "";
      const body = python.replace(/\\(.)|"/gs, (all, next) =>
        next === "'" ? "'" : all === '"' ? '\\"' : all,
      );
      return `"${body}${close && '"'}`;
    },
  );
  const lines = strict.split(/[\r\n]+/).filter((line) => line.trim() !== "");
  const oneRecordALine = lines.length > 1 && lines.every((line) => /^\s*\{.*\}\s*$/s.test(line));
  return oneRecordALine ? `[${lines.join(",")}]` : strict;
}
