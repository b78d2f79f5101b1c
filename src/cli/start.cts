#!/usr/bin/env node
// Compiling the program takes longer than a small command does, so the build saves V8's bytecode
// beside it. Any other Node than the one that built it finds no such file, and compiles as usual.
const { existsSync, readFileSync } = require("node:fs") as typeof import("node:fs");
const { join } = require("node:path") as typeof import("node:path");
const { pathToFileURL } = require("node:url") as typeof import("node:url");
const { Script } = require("node:vm") as typeof import("node:vm");

const filename = join(__dirname, "program.js");
const cachePath = join(__dirname, `${process.version}-${process.platform}-${process.arch}.cache`);
const script = new Script(readFileSync(filename, "latin1"), {
  filename,
  cachedData: existsSync(cachePath) ? readFileSync(cachePath) : undefined,
});
script.runInThisContext()(require, pathToFileURL(filename).href);

// For scripts/build/warm.cjs.
module.exports = { script, cachePath };
