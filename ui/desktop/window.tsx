import type { JSX } from "preact";
import { BookmarksBar } from "./bars/bookmarks-bar.js";
import { DownloadsBar } from "./bars/downloads-bar.js";
import { NavigationBar } from "./bars/navigation-bar.js";
import { Notices } from "./bars/notices.js";
import { TitleBar } from "./bars/title-bar.js";
import { NativeView } from "./content/native-view.js";
import { Screencast } from "./content/screencast.js";
import { BrowserStatus, LinkStatus } from "./content/status.js";
import type { Link } from "./state/channel.js";
import { titleOf, useDesktop } from "./state/context.js";
import { keepFocus } from "./state/focus.js";

/** The bars, and the page between them. */
export function Window({ link }: { link: Link }): JSX.Element {
  const { state, tab } = useDesktop();
  const { view, shell, platform } = state;
  return (
    <div class="window" data-shell={shell} data-platform={platform} data-fullscreen={state.window.fullscreen}>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: it only stops a click from moving the focus. */}
      <header onMouseDown={keepFocus}>
        <TitleBar />
        <NavigationBar />
        {state.settings.showBookmarksBar && <BookmarksBar />}
      </header>
      <Notices />
      <main>
        <div id="page" role="tabpanel" aria-label={tab && titleOf(tab)}>
          {view.kind === "screencast" && <Screencast id={view.id} />}
          {view.kind === "native" && <NativeView url={view.url} acceleratedScroll={view.acceleratedScroll} />}
        </div>
        {link === "open" ? <BrowserStatus /> : <LinkStatus link={link} />}
      </main>
      {state.downloads.length > 0 && <DownloadsBar />}
    </div>
  );
}
