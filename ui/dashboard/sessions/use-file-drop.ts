import { useEffect, useState } from "preact/hooks";
import { toast } from "../parts/toasts.js";

/** Takes a file that is dropped anywhere on the page. Returns whether one is being dragged over it. */
export function useFileDrop(onFile: (file: File) => void): boolean {
  // Entering a child comes before leaving its parent, so only a count tells when the window is left.
  const [depth, setDepth] = useState(0);
  useEffect(() => {
    const over = new AbortController();
    const on = (
      type: "dragenter" | "dragleave" | "dragover" | "drop",
      use?: (files: FileList) => void,
    ): void =>
      addEventListener(
        type,
        (event) => {
          if (!event.dataTransfer?.types.includes("Files")) return;
          event.preventDefault();
          use?.(event.dataTransfer.files);
        },
        { signal: over.signal },
      );
    on("dragover");
    on("dragenter", () => setDepth((count) => count + 1));
    on("dragleave", () => setDepth((count) => Math.max(0, count - 1)));
    on("drop", ([file, ...others]) => {
      setDepth(0);
      if (others.length > 0) toast("Drop one file at a time.");
      else if (file) onFile(file);
    });
    return () => over.abort();
  }, []);
  return depth > 0;
}
