import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { McpContext } from "./agent/context.js";
import { createServer, type McpService, oneContext } from "./server.js";

/** Serves one client until its input ends or `signal` aborts, and then writes everything back. */
export async function serveOverStdio(service: McpService, signal: AbortSignal): Promise<void> {
  const mcp = new McpContext(service.app);
  const connection = serveStdio(() => createServer(service, oneContext(mcp)), {
    // The error itself may quote the message.
    onerror: ({ name }) => service.app.log(`A message could not be handled (${name}).`),
  });
  await new Promise<unknown>((resolve) => {
    if (signal.aborted) resolve(undefined);
    signal.addEventListener("abort", resolve);
    process.stdin.once("end", resolve).once("close", resolve);
    process.stdout.once("error", resolve);
  });
  await connection.close();
  await mcp.clear(signal.aborted ? "the server was stopped" : "the client went away");
  process.stdin.destroy();
}
