import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { copyProfile } from "../../src/browsers/profiles/copy.js";
import { expectedCookies } from "../../src/profiles/chromium-cookies.js";
import { siteScope } from "../../src/session/scope.js";
import { tempDir } from "../support/temp.js";
import { filesUnder, writeTree } from "./support.js";

test("a copy takes only what is allowed, follows no link, and says what it left out", async () => {
  using dir = tempDir();
  writeTree(dir.path, {
    "from/kept/a": "a",
    "from/kept/going": "",
    "from/kept/omitted": "",
    "from/passwords": "",
    "outside/b": "",
  });
  symlinkSync(dir.file("outside"), dir.file("from/kept/link"), "junction");
  symlinkSync(dir.file("outside"), dir.file("from/linked"), "junction");
  const omit = (path: string) => {
    if (path === "kept/going") rmSync(dir.file("from", path));
    return path === "kept/omitted";
  };
  const plan = { from: dir.file("from"), allow: ["kept", "linked/b", "absent"], omit };
  const copy = await copyProfile({ sharedDir: dir.file("shared") }, plan);
  expect(filesUnder(copy.path)).toEqual(["kept", "kept/a"]);
  expect(copy.skipped.map(({ path, reason }) => `${path} ${reason}`).sort()).toEqual([
    "kept/going vanished",
    "kept/link link",
    "linked/b link",
  ]);
  expect(readdirSync(dir.file("shared"))).toHaveLength(1);
  await copy.close();
  expect(readdirSync(dir.file("shared"))).toEqual([]);

  const cancelled = copyProfile({ sharedDir: dir.file("shared") }, { ...plan, signal: AbortSignal.abort() });
  await expect(cancelled).rejects.toMatchObject({ code: "cancelled" });
  expect(readdirSync(dir.file("shared"))).toEqual([]);
});

test("a cookie file that was locked, as on Windows, is never taken for an empty jar", async () => {
  using dir = tempDir();
  const profile = {
    browser: "edge",
    folder: "Default",
    name: "Home",
    path: dir.path,
    open: true,
    lastUsed: true,
  } as const;
  const copy = { profile: dir.path, skipped: [{ path: "Network/Cookies", reason: "locked" }] } as const;
  await expect(expectedCookies(profile, copy, siteScope())).rejects.toMatchObject({
    code: "cookies_undecryptable",
    fix: expect.stringMatching(/^Quit Microsoft Edge.*edge:\/\/inspect.*psp login/),
  });
});
