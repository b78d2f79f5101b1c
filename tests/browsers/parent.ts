// A process that starts a browser, says where it is, and then exits or waits to be signalled.
import { readSettings } from "../../src/system/settings.js";
import { chromiumWithPort } from "../support/port-browser.js";

const { pid, userDataDir, httpUrl } = await chromiumWithPort({ headless: true }, readSettings(process.env));
process.on("SIGINT", () => process.send!("interrupted"));
process.on("message", () => process.exit(0));
process.send!({ pid, userDataDir, httpUrl });
