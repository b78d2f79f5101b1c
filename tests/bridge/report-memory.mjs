// Loaded into a bridge under test. On SIGUSR2 it says what the process still holds.
process.on("SIGUSR2", () => {
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  const sockets = process.getActiveResourcesInfo().filter((kind) => kind === "TCPSocketWrap").length;
  console.error(`holds ${JSON.stringify({ megabytes: (heapUsed + external) / 2 ** 20, sockets })}`);
});
