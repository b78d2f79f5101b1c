import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { Desk } from "../operations/agent/desk.js";
import { createServer, oneDesk, type Service } from "./server.js";

/** Serves one client until its input ends or `signal` aborts, and then writes everything back. */
export async function serveOverStdio(service: Service, signal: AbortSignal): Promise<void> {
  const desk = new Desk(service.host);
  const connection = serveStdio(() => createServer(service, oneDesk(desk)), {
    // The error itself may quote the message.
    onerror: ({ name }) => service.host.log(`A message could not be handled (${name}).`),
  });
  await new Promise<unknown>((resolve) => {
    if (signal.aborted) resolve(undefined);
    signal.addEventListener("abort", resolve);
    process.stdin.once("end", resolve).once("close", resolve);
    process.stdout.once("error", resolve);
  });
  await connection.close();
  await desk.clear(signal.aborted ? "the server was stopped" : "the client went away");
  process.stdin.destroy();
}
