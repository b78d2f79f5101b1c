// `node warm.cjs COMMAND ARGS...` runs the built command, and adds what it compiled to its cache.
const { writeFileSync } = require("node:fs");

process.argv.splice(1, 1);
const { script, cachePath } = require(process.argv[1]);
process.on("exit", () => writeFileSync(cachePath, script.createCachedData()));
