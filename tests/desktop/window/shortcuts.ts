import { expect, test } from "vitest";
import { eventually } from "../support.js";
import type { SharedWindow } from "./shared-window.js";

const MOD = "ControlOrMeta";
const mac = process.platform === "darwin";
const KEYS = mac
  ? { back: "Meta+[", forward: "Meta+]", home: "Meta+Shift+H", address: ["Meta+L"] }
  : {
      back: "Alt+ArrowLeft",
      forward: "Alt+ArrowRight",
      home: "Alt+Home",
      address: ["Control+L", "Alt+D", "F6"],
    };

export function shortcutTests(shared: SharedWindow) {
  test("shortcuts open, switch, close and reopen tabs", async () => {
    const { ui, site, remote, remotePaths } = shared;
    await ui.press(`${MOD}+T`);
    await ui.page.keyboard.type(`${site.page("2")}\n`);
    await eventually(ui.titles).toEqual(["Start", "2"]);
    for (const name of "3456789") await remote.person.open(site.page(name));
    await eventually(ui.titles).toEqual(["Start", ..."23456789"]);

    for (const [keys, title] of [
      [`${MOD}+1`, "Start"],
      ["Control+Shift+Tab", "9"],
      ["Control+Tab", "Start"],
      [mac ? "Meta+Alt+ArrowRight" : "Control+PageDown", "2"],
      [mac ? "Meta+Alt+ArrowLeft" : "Control+PageUp", "Start"],
      ...[..."23456789"].map((digit) => [`${MOD}+${digit}`, digit]),
    ]) {
      await ui.press(keys);
      await ui.shows(title);
      await eventually(() => ui.address.inputValue()).toBe(site.page(title));
    }

    await ui.press(`${MOD}+W`);
    await eventually(remotePaths).not.toContain("/page/9");
    await ui.shows("8");
    await ui.press(`${MOD}+Shift+T`);
    await ui.shows("9");
    expect(await remotePaths()).toContain("/page/9");
  });

  test("shortcuts and buttons navigate, and the page hears none of the shortcuts", async () => {
    const { ui, site, remote } = shared;
    const [tab] = await remote.person.tabs();
    await tab.evaluate("window.keys = []; onkeydown = ({ key }) => key.length === 1 && keys.push(key)");
    for (const keys of KEYS.address) {
      await ui.press(keys);
      await ui.page.keyboard.type("x");
      expect(await ui.address.inputValue()).toBe("x");
      await ui.press("Escape");
      expect(await ui.address.inputValue()).toBe(site.page("Start"));
      await ui.press("Escape");
    }
    await ui.press("z");
    await eventually(() => tab.evaluate("keys")).toEqual(["z"]);

    await ui.click("link");
    await ui.arrivesAt("Linked");
    const click = (name: string) => () => ui.button(name).click();
    const press = (keys: string) => () => ui.press(keys);
    for (const [act, title] of [
      [press(KEYS.back), "Start"],
      [press(KEYS.forward), "Linked"],
      [press(KEYS.home), "Home"],
      [click("Back"), "Linked"],
      [click("Back"), "Start"],
      [click("Forward"), "Linked"],
      [click("Home"), "Home"],
    ] as const) {
      await act();
      await ui.arrivesAt(title);
    }
    for (const act of [...[`${MOD}+R`, "F5", `${MOD}+Shift+R`, "Shift+F5"].map(press), click("Reload")]) {
      await tab.evaluate("window.old = true");
      await act();
      await eventually(() => tab.evaluate("!window.old && document.readyState")).toBe("complete");
    }
  });

  test("shortcuts zoom the page, hide the bookmarks and fill the screen", async () => {
    const { ui, remote } = shared;
    const [tab] = await remote.person.tabs();
    const width = () => tab.evaluate<number>("innerWidth");
    await eventually(width).toBe(900);
    await ui.press(`${MOD}+=`);
    await eventually(width).toBeLessThan(900);
    await ui.button("Zoom: 110%. Reset").waitFor();
    await tab.evaluate("void (onmousemove = ({ clientX }) => (window.x = clientX))");
    await eventually(async () => {
      await ui.page.mouse.move(550, 400, { steps: 2 });
      return Math.abs((await tab.evaluate("window.x")) - 500);
    }).toBeLessThan(2);
    await ui.press(`${MOD}+0`);
    await eventually(width).toBe(900);
    await ui.press(`${MOD}+-`);
    await eventually(width).toBeGreaterThan(900);
    await ui.button("Zoom: 90%. Reset").click();
    await eventually(width).toBe(900);

    const height = () => tab.evaluate<number>("innerHeight");
    const before = await height();
    for (const [keys, changed] of [
      [`${MOD}+Shift+B`, before + 28],
      ["F11", 520],
    ] as const) {
      await ui.press(keys);
      await eventually(height).toBe(changed);
      await ui.press(keys);
      await eventually(height).toBe(before);
    }
  });
}
