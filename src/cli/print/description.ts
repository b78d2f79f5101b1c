import type { DescribedItem, SessionDescription } from "../../session/describe.js";
import { formatCounts } from "./report.js";
import { paragraphs, plural, table } from "./text.js";

export function formatDescription(description: SessionDescription, sealed: boolean): string {
  const { name, id, source, exactSource, timestamps, expired, counts, tags, items } = description;
  const heading = table([
    ["Session", `${name} (${id})`],
    ...(tags?.length ? [["Tags", tags.join(", ")]] : []),
    ["Source", `${exactSource ?? source.type}, by ${source.captureMethod}`],
    ["Captured", timestamps.captured],
    ["Expires", `${timestamps.expires ?? "never"}${expired ? " (expired)" : ""}`],
    ["Encrypted", sealed ? "yes" : "no"],
    ["Holds", formatCounts(counts)],
  ]);
  const places = new Map<string, string[][]>();
  for (const item of items) {
    if (!places.has(item.place)) places.set(item.place, []);
    places.get(item.place)?.push([item.kind, item.name, formatValue(item), formatDetails(item)]);
  }
  return paragraphs(
    heading,
    [...places].map(([place, rows]) => `${place}\n${table(rows, "  ")}`).join("\n\n"),
  );
}

function formatValue({ kind, value, count, length, details }: DescribedItem): string {
  if (value !== undefined) return JSON.stringify(value);
  if (count !== undefined) return plural(count, kind === "record" ? "record" : "response");
  if (kind === "database") return `version ${details.version}`;
  if (kind === "context") {
    return typeof details.value === "string" ? details.value : (JSON.stringify(details.value) ?? "***");
  }
  const isText = kind === "cookie" || kind === "localStorage" || kind === "sessionStorage";
  return isText ? `*** (${plural(length ?? 0, "character")})` : "";
}

function formatDetails({ kind, details }: DescribedItem): string {
  if (kind !== "cookie") return "";
  const expiry = new Date(Number(details.expires) * 1000);
  return [
    details.path !== "/" && `path ${details.path}`,
    details.httpOnly && "HttpOnly",
    details.secure && "Secure",
    details.sameSite !== "unspecified" && `SameSite=${details.sameSite}`,
    details.expires === -1 ? "session" : `until ${expiry.toJSON()?.slice(0, 10) ?? details.expires}`,
  ]
    .filter(Boolean)
    .join(", ");
}
