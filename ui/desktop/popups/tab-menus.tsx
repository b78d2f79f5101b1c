import type { JSX } from "preact";
import type { DesktopTab } from "../../../src/contract/desktop.js";
import { Favicon } from "../parts/favicon.js";
import { titleOf, useDesktop } from "../state/context.js";
import { Item, Menu } from "./menu.js";
import type { Place } from "./popup.js";

export function TabMenu({ tab: { id, url }, place }: { tab: DesktopTab; place: Place }): JSX.Element {
  const { state, send } = useDesktop();
  const at = state.tabs.findIndex((tab) => tab.id === id);
  const others = state.tabs.filter((tab) => tab.id !== id);
  const later = state.tabs.slice(at + 1);
  const move = (index: number): void => send({ type: "moveTab", id, index });
  function close(tabs: DesktopTab[]): void {
    for (const tab of tabs) send({ type: "closeTab", id: tab.id });
  }
  return (
    <Menu label="Tab" place={place}>
      <Item label="New tab to the right" run={() => send({ type: "newTab", after: id })} />
      <hr />
      <Item label="Reload" run={() => send({ type: "reload", id })} />
      <Item label="Duplicate" disabled={!url} run={() => send({ type: "newTab", url, after: id })} />
      <Item label="Move left" disabled={at < 1} run={() => move(at - 1)} />
      <Item label="Move right" disabled={later.length === 0} run={() => move(at + 1)} />
      <hr />
      <Item action="closeTab" label="Close" run={() => send({ type: "closeTab", id })} />
      <Item label="Close other tabs" disabled={others.length === 0} run={() => close(others)} />
      <Item label="Close tabs to the right" disabled={later.length === 0} run={() => close(later)} />
    </Menu>
  );
}

/** Every tab by its full title, for when the strip is too crowded to read. */
export function TabList({ place }: { place: Place }): JSX.Element {
  const { state, send } = useDesktop();
  return (
    <Menu label="Open tabs" place={place}>
      {state.tabs.map((tab) => (
        <Item
          key={tab.id}
          label={titleOf(tab)}
          icon={<Favicon src={tab.favicon} />}
          run={() => send({ type: "activateTab", id: tab.id })}
        />
      ))}
      <hr />
      <Item action="reopenTab" icon="history" disabled={!state.canReopenTab} />
    </Menu>
  );
}
