import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { root } from "../scripts/build/code.mjs";
import { rawKey } from "../src/session/keys.js";
import { type Postgres, sql, startPostgres } from "../tests/support/postgres.js";
import { KEY } from "../tests/support/sessions.js";
import { waitFor } from "../tests/support/wait.js";
import { interleave, printHeading, printRow } from "./measure.js";
import { fillDatabase, nameOf, RARE } from "./server-fill.js";
import { rateOf } from "./server-load.js";
import { benchFanOut, benchSlowSubscriber } from "./server-subscribers.js";

const SIZES = { few: 1000, many: 100_000, subscribers: 1000, unreadMegabytes: 400, rounds: 7, turnMs: 500 };
type Sizes = typeof SIZES;
type Filled = Awaited<ReturnType<typeof serveFilled>>;
type Request = (filled: Filled, index: number) => [path: string, expected: string];

const CONNECTIONS = 16;

const get: Request = ({ ids }, index) => [`/sessions/${ids[index]}`, nameOf(index)];
const list =
  (query: string, share = 1): Request =>
  ({ ids }) => [`/sessions?${query}`, `"total":${Math.ceil(ids.length / share)},`];

/** The last three count every match for their total, so they have no target. */
const REQUESTS: [label: string, request: Request, atMost?: number][] = [
  ["Get by id", get, 2],
  ["Get by name", (_, index) => [`/sessions/${nameOf(index)}`, nameOf(index)], 2],
  ["List, with its total", list("limit=50"), 2],
  ["List by a tag", list("tag=rare", RARE), 2],
  ["Tags, with their counts", ({ ids }) => ["/tags", `"count":${ids.length}}`], 2],
  ["Search with one match", (_, index) => [`/sessions?search=${nameOf(index)}`, '"total":1,']],
  ["Two tags that a tenth match", list("tag=rare&tag=bench", RARE)],
  ["Search that all match", list("search=account")],
];

/** `psp serve` on PostgreSQL: by the number of sessions, beside bare Fastify, and under subscribers. */
export async function benchServer(given: Partial<Sizes> = {}): Promise<void> {
  const sizes = { ...SIZES, ...given };
  await using postgres = await startPostgres();
  await using few = await serveFilled(postgres, sizes.few);
  await using many = await serveFilled(postgres, sizes.many);
  await benchGrowth(few, many, sizes);
  await benchBesideBare(many, sizes);
  await benchFanOut(few, few.ids[0], sizes.subscribers);
  await benchSlowSubscriber(few, sizes.unreadMegabytes);
}

async function serveFilled(postgres: Postgres, count: number) {
  // The tests' server runs whichever build this names when it is loaded.
  process.env.TEST_BUILD ??= join(root, "dist");
  const { startServer } = await import("../tests/support/server.js");
  const databaseUrl = await postgres.newDatabase();
  const ids = await fillDatabase(databaseUrl, rawKey(KEY), count);
  // The limit is counted, and never reached.
  const args = ["--rate-limit", "100000000"];
  return {
    ...(await startServer({ databaseUrl, args, env: { PSP_ENCRYPTION_KEY: KEY } })),
    databaseUrl,
    ids,
  };
}

const anyOf = (filled: Filled, request: Request) => () =>
  request(filled, Math.floor(Math.random() * filled.ids.length));

async function benchGrowth(few: Filled, many: Filled, { rounds, turnMs: ms }: Sizes) {
  printHeading(few.ids.length.toLocaleString("en"), many.ids.length.toLocaleString("en"));
  for (const [label, request, atMost] of REQUESTS) {
    const time = (filled: Filled) => async () =>
      1e6 / (await rateOf(filled, anyOf(filled, request), { connections: 1, ms })).rate;
    const times = await interleave(rounds, { few: time(few), many: time(many) });
    printRow(label, times.few, times.many, { unit: "µs", atMost });
  }
}

async function benchBesideBare(psp: Filled, { rounds, turnMs }: Sizes) {
  const child = spawn(process.execPath, [join(root, "bench/jobs/bare-fastify.mjs")], {
    env: { PSP_DATABASE_URL: psp.databaseUrl },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const audited = async (): Promise<number> =>
    (await sql(psp.databaseUrl, "select count(*)::integer from psp_audit"))[0].count;
  try {
    const [line] = await once(child.stdout, "data", { signal: AbortSignal.timeout(60_000) });
    const bare = { url: String(line).trim() };
    const load = { connections: CONNECTIONS, ms: 2 * turnMs };
    let due = await audited();
    printHeading("Fastify", "PSP");
    // The server keeps the sessions that it last opened, so only the second has to decrypt.
    for (const [label, next] of [
      ["Audited gets a second, of one session", () => get(psp, 0)],
      ["Audited gets a second, of any session", anyOf(psp, get)],
    ] as const) {
      const rates = await interleave(rounds, {
        bare: async () => (await rateOf(bare, next, load)).rate,
        async psp() {
          const { answers, rate } = await rateOf(psp, next, load);
          due += answers;
          return rate;
        },
      });
      printRow(label, rates.bare, rates.psp, { unit: "/s", atLeast: 0.25 });
    }
    await waitFor("an audit entry for every get", async () => (await audited()) >= due);
  } finally {
    child.kill();
    await once(child, "exit");
  }
}
