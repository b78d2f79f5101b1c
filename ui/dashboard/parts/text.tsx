import type { ComponentChildren, JSX } from "preact";
import { useRef } from "preact/hooks";
import { exact, relative, useNow } from "../time.js";
import { Button } from "./button.js";
import { toast } from "./toasts.js";

export type Tone = "good" | "warn" | "bad" | "info" | "setup" | "plain";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Time({ at }: { at: string }): JSX.Element {
  return (
    <time dateTime={at} title={exact(at)}>
      {relative(at, useNow())}
    </time>
  );
}

/** Text in which `backticks` mark code, as they do in PSP's errors. */
export function Prose({ text }: { text: string }): JSX.Element {
  return <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

/** Lines to paste elsewhere. */
export function Snippet({ text, name }: { text: string; name: string }): JSX.Element {
  const block = useRef<HTMLPreElement>(null);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      toast("Copied.");
    } catch {
      // A page on plain HTTP has no clipboard.
      if (block.current) getSelection()?.selectAllChildren(block.current);
      toast("It is selected. Press Ctrl+C or ⌘C to copy it.");
    }
  };
  return (
    <div class="snippet">
      <pre ref={block}>{text}</pre>
      <Button kind="quiet" icon="copy" label={`Copy ${name}`} onClick={copy} />
    </div>
  );
}

/** Labelled values. One with no value is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(of).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
