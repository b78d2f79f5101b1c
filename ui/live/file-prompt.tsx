import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { toBase64 } from "../../src/base/base64.js";
import type { Question, ViewInput } from "../../src/contract/live-view.js";
import { Card, type Reply } from "./dialog.js";

const CHUNK_BYTES = 384 * 1024;
const MAX_FILES = 1000;

interface Props {
  id: number;
  question: Extract<Question, { kind: "files" }>;
  send(input: ViewInput): void;
  reply: Reply;
}

/** Opens the local picker at once if the click was recent enough, and otherwise from its button. */
export function FilePrompt({
  id,
  question: { accept, multiple, maxBytes },
  send,
  reply,
}: Props): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const [status, setStatus] = useState("The page asks for a file from this computer.");
  const cancel = (): void => reply({ accept: false });
  useEffect(() => {
    input.current?.addEventListener("cancel", cancel);
    if (navigator.userActivation?.isActive) input.current?.click();
  }, []);

  const upload = async (files: File[]): Promise<void> => {
    if (files.length > MAX_FILES || files.reduce((sum, { size }) => sum + size, 0) > maxBytes)
      return setStatus(`That is too much. The most is ${maxBytes / 2 ** 20} MB, in ${MAX_FILES} files.`);
    setStatus("Sending…");
    // All are read first, so that one which cannot be read leaves nothing half sent.
    const contents = await Promise.all(files.map((file) => file.arrayBuffer()));
    for (const [index, { name, type: mime }] of files.entries()) {
      const bytes = new Uint8Array(contents[index] ?? []);
      for (let at = 0; at === 0 || at < bytes.length; at += CHUNK_BYTES)
        send({ type: "file", id, index, name, mime, base64: toBase64(bytes.subarray(at, at + CHUNK_BYTES)) });
    }
    reply({ accept: files.length > 0 });
  };

  return (
    <Card
      title={multiple ? "Choose files" : "Choose a file"}
      ok="Choose…"
      onOk={() => input.current?.click()}
      onCancel={cancel}
    >
      <p role="status">{status}</p>
      <input
        hidden
        type="file"
        ref={input}
        accept={accept}
        multiple={multiple}
        onChange={({ currentTarget }) =>
          upload([...(currentTarget.files ?? [])]).catch(() =>
            setStatus("That could not be read. Choose again."),
          )
        }
      />
    </Card>
  );
}
