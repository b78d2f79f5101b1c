// What `psp capture` and `psp restore` do, as a Playwright user would write it.
import { chromium } from "playwright-core";

const [job, browserUrl, path, ...origins] = process.argv.slice(2);
const browser = await chromium.connectOverCDP(browserUrl);
const [context] = browser.contexts();
if (job === "capture") {
  // It reads only the origins that it has seen, and has no option to name them. Visiting each would double its time.
  for (const origin of origins) context._connection.toImpl(context).addVisitedOrigin(origin);
  await context.storageState({ indexedDB: true, path });
} else {
  await context.setStorageState(path);
}
await browser.close();
