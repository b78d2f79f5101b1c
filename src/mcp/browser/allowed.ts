import { realpath } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import type { Tool } from "@modelcontextprotocol/server";
import { badUsage } from "../../base/errors.js";

const ELEMENT = ["element", "target"];

/**
 * The tools that are offered while secrets are hidden, each with the arguments that it may take. So
 * a tool or an argument that Playwright adds is withheld until someone has looked at it. Left out on
 * purpose: scripts, which can re-encode a secret; headers and bodies; searches by pattern, which
 * can spell a secret out; and file names.
 */
const ALLOWED: Record<string, string[]> = {
  browser_navigate: ["url"],
  browser_navigate_back: [],
  browser_snapshot: ["target", "depth", "boxes"],
  browser_take_screenshot: [...ELEMENT, "type", "fullPage", "scale"],
  browser_click: [...ELEMENT, "doubleClick", "button", "modifiers"],
  browser_hover: ELEMENT,
  browser_drag: ["startElement", "startTarget", "endElement", "endTarget"],
  browser_type: [...ELEMENT, "text", "submit", "slowly"],
  browser_press_key: ["key"],
  browser_fill_form: ["fields"],
  browser_select_option: [...ELEMENT, "values"],
  browser_file_upload: ["paths"],
  browser_handle_dialog: ["accept", "promptText"],
  browser_wait_for: ["time", "text", "textGone"],
  browser_tabs: ["action", "index", "url"],
  browser_resize: ["width", "height"],
  browser_emulate_media: ["colorScheme", "reducedMotion", "forcedColors", "contrast", "media"],
  browser_console_messages: ["level", "all"],
  browser_network_requests: ["static", "all"],
};

export function allowedTools(tools: Tool[]): Tool[] {
  return tools.flatMap((tool) => {
    const names = Object.hasOwn(ALLOWED, tool.name) ? ALLOWED[tool.name] : undefined;
    if (!names) return [];
    const properties = Object.entries(tool.inputSchema.properties ?? {}).filter(([name]) =>
      names.includes(name),
    );
    return { ...tool, inputSchema: { ...tool.inputSchema, properties: Object.fromEntries(properties) } };
  });
}

/** Throws for what a call may not do. `folder` is the session's own, as a real path. */
export async function checkInput(
  tool: string,
  input: Record<string, unknown>,
  folder: string,
): Promise<object> {
  const extra = Object.keys(input).find((name) => !ALLOWED[tool]?.includes(name));
  if (extra !== undefined) throw badUsage(`${tool} takes no ${JSON.stringify(extra)} here.`, "Leave it out.");
  const { url, paths } = input;
  return {
    ...input,
    ...(url !== undefined && { url: pageUrl(String(url)) }),
    ...(Array.isArray(paths) && {
      paths: await Promise.all(paths.map((path) => upload(String(path), folder))),
    }),
  };
}

/** `file:` reads the host, `javascript:` and `data:` run a script, and `chrome:` pages show storage. */
function pageUrl(text: string): string {
  const bare = !/^\s*[a-z][a-z\d+.-]*:(?!\d+(\/|$))/i.test(text);
  const full = bare ? `${/^(localhost|127\.|\[::1\])/.test(text) ? "http" : "https"}://${text}` : text;
  // Playwright gets the parsed form, so that it cannot read the text another way.
  const href = URL.canParse(full) ? new URL(full).href : "";
  if (/^https?:\/\/|^about:blank$/.test(href)) return href;
  throw badUsage("Only http and https pages can be opened.", "Give such a URL.");
}

/** Playwright's own logs and snapshots are in that folder too, and are not scrubbed. */
async function upload(path: string, folder: string): Promise<string> {
  const real = await realpath(resolve(folder, path)).catch(() => "");
  if (dirname(real) === folder && !/[\\/](console-[^\\/]*\.log|page-[^\\/]*\.yml)$/.test(real)) return real;
  throw badUsage(
    `Only files in ${folder} can be uploaded.`,
    "Put the file there, or give no paths to cancel.",
  );
}
