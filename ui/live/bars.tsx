import type { ComponentChildren, JSX, RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Tab, TabCommand, TabList } from "../../src/contract/live-view.js";

type Run = (command: TabCommand) => void;

const ICONS = {
  back: "M13 8H3M7.5 3.5 3 8l4.5 4.5",
  forward: "M3 8h10M8.5 3.5 13 8l-4.5 4.5",
  reload: "M13 9a5 5 0 1 1-1-4.2L13 6M13 2.5V6H9.5",
  close: "M4 4l8 8M12 4l-8 8",
  add: "M8 3v10M3 8h10",
};

interface ButtonProps {
  icon: keyof typeof ICONS;
  label: string;
  disabled?: boolean;
  onClick(): void;
}

function IconButton({ icon, label, ...rest }: ButtonProps): JSX.Element {
  return (
    <button type="button" class="live-icon" aria-label={label} title={label} {...rest}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d={ICONS[icon]} />
      </svg>
    </button>
  );
}

function titleOf({ title, url }: Tab): string {
  return title && title !== "about:blank" ? title : /^(about:blank)?$/.test(url) ? "New tab" : url;
}

export function TabBar({ tabs, activeId, run }: TabList & { run: Run }): JSX.Element {
  return (
    <div class="live-tabs" role="tablist" aria-label="Tabs">
      {tabs.map((tab) => (
        <div class="live-tab" key={tab.id}>
          <button
            type="button"
            role="tab"
            aria-selected={tab.id === activeId}
            onClick={() => run({ action: "activate", id: tab.id })}
          >
            {tab.favicon && <img src={tab.favicon} alt="" />}
            <bdi>{titleOf(tab)}</bdi>
          </button>
          {tabs.length > 1 && (
            <IconButton icon="close" label="Close tab" onClick={() => run({ action: "close", id: tab.id })} />
          )}
        </div>
      ))}
      <IconButton icon="add" label="New tab" onClick={() => run({ action: "open" })} />
    </div>
  );
}

interface AddressProps {
  tab: Tab | undefined;
  run: Run;
  input: RefObject<HTMLInputElement | null>;
  children: ComponentChildren;
}

export function AddressBar({ tab, run, input, children }: AddressProps): JSX.Element {
  const [draft, setDraft] = useState<string | undefined>(undefined);
  const address = draft ?? (tab?.url === "about:blank" ? "" : (tab?.url ?? ""));
  // A new value loses the selection, and what is typed next would be added to it.
  useLayoutEffect(() => {
    if (draft === undefined && document.activeElement === input.current) input.current?.select();
  }, [address]);
  return (
    <div class="live-address">
      <IconButton
        icon="back"
        label="Back"
        disabled={!tab?.canGoBack}
        onClick={() => run({ action: "back" })}
      />
      <IconButton
        icon="forward"
        label="Forward"
        disabled={!tab?.canGoForward}
        onClick={() => run({ action: "forward" })}
      />
      {tab?.loading ? (
        <IconButton icon="close" label="Stop" onClick={() => run({ action: "stop" })} />
      ) : (
        <IconButton icon="reload" label="Reload" disabled={!tab} onClick={() => run({ action: "reload" })} />
      )}
      <input
        ref={input}
        aria-label="Address and search bar"
        autocomplete="off"
        spellcheck={false}
        value={address}
        onFocus={({ currentTarget }) => currentTarget.select()}
        onBlur={() => setDraft(undefined)}
        onInput={({ currentTarget }) => setDraft(currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === "Escape") setDraft(undefined);
          if (event.key !== "Enter" || event.isComposing) return;
          event.preventDefault();
          run({ action: "navigate", address: event.currentTarget.value });
        }}
      />
      {children}
    </div>
  );
}
