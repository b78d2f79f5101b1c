// A program or login script that prints the addresses that it was handed, and waits to be stopped.
console.log(JSON.stringify({ cdpUrl: process.env.PSP_CDP_URL, address: process.env.PSP_DEBUGGER_ADDRESS }));
await new Promise((done) => setTimeout(done, 600_000));
