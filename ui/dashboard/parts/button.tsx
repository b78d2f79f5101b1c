import type { ComponentChildren, JSX } from "preact";
import { Icon, type IconName } from "./icon.js";

interface ButtonProps {
  kind?: "primary" | "danger" | "quiet";
  icon?: IconName;
  /** Its name, where the text is missing or does not say enough. */
  label?: string;
  /** A busy button stays enabled, since a disabled one would lose the focus. */
  busy?: boolean;
  disabled?: boolean;
  /** Without one, it submits its form. */
  onClick?: () => unknown;
  children?: ComponentChildren;
}

export function Button({ kind, icon, label, busy, disabled, onClick, children }: ButtonProps): JSX.Element {
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={`button ${kind ?? ""} ${children ? "" : "square"}`}
      aria-label={label}
      title={children ? undefined : label}
      aria-busy={busy}
      disabled={disabled}
      onClick={onClick}
    >
      {busy ? <span class="spinner" /> : icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
