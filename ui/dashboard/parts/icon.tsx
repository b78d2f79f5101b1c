import type { JSX } from "preact";

const CIRCLE = "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0";

const PATHS = {
  sessions: "M12 3 3 8l9 5 9-5zM3 12l9 5 9-5M3 16l9 5 9-5",
  browser: "M5 4h14a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2zM3 9h18",
  runs: "M3 12h4l3-8 4 16 3-8h4",
  audit: "M9 6h12M9 12h12M9 18h12M4 6h.5M4 12h.5M4 18h.5",
  key: "M4 16a4 4 0 1 0 8 0 4 4 0 1 0-8 0M11 13l9-9M17 7l3 3",
  search: "M4 11a7 7 0 1 0 14 0 7 7 0 1 0-14 0M16 16l5 5",
  upload: "M12 15V4M7 9l5-5 5 5M4 16v4h16v-4",
  download: "M12 4v11M7 10l5 5 5-5M4 16v4h16v-4",
  refresh: "M20 12a8 8 0 1 1-2.5-5.8L20 9M20 4v5h-5",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  close: "M6 6l12 12M18 6 6 18",
  check: "M5 12l5 5 9-10",
  plus: "M12 5v14M5 12h14",
  warning: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  info: `${CIRCLE}M12 11v5M12 8v.1`,
  person: "M8 8a4 4 0 1 0 8 0 4 4 0 1 0-8 0M4 21a8 7 0 0 1 16 0",
  plug: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  theme: `${CIRCLE}M12 3v18M12 9l5-4M12 14l8-6M12 19l9-7`,
  leave: "M10 4H4v16h6M15 7l5 5-5 5M20 12H9",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
