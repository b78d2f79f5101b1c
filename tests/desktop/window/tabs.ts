import { expect, test } from "vitest";
import { HOSTILE_TITLE } from "../site.js";
import { eventually } from "../support.js";
import type { SharedWindow } from "./shared-window.js";

export function tabTests(shared: SharedWindow) {
  test("tabs stay in step both ways", async () => {
    const { ui, site, remote, remotePaths, openTabs } = shared;
    await openTabs("Mine");
    expect(await remotePaths()).toEqual(["/page/Mine", "/page/Start"]);

    const theirs = await remote.person.open(site.page("Theirs"));
    await eventually(ui.titles).toEqual(["Start", "Mine", "Theirs"]);
    await theirs.evaluate(`document.title = "Renamed"; history.pushState(0, "", "/moved")`);
    await ui.tab("Renamed").click();
    await eventually(() => ui.address.inputValue()).toBe(`${site.origin}/moved`);
    await theirs.close();
    await eventually(ui.titles).toEqual(["Start", "Mine"]);

    await ui.tab("Mine").getByLabel("Close tab").click();
    await eventually(remotePaths).toEqual(["/page/Start"]);
    await ui.shows("Start");
    await ui.click("popup");
    await ui.shows("Popup");
    await ui.tab("Popup").click({ button: "middle" });
    await eventually(remotePaths).toEqual(["/page/Start"]);
  });

  test("a tab is dragged to a new place, and has a menu", async () => {
    const { ui, remotePaths, openTabs } = shared;
    await openTabs("B", "C");
    await ui.tab("C").dragTo(ui.tab("Start"));
    await eventually(ui.titles).toEqual(["C", "Start", "B"]);
    await ui.tab("C").click({ button: "right" });
    await ui.choose("Close tabs to the right");
    await eventually(remotePaths).toEqual(["/page/C"]);
  });

  test("the page's menu is local, and opens a link in a tab behind", async () => {
    const { ui } = shared;
    await ui.click("link", "right");
    await ui.choose("Open link in new tab");
    await eventually(ui.titles).toEqual(["Start", "Linked"]);
    expect(await ui.active.innerText()).toBe("Start");
  });

  test("a hostile title and favicon stay inert, in the tab, the bookmark and the menus", async () => {
    const { ui, site } = shared;
    const fetched: string[] = [];
    ui.page.on("request", (request) => fetched.push(request.url()));
    await ui.go(`${site.origin}/hostile`, HOSTILE_TITLE);
    const drawnIcon = () =>
      ui.active.locator("img").evaluate(async (img: any) => img.naturalWidth && atob(img.src.split(",")[1]));
    await eventually(drawnIcon).toContain("<script>");

    await ui.button("Bookmark this tab").click();
    await ui.button("Open tabs").click();
    await ui.choose(HOSTILE_TITLE);
    await ui.button(HOSTILE_TITLE).click({ button: "right" });
    await ui.choose("Delete");

    expect(await ui.titles()).toEqual([HOSTILE_TITLE]);
    expect(await ui.page.locator("[onerror], body script").count()).toBe(0);
    expect([...site.requests, ...fetched].filter((path) => path.endsWith("-ran"))).toEqual([]);
  });
}
