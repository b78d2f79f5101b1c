import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { connect } from "node:net";
import { fileURLToPath } from "node:url";
import { hasCode, PspError } from "../../../base/errors.js";
import { manifestOf } from "../../../contract/manifest.js";
import { thisOwner } from "../../../store/owner.js";
import type { SessionInfo } from "../../../store/store.js";
import { unlessAborted } from "../../../system/deadline.js";
import { loginProblem, refuseOtherDigest } from "../../named/check.js";
import { infoIn, openStore } from "../../named/open-store.js";
import type { Host } from "../../options.js";
import { candidatesFor, waiter } from "../lease.js";
import type { SessionChoice, SessionInUse, UseRequest } from "../options.js";
import {
  type FromKeeper,
  fromFailure,
  type KeeperOrders,
  lineChannel,
  type Rendezvous,
  type Reply,
  type Request,
  rendezvousPath,
  SHARED_PURPOSE,
} from "./messages.js";

// This code is bundled into dist/cli or dist/lib, and the keeper is an entry of the second.
const KEEPER = fileURLToPath(new URL("../lib/keeper.js", import.meta.url));

/** Joins the session's shared browser, starting its keeper if nobody has. */
export async function joinShared(
  choice: SessionChoice,
  request: UseRequest,
  host: Host,
): Promise<SessionInUse> {
  if (typeof choice !== "string") {
    throw new PspError(
      "bad_usage",
      "A pool gives each command a session of its own, so it cannot be shared.",
      "Name one session, or leave out --shared.",
    );
  }
  const wait = waiter(request);
  for (;;) {
    const [info] = await candidatesFor(choice, request, host);
    if (!info.holder) {
      await startKeeper(info.record.name, request, host).catch((error: unknown) => {
        // Another command's keeper won the race, which is just as good.
        if (!hasCode(error, "lease_held")) throw error;
      });
      // The keeper verified the digest before its probe changed the state.
      request = { ...request, digest: undefined };
      continue;
    }
    if (request.digest !== undefined) refuseOtherDigest(info.record, request.digest);
    const joined = await knock(info, request, host);
    if (joined) return joined;
    // A keeper that is still starting is not worth a word.
    await wait.step([info], info.holder.purpose === SHARED_PURPOSE);
  }
}

function startKeeper(name: string, request: UseRequest, { settings }: Host): Promise<void> {
  const { headed, saveEveryMs, allowExpired, digest, require, signal, onNotice } = request;
  // Detached and with no streams of ours, so that it outlives this command and holds no pipe open.
  const keeper = spawn(process.execPath, [KEEPER], {
    env: settings.env,
    detached: true,
    windowsHide: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const started = new Promise<void>((resolve, reject) => {
    const died = (): void =>
      reject(
        new PspError(
          "internal",
          "The shared browser's keeper did not start.",
          "Run without --shared, and with --debug.",
        ),
      );
    keeper.on("error", died).on("disconnect", died);
    keeper.on("message", (message: FromKeeper) => {
      if ("notice" in message) onNotice?.(message.notice);
      else if ("failure" in message) reject(fromFailure(message.failure));
      else resolve();
    });
    keeper.send({ name, headed, saveEveryMs, allowExpired, digest, require } satisfies KeeperOrders);
  });
  return unlessAborted(started, signal).finally(() => {
    if (keeper.connected) keeper.disconnect();
    keeper.unref();
  });
}

/** Undefined if the holder is no keeper within reach, or is not taking guests just now. */
async function knock(
  { record, holder }: SessionInfo,
  request: UseRequest,
  host: Host,
): Promise<SessionInUse | undefined> {
  const here = thisOwner();
  const near = holder?.owner.hostId === here.hostId && holder.owner.pidNamespace === here.pidNamespace;
  if (holder?.purpose !== SHARED_PURPOSE || !near) return undefined;
  const text = await readFile(rendezvousPath(host.settings, record.id), "utf8").catch(() => "{}");
  const { port, token, fence }: Rendezvous = JSON.parse(text);
  if (fence !== holder.fence) return undefined;

  const socket = connect(port, "127.0.0.1");
  const channel = lineChannel<Reply, Request>(socket);
  const ask = async (what: Request["ask"]): Promise<Reply | undefined> => {
    if (socket.writable) channel.send({ token, ask: what });
    const reply = await channel.next();
    if (reply?.failure) throw fromFailure(reply.failure);
    return reply;
  };
  const { welcome } = (await ask("join")) ?? {};
  if (!welcome) return void socket.destroy();

  const gone = new AbortController();
  void channel.closed.then(() => gone.abort());
  const expectReply = async (what: Request["ask"]): Promise<void> => {
    if (await ask(what)) return;
    throw new PspError(
      "browser_disconnected",
      "The shared browser ended before its state was saved.",
      "Check the login with `psp check`, and run the command again.",
    );
  };
  let leaving: Promise<void> | undefined;
  const finish = (): Promise<void> => (leaving ??= expectReply("leave").finally(() => socket.destroy()));

  const info = await infoIn(openStore(host), record.name);
  const problem = await loginProblem(info, request, host);
  if (problem) {
    await finish();
    throw problem;
  }
  return {
    ...welcome,
    name: record.name,
    manifest: manifestOf(info.record, info.health),
    signal: gone.signal,
    save: () => expectReply("save"),
    finish,
  };
}
