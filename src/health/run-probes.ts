import { defined } from "../base/json.js";
import type { Health, ServiceHealth } from "../contract/manifest.js";
import type { LoginSetup, Probe } from "../contract/setup.js";
import { describeTarget, findTargets, overallStatus, type Subject, type Target } from "./detect.js";
import { judge, type Verdict } from "./judge.js";
import type { Prober } from "./prober.js";
import type { Requirement } from "./require.js";
import { loadServices } from "./services.js";
import { hasRotated, secretsOf } from "./tokens.js";

const LONGEST_LABEL = 200;
const MOST_SCOPES = 100;
const NO_PROBE = "It has no probe, and a cookie does not prove a login. Set one with --probe URL.";
const NO_CONSENT =
  "An imported probe or proxy is waiting for consent. Give it with `psp check --trust-probes`.";

export interface ProbePlan {
  /** In place of the session's own. */
  probes?: LoginSetup["probes"];
  /** What was known of the same login before. */
  previous?: Health;
  /** Their services are probed even if no cookie suggests them. */
  require?: Requirement[];
}

/** Says whether a login is alive and whose it is. Probes run one at a time, since each may replace a token. */
export async function runProbes(prober: Prober, plan: ProbePlan = {}): Promise<Health> {
  const { session: first, setup, app } = prober;
  const subject: Subject = {
    cookies: first.cookies,
    setup: { ...setup, probes: plan.probes ?? setup.probes },
    services: await loadServices(app.settings.pspHome),
    previous: plan.previous,
    wanted: plan.require?.map(({ service }) => service.toLowerCase()),
  };
  const targets = findTargets(subject);
  const secrets = secretsOf(first);
  const services: ServiceHealth[] = [];
  for (const target of targets) {
    const { probe } = target;
    // Going around an untrusted proxy would show the site another address, so it stops every probe.
    if (probe?.trusted && setup.proxy?.trusted !== false) {
      services.push(await probeService(prober, probe, target, subject, secrets));
    } else {
      const described = describeTarget(target, subject);
      services.push({
        ...described,
        evidence: { ...described.evidence, detail: probe ? NO_CONSENT : NO_PROBE },
      });
    }
  }
  // A session's own probes say what it is for. Other services that it happens to hold do not decide.
  const anyOwn = targets.some(({ own }) => own);
  const deciding = services.filter((_, index) => (anyOwn ? targets[index]?.own : targets[index]?.probe));
  return defined({
    status: overallStatus(deciding),
    checkedAt: new Date().toISOString(),
    rotates: plan.previous?.rotates || hasRotated(first, prober.session) || undefined,
    services,
  });
}

async function probeService(
  prober: Prober,
  probe: Probe,
  target: Target,
  subject: Subject,
  earlierSecrets: string[],
): Promise<ServiceHealth> {
  const hadLoginCookie = describeTarget(target, subject).evidence.kind === "cookie";
  const answer = await prober.ask(probe);
  const {
    status,
    identity,
    scopes = [],
    detail,
  }: Verdict = "failure" in answer ? { status: "unknown", detail: answer.failure } : judge(probe, answer);

  const secrets = [...earlierSecrets, ...secretsOf(prober.session)];
  const showable = (text: string): boolean =>
    text.length <= LONGEST_LABEL && !secrets.some((secret) => text.includes(secret));
  const now = describeTarget(target, { ...subject, cookies: prober.session.cookies });
  const loggedIn = status === "authenticated";
  const contradicted = status !== "unknown" && loggedIn !== hadLoginCookie;
  const provenIdentity = identity && showable(identity) ? identity : undefined;
  return defined({
    ...now,
    status,
    identity: loggedIn ? provenIdentity : now.identity,
    scopes: scopes.filter(showable).slice(0, MOST_SCOPES),
    // A path or a query may hold a token, so only the origin is shown.
    evidence: { kind: "probe", at: now.evidence.at, detail, url: new URL(probe.url).origin },
    staleMatcher: (contradicted && Boolean(target.service?.cookies.length)) || undefined,
  });
}
