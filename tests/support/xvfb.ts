import { spawn } from "node:child_process";
import { once } from "node:events";

/** A virtual screen on a free display number, for headed browsers. */
export async function startXvfb() {
  const server = spawn("Xvfb", ["-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  const stop = () => void server.kill();
  process.once("exit", stop);
  const exited = once(server, "exit");
  const close = async () => {
    process.off("exit", stop);
    stop();
    await exited;
  };
  try {
    const [number] = await Promise.race([
      once(server.stdout, "data", { signal: AbortSignal.timeout(30_000) }),
      exited.then(([code]) => Promise.reject(new Error(`Xvfb exited with status ${code}.`))),
    ]);
    return { display: `:${String(number).trim()}`, close, [Symbol.asyncDispose]: close };
  } catch (error) {
    await close();
    throw error;
  }
}
