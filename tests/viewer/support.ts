import { connect, createServer, type Socket } from "node:net";
import { type BrowserContextOptions, chromium } from "playwright-core";
import { expect } from "vitest";
import { listen } from "../login/site.js";
import { startBrowser } from "../support/browser.js";
import { headlessShell } from "../support/shell.js";
import { waitFor } from "../support/wait.js";
import { ROW, type ViewSite } from "./site.js";

export const eventually = <T>(probe: () => T) => expect.poll(probe, { timeout: 30_000, interval: 20 });

/** Forwards a port as `ssh -L` does. While it is down, every connection is cut. */
export async function startTunnel(port: number) {
  const sockets = new Set<Socket>();
  let up = true;
  const server = createServer((client) => {
    if (!up) return void client.destroy();
    const upstream = connect(port, "127.0.0.1");
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from.setNoDelay());
      from
        .on("error", () => {})
        .on("close", () => to.destroy())
        .pipe(to);
    }
  });
  return {
    ...(await listen(server)),
    setUp(now: boolean) {
      up = now;
      if (!up) for (const socket of sockets) socket.destroy();
    },
  };
}

/** The person's own browser. */
export async function startLocalBrowser(site: ViewSite) {
  const launched = await startBrowser({ executable: await headlessShell() });
  const browser = await chromium.connectOverCDP(launched.wsUrl);

  async function open(url: string, options: BrowserContextOptions = {}) {
    const context = await browser.newContext({
      viewport: { width: 800, height: 600 },
      permissions: ["clipboard-read", "clipboard-write"],
      ...options,
    });
    const page = await context.newPage();
    const errors: string[] = [];
    page.on("pageerror", ({ message }) => errors.push(message));
    await page.goto(url);
    const address = page.getByRole("textbox", { name: "Address and search bar" });
    const surface = async () => (await page.locator(".live-surface").boundingBox())!;

    /** The middle of a row of the remote page, in this window. */
    async function row(index: number): Promise<[x: number, y: number]> {
      const { x, y } = await surface();
      return [x + 20, y + (index + 0.5) * ROW];
    }
    return {
      page,
      context,
      errors,
      address,
      surface,
      row,
      click: async (index: number) => page.mouse.click(...(await row(index))),
      titles: () => page.getByRole("tab").allTextContents(),
      activeTitle: () => page.getByRole("tab", { selected: true }).textContent(),
      /** Types the address, and waits for the page. */
      async visit(target: string) {
        await page.getByRole("tab", { selected: true }).waitFor();
        await address.fill(target);
        await address.press("Enter");
        await site.loaded(target);
        // Until it has a title, a tab is named by its whole address.
        const name = new RegExp(`^${new URL(target).pathname}\\b`);
        await waitFor("its title", () => page.getByRole("tab", { name }).count());
      },
      /** The colour painted at a point of the remote page, each channel rounded to off or on. */
      colourAt: (x: number, y: number) =>
        page.evaluate<string>(`{
          const canvas = document.querySelector("canvas");
          const scale = canvas.width / canvas.clientWidth;
          const { data } = canvas.getContext("2d").getImageData(${x} * scale, ${y} * scale, 1, 1);
          "#" + [...data.slice(0, 3)].map((part) => (part > 127 ? "f" : "0")).join("");
        }`),
    };
  }
  return { open, close: () => browser.close().finally(launched.close) };
}

export type LocalBrowser = Awaited<ReturnType<typeof startLocalBrowser>>;
export type Viewer = Awaited<ReturnType<LocalBrowser["open"]>>;
