// Playwright sends a database as one message, and over a WebSocket waits for ever on one past 100 MB.
// So here it launches the browser, on a pipe, and prints how many seconds were not the restore's.
import { setTimeout as delay } from "node:timers/promises";
import { chromium } from "playwright-core";

const [executablePath, profile, path] = process.argv.slice(2);
const launching = performance.now();
const context = await chromium.launchPersistentContext(profile, { executablePath });
await delay(1000);
const start = performance.now();
await context.setStorageState(path);
const restoring = performance.now() - start;
// It returns before its transaction has committed, and closing at once would lose the records.
await delay(5000);
await context.close();
console.log((performance.now() - launching - restoring) / 1000);
