import type { JSX } from "preact";
import { IconButton } from "../parts/icon.js";
import { under } from "../popups/popup.js";
import { TabList } from "../popups/tab-menus.js";
import { useDesktop } from "../state/context.js";
import { TabStrip } from "./tab-strip.js";

export function TitleBar(): JSX.Element {
  const { state, act, show } = useDesktop();
  return (
    <div class="title-bar">
      <IconButton
        class="tab-list"
        icon="down"
        label="Open tabs"
        aria-haspopup="menu"
        onClick={(event) => show(<TabList place={under(event)} />)}
      />
      <TabStrip />
      <IconButton class="new-tab" icon="plus" label="New tab" onClick={() => act("newTab")} />
      {state.shell === "electron" && <WindowControls />}
    </div>
  );
}

function WindowControls(): JSX.Element {
  const { state, send } = useDesktop();
  const { maximized } = state.window;
  return (
    <div class="window-controls">
      <IconButton
        icon="minimize"
        label="Minimize"
        onClick={() => send({ type: "window", action: "minimize" })}
      />
      <IconButton
        icon={maximized ? "restore" : "maximize"}
        label={maximized ? "Restore" : "Maximize"}
        onClick={() => send({ type: "window", action: "maximize" })}
      />
      <IconButton
        icon="close"
        label="Close window"
        onClick={() => send({ type: "window", action: "close" })}
      />
    </div>
  );
}
