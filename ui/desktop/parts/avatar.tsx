import type { JSX } from "preact";
import type { NamedSession } from "../../../src/contract/desktop.js";
import { Icon } from "./icon.js";

const HUES = [215, 265, 330, 20, 150, 190];

/** A session's initial, on a colour that its name always gives. */
export function Avatar({ session }: { session?: NamedSession }): JSX.Element {
  if (!session) return <Icon name="person" />;
  const letters = [...session.name];
  const hue = HUES[letters.reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % HUES.length];
  return (
    <span class="avatar" style={{ background: `hsl(${hue} 60% 40%)` }} aria-hidden="true">
      {letters[0]?.toUpperCase()}
    </span>
  );
}
