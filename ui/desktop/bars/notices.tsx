import type { JSX } from "preact";
import { Icon, IconButton } from "../parts/icon.js";
import { useDesktop } from "../state/context.js";

export function Notices(): JSX.Element {
  const { state, send } = useDesktop();
  return (
    <div class="notices">
      {state.notices.map(({ id, kind, message, fix, links = [] }) => (
        <div key={id} class={`notice ${kind}`} role={kind === "error" ? "alert" : "status"}>
          <Icon name={kind === "error" ? "warning" : "info"} />
          <p>
            {message} {fix}
            {links.map(({ label, url }) => (
              <button
                key={url}
                type="button"
                class="link"
                title={url}
                onClick={() => send({ type: "newTab", url })}
              >
                {label}
              </button>
            ))}
          </p>
          <IconButton icon="close" label="Dismiss" onClick={() => send({ type: "dismissNotice", id })} />
        </div>
      ))}
    </div>
  );
}
