import type { JSX } from "preact";
import { Avatar } from "../parts/avatar.js";
import { IconButton } from "../parts/icon.js";
import { MainMenu } from "../popups/main-menu.js";
import { under } from "../popups/popup.js";
import { ProfilePanel } from "../popups/profile.js";
import { useDesktop } from "../state/context.js";
import { AddressBar } from "./address-bar.js";

export function NavigationBar(): JSX.Element {
  const { state, tab, send, act, show } = useDesktop();
  const { current } = state.profile;
  const profile = current ? `Profile: ${current.name}` : "Profile";
  const loggedOut = current?.status === "anonymous";
  return (
    <nav class="navigation-bar" aria-label="Navigation">
      <IconButton icon="back" label="Back" disabled={!tab?.canGoBack} onClick={() => act("back")} />
      <IconButton
        icon="forward"
        label="Forward"
        disabled={!tab?.canGoForward}
        onClick={() => act("forward")}
      />
      <IconButton
        icon={tab?.loading ? "close" : "reload"}
        label={tab?.loading ? "Stop" : "Reload"}
        disabled={!tab}
        onClick={({ shiftKey }) =>
          send(tab?.loading ? { type: "stop" } : { type: "reload", ignoreCache: shiftKey })
        }
      />
      <IconButton icon="home" label="Home" disabled={!tab} onClick={() => act("home")} />
      <AddressBar />
      <button
        type="button"
        class={loggedOut ? "icon-button logged-out" : "icon-button"}
        aria-label={loggedOut ? `${profile}, logged out` : profile}
        aria-haspopup="dialog"
        title={profile}
        onClick={(event) => show(<ProfilePanel place={under(event)} />)}
      >
        <Avatar session={current} />
        {loggedOut && "Logged out"}
      </button>
      <IconButton
        icon="more"
        label="Menu"
        aria-haspopup="menu"
        onClick={(event) => show(<MainMenu place={under(event)} />)}
      />
    </nav>
  );
}
