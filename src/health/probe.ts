import { defined } from "../base/json.js";
import type { Health, ServiceHealth } from "../contract/manifest.js";
import type { PSPSession } from "../session/schema.js";
import { stateOf } from "../session/state.js";
import { describeTarget, findTargets, overallStatus, type Subject, type Target } from "./detect.js";
import { httpProbe } from "./http-probe.js";
import { judge, type Verdict } from "./judge.js";
import { hasRotated } from "./rotation.js";
import type { ProbeContext, ProbeRunners } from "./runner.js";

const LONGEST_LABEL = 200;
const MOST_SCOPES = 100;

/** Runs every probe that applies, one at a time since they share a jar. It stores nothing itself. */
export async function probeHealth(
  subject: Omit<Subject, "cookies">,
  context: Omit<ProbeContext, "proxy">,
  runners: ProbeRunners = {},
): Promise<Health> {
  const { proxy } = subject.setup;
  const first = context.session();
  const start = { ...subject, cookies: first.cookies };
  const targets = findTargets(start);
  const services: ServiceHealth[] = [];
  for (const target of targets) {
    const { probe } = target;
    const described = describeTarget(target, start);
    const run = probe && (runners[probe.kind] ?? (probe.kind === "http" ? httpProbe : undefined));
    // Going around an untrusted proxy would show the site another address, so it stops every probe.
    if (!probe || !run || !probe.trusted || proxy?.trusted === false) {
      services.push({
        ...described,
        evidence: { ...described.evidence, detail: whyNotRun(target, Boolean(run)) },
      });
      continue;
    }
    const answer = await run(probe, { ...context, proxy: proxy?.url });
    const verdict: Verdict =
      "failure" in answer ? { status: "unknown", detail: answer.failure } : judge(probe, answer);
    const secrets = [first, context.session()].flatMap(secretsOf);
    const showable = (text: string): boolean =>
      text.length <= LONGEST_LABEL && !secrets.some((secret) => text.includes(secret));
    const now = describeTarget(target, { ...subject, cookies: context.session().cookies });
    const loggedIn = verdict.status === "authenticated";
    const contradicted = verdict.status !== "unknown" && loggedIn !== (described.evidence.kind === "cookie");
    services.push(
      defined({
        ...now,
        status: verdict.status,
        identity: loggedIn ? [verdict.identity ?? ""].find((text) => text && showable(text)) : now.identity,
        scopes: verdict.scopes?.filter(showable).slice(0, MOST_SCOPES) ?? [],
        // A path or a query may hold a token, so only the origin is shown.
        evidence: {
          kind: "probe",
          at: now.evidence.at,
          detail: verdict.detail,
          url: new URL(probe.url).origin,
        },
        staleMatcher: (contradicted && Boolean(target.service?.cookies.length)) || undefined,
      }),
    );
  }
  // A session's own probes say what it is for. Other services that it happens to hold do not decide.
  const anyOwn = targets.some(({ own }) => own);
  const deciding = services.filter((_, index) => (anyOwn ? targets[index]?.own : targets[index]?.probe));
  return defined({
    status: overallStatus(deciding),
    checkedAt: new Date().toISOString(),
    rotates: subject.previous?.rotates || hasRotated(first, context.session()) || undefined,
    services,
  });
}

function whyNotRun({ probe }: Target, runnable: boolean): string {
  if (!probe) return "It has no probe, and a cookie does not prove a login. Set one with --probe URL.";
  if (!runnable) return "Its probe needs a browser, and none was offered.";
  return "An imported probe or proxy is waiting for consent. Give it with `psp check --trust-probes`.";
}

/** A selector may hit a token by mistake. Sites also store user names and addresses, which may be shown. */
export function secretsOf(session: PSPSession): string[] {
  const { cookies, areas, tabs } = stateOf(session);
  const inTabs = tabs.flatMap((tab) => tab.sessionStorage.flatMap((part) => part.entries));
  return [...cookies, ...areas.flatMap((area) => area.localStorage), ...inTabs]
    .map(({ value }) => value)
    .filter((value) => value.length >= 16 && !/[@\s]/.test(value));
}
