import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { benchList } from "./list.js";
import { benchTransfer } from "./transfer.js";
import { WORKLOADS } from "./workloads.js";

// npm run bench -- [typical] [wide] [deep] [list] [--rounds N]
const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "3" } },
  allowPositionals: true,
});
const rounds = Number(values.rounds);
const chosen = (name: string) => positionals.length === 0 || positionals.includes(name);

console.log(
  `Medians of ${rounds} interleaved rounds. Node ${process.versions.node}, ${availableParallelism()} x ${cpus()[0]?.model}\n`,
);
console.log(`${"".padEnd(44)}${"PSP".padStart(11)}${"Playwright".padStart(11)}${"Ratio".padStart(8)}`);
for (const workload of WORKLOADS.filter(({ name }) => chosen(name))) {
  if (await benchTransfer(workload, rounds)) continue;
  console.log(`PSP was not ahead on ${workload.name}.`);
  process.exitCode = 1;
}
if (chosen("list")) await benchList();
