#!/usr/bin/env node
// Node 22 and later can keep the compiled program for the next start. The cache goes beside the program:
// its usual place is the shared temporary folder, where another user could put code of their own.
require("node:module").enableCompileCache?.(`${__dirname}/cache`);
require("./program.cjs");
