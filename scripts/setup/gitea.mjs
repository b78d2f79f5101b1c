import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { installFromConda } from "./conda.mjs";
import { say } from "./run.mjs";

const FOLDER = fileURLToPath(new URL("../../.cache/gitea", import.meta.url));

export const HOW_TO_GET_GITEA =
  "Install micromamba (https://mamba.readthedocs.io), with which `npm test` gets Gitea from conda-forge, " +
  "or put `gitea` (https://docs.gitea.com) on PATH.";

export function findGitea({ pathOf }) {
  return pathOf(join(FOLDER, "bin", "gitea")) ?? pathOf("gitea");
}

/** Debian has no Gitea. Only Linux runs the test that needs it. */
export function ensureGitea(finder) {
  if (finder.settings.platform !== "linux" || findGitea(finder)) return;
  if (installFromConda(finder, "gitea", FOLDER)) return;
  say(`A test will fail until Gitea is installed. ${HOW_TO_GET_GITEA}`);
}
