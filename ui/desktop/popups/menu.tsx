import type { ComponentChildren, JSX } from "preact";
import { SHORTCUTS, type ShortcutAction } from "../../../src/contract/desktop-page.js";
import { Icon, type IconName } from "../parts/icon.js";
import { useDesktop } from "../state/context.js";
import { moveFocus } from "../state/focus.js";
import { keysLabel } from "../state/shortcuts.js";
import { closePopup, type Place, Popup } from "./popup.js";

interface MenuProps {
  label: string;
  place: Place;
  children: ComponentChildren;
}

export function Menu({ label, place, children }: MenuProps): JSX.Element {
  return (
    <Popup label={label} place={place} class="menu">
      <div
        role="menu"
        aria-label={label}
        tabIndex={-1}
        autofocus
        onKeyDown={(event) => moveFocus(event, "button:enabled", "column")}
      >
        {children}
      </div>
    </Popup>
  );
}

interface ItemProps {
  /** Gives the item its label and its keys, and is what it does. */
  action?: ShortcutAction;
  label?: string;
  icon?: IconName | JSX.Element;
  checked?: boolean;
  disabled?: boolean;
  run?: () => void;
}

export function Item({ action, label, icon, checked, disabled, run }: ItemProps): JSX.Element {
  const { state, act } = useDesktop();
  const role = checked === undefined ? "menuitem" : "menuitemcheckbox";
  const picture = checked ? "check" : icon;
  return (
    <button
      type="button"
      class="item"
      {...{ role, "aria-checked": checked }}
      disabled={disabled}
      onPointerMove={(event) => event.currentTarget.focus()}
      onClick={() => {
        closePopup();
        if (run) run();
        else if (action) act(action);
      }}
    >
      {typeof picture === "string" ? <Icon name={picture} /> : picture}
      <span class="text">{label ?? (action && SHORTCUTS[action].label)}</span>
      {action && <kbd>{keysLabel(action, state.platform)}</kbd>}
    </button>
  );
}
