import type { JSX } from "preact";
import type { DesktopTab } from "../../../src/contract/desktop.js";
import { Favicon } from "../parts/favicon.js";
import { IconButton } from "../parts/icon.js";
import { dragToReorder } from "../parts/reorder.js";
import { atPointer } from "../popups/popup.js";
import { TabMenu } from "../popups/tab-menus.js";
import { titleOf, useDesktop } from "../state/context.js";
import { focusPage, moveFocus } from "../state/focus.js";

export function TabStrip(): JSX.Element {
  const { state, send } = useDesktop();
  function onKeyDown(event: KeyboardEvent): void {
    const reached = state.tabs[moveFocus(event, "[role=tab]", "row") ?? Number.NaN];
    if (reached) send({ type: "activateTab", id: reached.id });
  }
  return (
    <div
      class="tabs"
      role="tablist"
      aria-label="Tabs"
      style={{ "--count": state.tabs.length }}
      onKeyDown={onKeyDown}
    >
      {state.tabs.map((tab) => (
        <Tab key={tab.id} tab={tab} />
      ))}
    </div>
  );
}

function Tab({ tab }: { tab: DesktopTab }): JSX.Element {
  const { state, send, show } = useDesktop();
  const { id } = tab;
  const active = id === state.activeTab;
  const title = titleOf(tab);
  const activate = (): void => void (active || send({ type: "activateTab", id }));
  const close = (): void => send({ type: "closeTab", id });
  return (
    <div
      class="tab"
      role="tab"
      aria-label={title}
      aria-selected={active}
      aria-busy={tab.loading}
      aria-controls="page"
      tabIndex={active ? 0 : -1}
      title={title}
      onPointerDown={(event) => {
        if (event.button !== 0 || (event.target as Element).closest("button")) return;
        activate();
        dragToReorder(event, (index) => send({ type: "moveTab", id, index }));
      }}
      onClick={activate}
      onAuxClick={(event) => event.button === 1 && close()}
      onContextMenu={(event) => show(<TabMenu tab={tab} place={atPointer(event)} />)}
      onKeyDown={(event) => {
        if (event.key === "Delete") close();
        if (event.key !== "Enter") return;
        event.preventDefault();
        focusPage();
      }}
    >
      <div class="tab-face">
        {tab.loading ? <span class="spinner" /> : <Favicon src={tab.favicon} />}
        <span class="tab-title" dir="auto">
          {title}
        </span>
        <IconButton
          icon="close"
          label="Close tab"
          tabIndex={-1}
          onClick={(event) => {
            event.stopPropagation();
            close();
          }}
        />
      </div>
    </div>
  );
}
