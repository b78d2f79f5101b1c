// Runs under the peers' Node: opens SITE_PAGE in the browser at ENDPOINT, and prints its heading.
import { createRequire } from "node:module";

const puppeteer = createRequire(new URL("../peers/", import.meta.url))("puppeteer-core");
const browser = await puppeteer.connect({ browserWSEndpoint: process.env.ENDPOINT });
const page = await browser.newPage();
await page.goto(process.env.SITE_PAGE);
console.log(await page.$eval("h1", (heading) => heading.textContent));
await browser.close();
