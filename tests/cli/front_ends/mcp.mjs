// Calls every tool of `vantage mcp`, with the major version of the SDK that is its argument.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

const [clientModule, stdioModule, options] = {
  1: ["@modelcontextprotocol/sdk/client/index.js", "@modelcontextprotocol/sdk/client/stdio.js", {}],
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio", { versionNegotiation: { mode: { pin: "2026-07-28" } } }],
}[process.argv[2]];
const { Client } = await import(clientModule);
const { StdioClientTransport } = await import(stdioModule);

const client = new Client({ name: "sdk", version: "1" }, options);
await client.connect(new StdioClientTransport({ command: "vantage", args: ["mcp"], env: process.env }));

const stop = (line, anchor, description) => ({ file: "poem.txt", line, anchor, description });
const request = Number(execFileSync("vantage", ["threads", "request", "Add a verse."]));
const calls = {
  threads: [{}, /Add a verse/],
  answer_thread: [{ id: request, text: "It is long enough.", status: "declined" }, /declined/],
  selection: [{}, /lines 2-3/],
  workspace: [{}, /poem\.txt:1/],
  diagnostics: [{}, /none/],
  read: [{ path: "poem.txt" }, /2\ttwo/],
  history: [{ query: "walrus" }, /Who wrote it/],
  edit: [{ path: "poem.txt", old_text: "two", new_text: "2" }, /Changed/],
  write: [{ path: "new.txt", content: "New.\n" }, /Created/],
  annotate: [{ annotations: [stop(3, "three", "Odd.")] }, /1 annotation/],
  show_locations: [{ title: "Start", items: [{ path: "poem.txt", line: 1, text: "Here." }] }, /1 place/],
  show_walkthrough: [{ stops: [stop(4, "four", "The end.")] }, /1 stop/],
  search_code: [{ query: "walrus" }, /No matches/],
  show_diff_tour: [{ stops: [{ ...stop(2, "2", "Shorter."), side: "right" }] }, /1 stop/],
};
const { tools } = await client.listTools();
assert.deepEqual(tools.map((tool) => tool.name).sort(), Object.keys(calls).sort());
for (const [name, [input, expected]] of Object.entries(calls)) {
  const { content, isError } = await client.callTool({ name, arguments: input });
  assert.match(content[0].text, expected);
  assert.equal(isError, false, content[0].text);
}
assert.equal((await client.callTool({ name: "read", arguments: { path: "gone.txt" } })).isError, true);
await assert.rejects(client.callTool({ name: "bash", arguments: {} }), /no tool `bash`/);

await client.close();
console.log("done");
