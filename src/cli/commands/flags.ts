import { type Command, InvalidArgumentError, Option } from "commander";
import type { Derivation } from "../../session/keys.js";
import type { SealableField } from "../../session/seal.js";

// Flags that several commands share. The lists are typed against the schema, not imported from
// it, since loading the schema would slow `--help`.
const DERIVATIONS: Derivation[] = ["argon2id", "pbkdf2", "scrypt"];
const FIELDS: SealableField[] = ["cookies", "origins", "indexedDB"];

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function positiveNumber(value: string): number {
  const number = Number(value);
  if (Number.isFinite(number) && number > 0) return number;
  throw new InvalidArgumentError("It must be a number above zero.");
}

export function portNumber(value: string): number {
  if (/^\d{1,5}$/.test(value) && Number(value) < 65_536) return Number(value);
  throw new InvalidArgumentError("It must be a number from 0 to 65535.");
}

export interface ReadFlags {
  ignoreChecksum?: boolean;
}

export function readFlags(command: Command): Command {
  return command.option("--ignore-checksum", "accept a session file that was edited on purpose");
}

export interface SealFlags {
  encrypt?: boolean;
  derivation?: Derivation;
  fields?: SealableField[];
}

export function sealFlags(command: Command): Command {
  return command
    .option("--encrypt", "encrypt the file with PSP_ENCRYPTION_KEY or a passphrase (implied by a .enc name)")
    .addOption(new Option("--derivation <name>", "how a passphrase becomes the key").choices(DERIVATIONS))
    .option(
      "--fields <list>",
      `encrypt only these and leave the rest readable: ${FIELDS.join(",")}`,
      fieldList,
    );
}

function fieldList(value: string): SealableField[] {
  return value.split(",").map((name) => {
    const field = FIELDS.find((known) => known.toLowerCase() === name.trim().toLowerCase());
    if (field) return field;
    throw new InvalidArgumentError(`The fields are ${FIELDS.join(", ")}.`);
  });
}
