import type { Counts, Loss, Report } from "../../base/report.js";
import { paragraphs, plural } from "./text.js";

const SUBJECTS_SHOWN = 8;

const NOUNS: [keyof Counts, string, string?][] = [
  ["cookies", "cookie"],
  ["localStorage", "localStorage entry", "localStorage entries"],
  ["sessionStorage", "sessionStorage entry", "sessionStorage entries"],
  ["databases", "database"],
  ["records", "record"],
  ["cacheEntries", "cached response"],
  ["files", "file"],
  ["serviceWorkers", "service worker"],
  ["tabs", "tab"],
  ["passkeys", "passkey"],
];

export function formatCounts(counts: Counts): string {
  const parts = NOUNS.filter(([kind]) => counts[kind] > 0).map(([kind, one, many]) =>
    plural(counts[kind], one, many),
  );
  const origins = counts.origins > 0 ? ` (storage on ${plural(counts.origins, "origin")})` : "";
  return parts.length > 0 ? parts.join(", ") + origins : "nothing";
}

/** A headline, what moved, and then the losses and notices. */
export function formatReport(headline: string, report: Report): string {
  return paragraphs(`${headline}\n  ${formatCounts(report.moved)}`, formatRemarks(report));
}

export function formatRemarks({ losses, notices }: Pick<Report, "losses" | "notices">): string {
  return paragraphs(formatLosses(losses), notices.map(({ message }) => `Note: ${message}`).join("\n"));
}

/** Losses that share a reason are told once, so that 200 evicted cookies stay readable. */
function formatLosses(losses: Loss[]): string {
  const groups = new Map<string, { loss: Loss; subjects: string[] }>();
  for (const loss of losses) {
    const group = groups.get(loss.code + loss.reason) ?? { loss, subjects: [] };
    group.subjects.push(loss.subject);
    groups.set(loss.code + loss.reason, group);
  }
  const lines = [...groups.values()].flatMap(({ loss, subjects }) => [
    `  ${loss.reason} [${loss.code}]`,
    ...subjects.slice(0, SUBJECTS_SHOWN).map((subject) => `    - ${subject}`),
    ...(subjects.length > SUBJECTS_SHOWN
      ? [`    - and ${subjects.length - SUBJECTS_SHOWN} more (--json lists all)`]
      : []),
    ...(loss.fix ? [`    Fix: ${loss.fix}`] : []),
  ]);
  return lines.length > 0 ? [`Not moved (${losses.length}):`, ...lines].join("\n") : "";
}
