import { playwright, runBody } from "./body.mjs";

const browser = await playwright.chromium.connectOverCDP(process.env.PSP_CDP_URL);
const [context] = browser.contexts();
await runBody({ browser, context, page: context.pages()[0] });
await browser.close();
