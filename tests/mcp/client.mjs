// An agent that opens a login, uses it once, prints its server's process id, and waits to be killed.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [cli, url] = process.argv.slice(2);
const transport = new StdioClientTransport({
  command: process.execPath,
  args: [cli, "mcp"],
  env: process.env,
  stderr: "pipe",
});
const client = new Client({ name: "test", version: "1" });
await client.connect(transport);
await client.callTool({ name: "session_load", arguments: { name: "work" } });
await client.callTool({ name: "browser_navigate", arguments: { url } });
console.log(transport.pid);
