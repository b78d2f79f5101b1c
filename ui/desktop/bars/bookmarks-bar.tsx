import type { JSX } from "preact";
import type { Bookmark } from "../../../src/contract/desktop.js";
import { Favicon } from "../parts/favicon.js";
import { Icon } from "../parts/icon.js";
import { dragToReorder } from "../parts/reorder.js";
import { BookmarkList, BookmarkMenu } from "../popups/bookmark-menus.js";
import { atPointer, under } from "../popups/popup.js";
import { titleOf, useDesktop } from "../state/context.js";
import { focusPage, moveFocus } from "../state/focus.js";

export function BookmarksBar(): JSX.Element {
  const { state, show } = useDesktop();
  return (
    <div
      class="bookmarks-bar"
      role="toolbar"
      aria-label="Bookmarks"
      onKeyDown={(event) => moveFocus(event, "button", "row")}
    >
      <div class="bookmarks">
        {state.bookmarks.map((bookmark) => (
          <BookmarkButton key={bookmark.id} bookmark={bookmark} />
        ))}
      </div>
      {state.bookmarks.length === 0 ? (
        <span class="hint">For quick access, bookmark a page with the star in the address bar.</span>
      ) : (
        <button
          type="button"
          class="bookmark all"
          aria-haspopup="menu"
          onClick={(event) => show(<BookmarkList place={under(event)} />)}
        >
          <Icon name="folder" />
          All Bookmarks
        </button>
      )}
    </div>
  );
}

function BookmarkButton({ bookmark }: { bookmark: Bookmark }): JSX.Element {
  const { send, show } = useDesktop();
  const { id, url } = bookmark;
  const openBehind = (): void => send({ type: "newTab", url, background: true });
  function open({ ctrlKey, metaKey }: MouseEvent): void {
    if (ctrlKey || metaKey) openBehind();
    else send({ type: "navigate", text: url });
    focusPage();
  }
  return (
    <button
      type="button"
      class="bookmark"
      title={`${bookmark.title}\n${url}`}
      onClick={open}
      onAuxClick={(event) => event.button === 1 && openBehind()}
      onPointerDown={(event) => dragToReorder(event, (index) => send({ type: "moveBookmark", id, index }))}
      onContextMenu={(event) => show(<BookmarkMenu bookmark={bookmark} place={atPointer(event)} />)}
    >
      <Favicon src={bookmark.favicon} />
      <span class="text">{titleOf(bookmark)}</span>
    </button>
  );
}
