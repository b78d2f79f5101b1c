import { connectCdp } from "../src/driver/cdp/connect.js";

/** Opens an empty page on each origin, two at a time, and reads nothing. No tool can reach storage for less. */
export async function visitOnly(wsUrl: string, origins: string[]) {
  const browser = await connectCdp(new URL(wsUrl));
  const queue = origins.values();
  const lane = async () => {
    const { targetId } = await browser.send("Target.createTarget", {
      url: "about:blank",
      hidden: true,
      background: true,
    });
    const page = await browser.attach(targetId);
    page.on("Fetch.requestPaused", ({ requestId }) => {
      const responseHeaders = [{ name: "content-type", value: "text/html" }];
      page
        .send("Fetch.fulfillRequest", { requestId, responseCode: 200, responseHeaders, body: "" })
        .catch(() => {});
    });
    await page.send("Fetch.enable");
    for (const url of queue) {
      await page.send("Page.navigate", { url });
      await page.send("Runtime.evaluate", { expression: "0" });
    }
  };
  await Promise.all([lane(), lane()]);
  await browser.close();
}
