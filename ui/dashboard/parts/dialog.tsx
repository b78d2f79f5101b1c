import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useAction } from "../data/use-action.js";
import { Button } from "./button.js";
import { submitted, type Values } from "./form.js";
import { Failure, type Fixes } from "./states.js";

interface DialogProps {
  title: string;
  /** Without one, the dialog only informs. It closes when `run` succeeds, unless it has a result to show. */
  submit?: { label: string; danger?: boolean; staysOpen?: boolean; run(values: Values): Promise<unknown> };
  fixes?: Fixes;
  onClose(): void;
  children: ComponentChildren;
}

/** The browser's own modal, which keeps the focus, closes on Escape and gives the focus back. */
export function Dialog({ title, submit, fixes, onClose, children }: DialogProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const action = useAction();
  useEffect(() => dialog.current?.showModal(), []);
  // In a long form, the failure would be below the fold.
  useEffect(() => {
    if (action.problem) dialog.current?.scrollTo({ top: dialog.current.scrollHeight });
  }, [action.problem]);
  const close = (): void => dialog.current?.close();
  const onSubmit = submitted((values) =>
    action.run(async () => {
      await submit?.run(values);
      if (!submit?.staysOpen) close();
    }),
  );
  return (
    <dialog ref={dialog} class="dialog" aria-label={title} onClose={onClose}>
      <form class="stack" onSubmit={onSubmit}>
        <h2>{title}</h2>
        {children}
        <Failure of={action.problem} fixes={fixes} />
        <footer class="row">
          {submit && <Button onClick={close}>Cancel</Button>}
          <Button kind={submit?.danger ? "danger" : "primary"} busy={Boolean(action.busy)}>
            {submit?.label ?? "Done"}
          </Button>
        </footer>
      </form>
    </dialog>
  );
}
