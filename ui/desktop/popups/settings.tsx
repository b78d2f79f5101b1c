import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { DesktopSettings } from "../../../src/contract/desktop.js";
import { useDesktop } from "../state/context.js";
import { closePopup, Popup } from "./popup.js";

const THEMES = { light: "Light", dark: "Dark", system: "Device" } as const;

export function Settings(): JSX.Element {
  const { state, send } = useDesktop();
  const { settings } = state;
  const [homeUrl, setHomeUrl] = useState(settings.homeUrl);
  const [searchUrl, setSearchUrl] = useState(settings.searchUrl);
  const set = (change: Partial<DesktopSettings>): void => send({ type: "settings", change });

  function save(event: Event): void {
    event.preventDefault();
    if (homeUrl !== settings.homeUrl) set({ homeUrl });
    if (searchUrl !== settings.searchUrl) set({ searchUrl });
    closePopup();
  }

  return (
    <Popup label="Settings" class="panel">
      <form onSubmit={save}>
        <h2>Settings</h2>
        <div class="setting" role="radiogroup" aria-label="Mode">
          <span class="text">Mode</span>
          {(Object.keys(THEMES) as DesktopSettings["theme"][]).map((theme) => (
            <label key={theme}>
              <input
                type="radio"
                name="theme"
                checked={settings.theme === theme}
                onChange={() => set({ theme })}
              />
              {THEMES[theme]}
            </label>
          ))}
        </div>
        <label class="setting">
          <span class="text">Show bookmarks bar</span>
          <input
            type="checkbox"
            checked={settings.showBookmarksBar}
            onChange={(event) => set({ showBookmarksBar: event.currentTarget.checked })}
          />
        </label>
        <label class="field">
          Home page
          <input
            value={homeUrl}
            placeholder="A blank page"
            onInput={(event) => setHomeUrl(event.currentTarget.value)}
          />
        </label>
        <label class="field">
          Search engine, with %s in place of the words
          <input
            value={searchUrl}
            required
            pattern="https?://.*%s.*"
            title="An http or https address that holds %s"
            onInput={(event) => setSearchUrl(event.currentTarget.value)}
          />
        </label>
        <div class="buttons">
          <button type="submit" class="button primary">
            Done
          </button>
        </div>
      </form>
    </Popup>
  );
}
