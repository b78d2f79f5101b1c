import { type ComponentChild, type Context, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { DesktopCommand, DesktopState, DesktopTab } from "../../../src/contract/desktop.js";
import type { ShortcutAction, WindowCredentials } from "../../../src/contract/desktop-page.js";

/** What every part of the window can see and do. */
export interface Desktop {
  state: DesktopState;
  credentials: WindowCredentials;
  /** The active one. */
  tab?: DesktopTab;
  send(command: DesktopCommand): void;
  /** Does what the action's shortcut does. */
  act(action: ShortcutAction): void;
  /** Opens a menu or a dialog in place of any other, or with `null` closes it. */
  show(popup: ComponentChild): void;
}

export const DesktopContext: Context<Desktop | null> = createContext<Desktop | null>(null);

export const useDesktop = (): Desktop => useContext(DesktopContext) as Desktop;

export const activeTabOf = ({ tabs, activeTab }: DesktopState): DesktopTab | undefined =>
  tabs.find(({ id }) => id === activeTab);

export const titleOf = ({ title, url }: { title: string; url: string }): string => title || url || "New Tab";
