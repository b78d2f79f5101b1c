import type { WebContents } from "electron";

const PERMISSIONS = new Set(["clipboard-read", "clipboard-sanitized-write"]);

/** Keeps a window on PSP's own page, with no right but the clipboard. */
export function confine(contents: WebContents, origin: string): void {
  contents.on("will-navigate", (event) => {
    if (event.url !== `${origin}/`) event.preventDefault();
  });
  contents.setWindowOpenHandler(() => ({ action: "deny" }));
  contents.session.setPermissionRequestHandler((_, permission, answer) =>
    answer(PERMISSIONS.has(permission)),
  );
  contents.session.setPermissionCheckHandler((_, permission) => PERMISSIONS.has(permission));
}
