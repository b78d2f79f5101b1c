// Loaded into every Node process of a unit test, where it refuses to start a browser or a database server.
const { ChildProcess } = require("node:child_process");
const { appendFileSync } = require("node:fs");
const { basename } = require("node:path");

const HEAVY = /chrom|edge|brave|firefox|headless_shell|xvfb|initdb|postgres/i;
const { spawn } = ChildProcess.prototype;

ChildProcess.prototype.spawn = function (options) {
  if (!HEAVY.test(basename(options.file))) return spawn.call(this, options);
  // The caller may catch the error, so the test learns of it from this file.
  appendFileSync(process.env.TEST_REFUSED, `${options.file}\n`);
  throw new Error(`A unit test may not start ${options.file}.`);
};
