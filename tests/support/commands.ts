import { Command } from "commander";
import { COMMANDS } from "../../src/cli/all-commands.js";

/** The real declarations of every command, with nothing to run. Parsing bad arguments throws. */
export function declaredCommands() {
  const program = new Command("psp").option("--json").option("--debug").option("-V, --version");
  program.exitOverride().configureOutput({ writeErr() {}, writeOut() {} });
  for (const spec of Object.values(COMMANDS).flat())
    spec.declare(program.command(spec.name).action(() => {}));
  return program;
}
