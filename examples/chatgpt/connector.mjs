// Saves the list of your ChatGPT conversations: node connector.mjs [FILE]
// It never sees a password or a code. When the site wants one, it asks you to step in at the window.
import { writeFile } from "node:fs/promises";
import { acquireBrowser, PspError } from "@psp/core";

const site = process.env.CHATGPT_URL || "https://chatgpt.com";
const output = process.argv[2] ?? "conversations.json";
const PAGE_SIZE = 100;

/** Asks from inside the page, so that the request carries the browser's cookies and comes from the host. */
function getJson(page, path, token) {
  return page.evaluate(
    async ([url, headers]) => {
      const reply = await fetch(url, { headers });
      if (!reply.ok) throw new Error(`${new URL(url).pathname} answered with HTTP ${reply.status}.`);
      return reply.json();
    },
    [new URL(path, site).href, token ? { authorization: `Bearer ${token}` } : {}],
  );
}

/** Nothing while the tab shows a challenge, or another site's login page. */
async function currentLogin(page) {
  if (new URL(page.url()).origin !== new URL(site).origin) return undefined;
  const session = await getJson(page, "/api/auth/session").catch(() => undefined);
  return session?.accessToken ? session : undefined;
}

async function logIn(browser, page) {
  await page.goto(site, { waitUntil: "domcontentloaded" });
  let login = await currentLogin(page);
  if (!login) await page.goto(new URL("/auth/login", site).href, { waitUntil: "domcontentloaded" });
  // Someone who confirms too early is asked again.
  while (!login) {
    await browser.requestInteraction({
      message: "Log in to ChatGPT in the browser's window, and type the code if it asks for one.",
      page,
      until: () => currentLogin(page),
    });
    login = await currentLogin(page);
  }
  return login;
}

async function listConversations(page, { accessToken }) {
  const all = [];
  for (;;) {
    const path = `/backend-api/conversations?offset=${all.length}&limit=${PAGE_SIZE}&order=updated`;
    const { items, total } = await getJson(page, path, accessToken);
    all.push(...items.map(({ id, title, update_time }) => ({ id, title, updatedAt: update_time })));
    if (items.length === 0 || all.length >= total) return all;
  }
}

let browser;
try {
  browser = await acquireBrowser({ name: "chatgpt", profile: "chatgpt", headed: true });
  const [page] = (await browser.context()).pages();
  const conversations = await listConversations(page, await logIn(browser, page));
  await writeFile(output, `${JSON.stringify(conversations, null, 2)}\n`, { mode: 0o600 });
  browser.note(`Saved ${conversations.length} conversations.`);
  console.log(`Saved ${conversations.length} conversations to ${output}.`);
  await browser.release();
} catch (error) {
  await browser?.release(error);
  if (!(error instanceof PspError)) throw error;
  console.error(`Error: ${error.message} [${error.code}]\nFix: ${error.fix}`);
  process.exitCode = 1;
}
