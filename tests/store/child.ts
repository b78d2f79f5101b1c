import { closeSync, openSync, rmSync, writeSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { DirectoryStore } from "../../src/store/directory.js";
import { readSettings } from "../../src/system/settings.js";
import { draftOf } from "./support.js";

// Another process on the same store. It prints a line for each thing that it has done.

const store = new DirectoryStore(readSettings(process.env));
const [role, argument] = process.argv.slice(2);
const say = (line: unknown) => writeSync(1, `${line}\n`);

if (role === "save") {
  for (let revision = Number(argument) + 1; ; revision++) {
    await store.save("work", draftOf(String(revision)));
    say(revision);
  }
}

if (role === "hold") {
  const lease = await store.acquire("work", { purpose: "holding", lapseMs: Number(argument) });
  say("held");
  for await (const order of createInterface({ input: process.stdin })) {
    if (order === "block") {
      say("blocking");
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    }
    say(
      await lease.commit(draftOf("child"), 1).then(
        () => "written",
        (error) => error.code,
      ),
    );
  }
}

if (role === "count") {
  for (let round = 0; round < 10; round++) {
    const lease = await store.acquire("work", { purpose: "counting", waitMs: 60_000 });
    // This throws if the other holder is inside too.
    closeSync(openSync(argument, "wx"));
    const { record, setup } = await store.get("work");
    await delay(20);
    await lease.commit(draftOf(String(Number(setup.loginScript) + 1)), record.revision);
    rmSync(argument);
    await lease.release();
    await delay(30);
  }
}
