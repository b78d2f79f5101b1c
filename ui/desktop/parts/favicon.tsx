import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./icon.js";

/** Only ever a `data:` URL in an `<img>`, where an SVG runs no script and nothing is fetched. */
export function Favicon({ src }: { src?: string }): JSX.Element {
  const [broken, setBroken] = useState<string>();
  if (!src?.startsWith("data:image/") || src === broken) return <Icon name="globe" />;
  return <img class="favicon" src={src} alt="" draggable={false} onError={() => setBroken(src)} />;
}
