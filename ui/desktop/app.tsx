import { type ComponentChild, Fragment, type JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { ShortcutAction } from "../../src/contract/desktop-page.js";
import { LinkStatus } from "./content/status.js";
import { closePopup } from "./popups/popup.js";
import type { Controller } from "./state/channel.js";
import { activeTabOf, DesktopContext, titleOf } from "./state/context.js";
import { perform, takeShortcuts } from "./state/shortcuts.js";
import { Window } from "./window.js";

export function App({ controller }: { controller: Controller }): JSX.Element {
  const [{ link, state }, setSnapshot] = useState(controller.snapshot());
  const [popup, setPopup] = useState<{ content: ComponentChild; key: number }>({ content: null, key: 0 });
  // A new key makes each popup open afresh, even when it replaces one of the same kind.
  const show = (content: ComponentChild): void => setPopup(({ key }) => ({ content, key: key + 1 }));
  const tab = state && activeTabOf(state);
  const title = tab ? titleOf(tab) : "PSP";

  function act(action: ShortcutAction): void {
    // Not the rendered state, which a quick second key press would find out of date.
    const { state } = controller.snapshot();
    if (!state) return;
    if (!action.startsWith("zoom")) closePopup();
    perform(action, state, controller.send);
  }

  useLayoutEffect(() => {
    controller.onChange = setSnapshot;
    controller.onShortcut = act;
  }, [controller]);
  useLayoutEffect(() => state && takeShortcuts(state.platform, act), [state?.platform]);
  useLayoutEffect(() => {
    document.title = title;
    document.documentElement.dataset.theme = state?.settings.theme ?? "system";
  }, [title, state?.settings.theme]);

  if (!state || link === "closed") return <LinkStatus link={link} first />;
  return (
    <DesktopContext
      value={{ state, tab, send: controller.send, act, show, credentials: controller.credentials }}
    >
      <Window link={link} />
      <Fragment key={popup.key}>{popup.content}</Fragment>
    </DesktopContext>
  );
}
