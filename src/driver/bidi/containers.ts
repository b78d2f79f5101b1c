import { badUsage } from "../../base/errors.js";
import type { Notice } from "../../base/report.js";
import type { BidiConnection } from "./connection.js";
import { type Container, readContainers } from "./profile-folder.js";

export const DEFAULT_CONTAINER = "default";

/** A BiDi user context. Its name and number are known only from a profile on this machine. */
export interface UserContext extends Partial<Container> {
  id: string;
}

export async function listContainers(connection: BidiConnection): Promise<UserContext[]> {
  const { userContexts } = await connection.send("browser.getUserContexts", {});
  const ids = userContexts.map(({ userContext }) => userContext).filter((id) => id !== DEFAULT_CONTAINER);
  const named = connection.profileFolder ? await readContainers(connection.profileFolder) : [];
  // Only their order ties the two lists, and the file lags a moment behind a new container.
  const known = named.length === ids.length ? named : [];
  return [{ id: DEFAULT_CONTAINER, number: 0 }, ...ids.map((id, index) => ({ id, ...known[index] }))];
}

/** The one container whose id, name or number is `choice`. */
export function chooseContainer<T extends Partial<UserContext>>(containers: T[], choice: string): T {
  const words = ({ id, name, number }: T): unknown[] => [id, name?.toLowerCase(), number?.toString()];
  const [match, another] = containers.filter((item) => words(item).includes(choice.toLowerCase()));
  if (match && !another) return match;
  const list = containers.map(({ id, name, number }) => (name ? `${name} (${number})` : id)).join(", ");
  throw badUsage(
    `Firefox has ${match ? "more than one" : "no"} container called ${JSON.stringify(choice)}.`,
    `Use one of these names or numbers: ${list}.`,
  );
}

/** Names the containers that have a tab or a cookie, or whose number is in `inUse`. */
export async function containerNotices(connection: BidiConnection, inUse: number[]): Promise<Notice[]> {
  const [, ...containers] = await listContainers(connection);
  const { contexts } = await connection.send("browsingContext.getTree", { maxDepth: 0 });
  const names: string[] = [];
  for (const { id, name, number = -1 } of containers) {
    const partition = { type: "storageKey", userContext: id } as const;
    const used =
      inUse.includes(number) ||
      contexts.some(({ userContext }) => userContext === id) ||
      (await connection.send("storage.getCookies", { partition })).cookies.length > 0;
    if (used) names.push(name ? JSON.stringify(name) : id);
  }
  const message = `Firefox has containers with logins of their own, which were left alone: ${names.join(", ")}. Choose one with --context-id.`;
  return names.length > 0 ? [{ code: "other_contexts", message }] : [];
}
