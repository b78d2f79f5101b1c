// A program for `psp run`: opens the URL with the named tool, and prints the page's text.
const [tool, url] = process.argv.slice(2);
const { PSP_CDP_URL, PSP_DEBUGGER_ADDRESS } = process.env;
const TEXT = "document.body.innerText";

const tools = {
  async puppeteer() {
    const { connect } = await import("puppeteer-core");
    const browser = await connect({ browserWSEndpoint: PSP_CDP_URL });
    const page = await browser.newPage();
    await page.goto(url);
    console.log(await page.evaluate(TEXT));
    await browser.close();
  },

  async stagehand() {
    const { localBrowser, Stagehand } = await import("@browserbasehq/stagehand");
    const browser = await localBrowser.connect({ cdpUrl: PSP_CDP_URL });
    const stagehand = await Stagehand.create({ browser });
    const [page] = await browser.context.pages();
    await page.goto(url);
    console.log(await page.evaluate(TEXT));
    await stagehand.close();
    await browser.close();
  },

  async selenium() {
    const { default: chrome } = await import("selenium-webdriver/chrome.js");
    const options = new chrome.Options().debuggerAddress(PSP_DEBUGGER_ADDRESS);
    const driver = chrome.Driver.createSession(options, new chrome.ServiceBuilder("chromedriver").build());
    await driver.switchTo().newWindow("tab");
    await driver.get(url);
    console.log(await driver.executeScript(`return ${TEXT}`));
    await driver.quit();
  },
};

await tools[tool]();
