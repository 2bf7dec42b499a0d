// Drives `ralph mcp` in the current folder with the official MCP client: node mcp_client.cjs RALPH

const assert = require("node:assert/strict");
const { writeFileSync } = require("node:fs");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

async function drive(client) {
  const answers = [{ action: "decline" }, { action: "accept", content: { confirm: true } }];
  client.setRequestHandler(ElicitRequestSchema, () => answers.shift());
  await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["mcp"] }));
  const call = async (name, args, expected, options) => {
    const result = await client.callTool({ name, arguments: args }, undefined, options);
    assert.match(`${result.isError ? "error" : "ok"}: ${result.content[0].text}`, expected);
  };

  assert.equal((await client.listTools()).tools.length, 10);
  await call("ralph_start", { name: "work" }, /^error.*Send `taskContent`/s);
  const taskContent = "- [ ] Write a\n  - check: `test -f a && { test -f b || sleep 600; }`\n";
  await call("ralph_start", { name: "work", taskContent }, /^ok.*Write a/s);

  writeFileSync("a", "");
  const abort = new AbortController();
  const atFirstProgress = { signal: abort.signal, onprogress: () => abort.abort() };
  await assert.rejects(call("ralph_done", {}, /never/, atFirstProgress), /abort/i);
  writeFileSync("b", "");
  await call("ralph_done", {}, /^ok.*is complete/s);

  const conditions = { staticChecks: ["false"], completion: "edit-only", mergeCondition: { enabled: false } };
  await call("set-ralph-loop", conditions, /^ok/);
  await call("set-ralph-loop", { staticChecks: [] }, /^error.*cannot be weakened/s);
  await call("bypass-ralph-loop", { reason: "It cannot pass." }, /^error.*did not agree/s);
  await call("bypass-ralph-loop", { reason: "It cannot pass." }, /^ok.*dropped/s);
  await call("ralph_status", {}, /^ok.*bypassed: It cannot pass/s);
}

const client = new Client({ name: "real-clis", version: "1" }, { capabilities: { elicitation: {} } });
drive(client).finally(() => client.close());
