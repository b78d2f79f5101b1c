import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { Button } from "./button.js";
import { toast } from "./toasts.js";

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
