import { execFile } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";
import { waitFor } from "../support/wait.js";
import { startXvfb } from "../support/xvfb.js";
import { startOrchard } from "./site.js";
import { eventually, openChannel, startDesktop } from "./support.js";

test("in the app window, the keys that Chromium reserves act on the remote browser", async () => {
  using home = tempDir();
  using site = await startOrchard();
  await using screen = await startXvfb();
  const opener = home.file("bin", "xdg-open");
  mkdirSync(home.file("bin"));
  writeFileSync(opener, `#!/bin/sh\necho "$1" >> "$HOME/opened"\n`);
  chmodSync(opener, 0o755);
  const env = { DISPLAY: screen.display, PATH: `${home.file("bin")}:${process.env.PATH}` };
  const xdotool = async (...args: string[]) =>
    (await promisify(execFile)("xdotool", args, { env })).stdout.trim();
  const windowNamed = (name: string) =>
    waitFor(`a window named ${name}`, () => xdotool("search", "--onlyvisible", "--name", `^${name}$`));
  const preferences = () => JSON.parse(readFileSync(home.file("psp/desktop/preferences.json"), "utf8"));

  const placement = { x: 20, y: 30, width: 800, height: 500, maximized: false };
  await using desktop = await startDesktop(
    home.path,
    [],
    { ...env, BROWSERBASE_DEFAULT_URL: site.page("Home") },
    { placement },
  );
  const channel = await openChannel(desktop.url);
  const titles = () => channel.state.tabs.map(({ title }) => title);
  const window = await windowNamed("Home");
  expect(await xdotool("getwindowgeometry", "--shell", window)).toMatch(/WIDTH=(799|800)\b/);
  await xdotool("windowfocus", "--sync", window, "mousemove", "--window", window, "500", "400", "click", "1");
  const press = async (keys: string, title: string) => {
    await xdotool("key", keys);
    await eventually(() => xdotool("getwindowname", window)).toBe(title);
  };

  await press("ctrl+t", "New Tab");
  await xdotool("type", site.page("Second"));
  await press("Return", "Second");
  await press("ctrl+Tab", "Home");
  await press("ctrl+shift+Tab", "Second");
  await press("ctrl+Prior", "Home");
  await press("ctrl+Next", "Second");
  await xdotool("key", "ctrl+l", "type", site.page("Third"));
  await press("Return", "Third");
  await press("ctrl+r", "Third");
  await eventually(() => site.requests.filter((path) => path === "/page/Third")).toHaveLength(2);
  await press("ctrl+w", "Home");
  await eventually(titles).toEqual(["Home"]);
  await press("ctrl+shift+t", "Third");
  await press("ctrl+F4", "Home");

  channel.send({ type: "navigate", text: `${site.origin}/files/notes.txt` });
  const { id } = await waitFor("the download", () => channel.state.downloads[0]);
  site.finishDownloads();
  await eventually(() => channel.state.downloads[0].state).toBe("done");
  for (const action of ["open", "show"] as const) channel.send({ type: "download", id, action });
  const opened = () =>
    existsSync(home.file("opened")) && readFileSync(home.file("opened"), "utf8").trim().split("\n").sort();
  await eventually(opened).toEqual([home.file("Downloads"), home.file("Downloads", "notes.txt")]);

  await xdotool("windowsize", window, "900", "600");
  await eventually(() => preferences().placement).toMatchObject({ width: 900, height: 600 });
  channel.send({ type: "settings", change: { homeUrl: site.page("Other") } });
  await eventually(() => channel.state.settings.homeUrl).toBe(site.page("Other"));
  await xdotool("key", "ctrl+n");
  const other = await windowNamed("Other");
  await xdotool("windowfocus", "--sync", other, "key", "ctrl+shift+w");
  await eventually(() => xdotool("search", "--name", "^(Other|Home)$")).toBe(window);
  await xdotool("windowfocus", "--sync", window, "key", "ctrl+w");
  expect((await desktop.done).status).toBe(0);
});
