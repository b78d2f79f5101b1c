import { mkdirSync } from "node:fs";
import { expect, test } from "vitest";
import { runCli } from "../support/cli.js";
import { tempDir } from "../support/temp.js";
import { inBrowser } from "../use/support.js";
import { startDjango, startGitea } from "./launch.js";

const account = { user: "ada", password: "a long test password" };
// Only the member's page holds this, and only because the application's server put it there.
const email = "ada@example.test";

const withPlaywright = (url: string) =>
  inBrowser(`await page.goto("${url}"); console.log(page.url()); console.log(await page.content());`);
// Debian installs Selenium for its own Python, which need not be the first on PATH.
const withSelenium = (url: string) => ["/usr/bin/python3", "tests/apps/print_page.py", url];

test.each([
  { name: "gitea", start: startGitea, loginPath: "/user/login", memberPath: "/user/settings" },
  {
    name: "django",
    start: startDjango,
    loginPath: "/admin/login/?next=/admin/",
    memberPath: "/admin/auth/user/",
  },
])(
  "one scripted login to $name serves a check, Playwright and Selenium",
  async ({ name, start, loginPath, memberPath }) => {
    using dir = tempDir();
    mkdirSync(dir.file("app"));
    await using app = await start(dir.file("app"), account);
    const memberUrl = app.url + memberPath;
    async function psp(args: string[], env = {}) {
      const result = await runCli(args, { env: { PSP_HOME: dir.file("home"), ...env } });
      expect(result.status, result.all).toBe(0);
      return result;
    }

    const stranger = await fetch(memberUrl);
    expect(stranger.url).toContain("/login");
    expect(await stranger.text()).not.toContain(email);

    // Later commands lack the password, so they cannot pass by running the script again.
    await psp(["login", name, app.url + loginPath, "--script", `tests/apps/${name}-login.mjs`], {
      SITE_USER: account.user,
      SITE_PASSWORD: account.password,
    });
    const { manifest } = (await psp(["check", name, "--fresh", "--json"])).json();
    expect(manifest.status).toBe("authenticated");

    for (const program of [withPlaywright, withSelenium]) {
      const { stdout } = await psp(["run", name, "--", ...program(memberUrl)]);
      expect(stdout.split("\n")[0], program.name).toBe(memberUrl);
      expect(stdout, program.name).toContain(email);
    }
  },
);
