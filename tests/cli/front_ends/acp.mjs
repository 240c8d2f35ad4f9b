// Makes an approved edit through `vantage acp`, cancels a turn, and loads the session in a second process.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

const { session } = methods.agent;
const place = { cwd: process.cwd(), mcpServers: [] };

async function connect(work) {
  const child = spawn("vantage", ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
  const seen = { updates: [], permissions: [], onUpdate() {} };
  const result = await client({ name: "sdk" })
    .onNotification(methods.client.session.update, ({ params }) => {
      seen.updates.push(params.update);
      seen.onUpdate(params.update);
    })
    .onRequest(methods.client.session.requestPermission, ({ params }) => {
      seen.permissions.push(params.toolCall);
      const { optionId } = params.options.find((option) => option.kind === "allow_once");
      return { outcome: { outcome: "selected", optionId } };
    })
    .onRequest(methods.client.fs.readTextFile, async ({ params }) => ({ content: await readFile(params.path, "utf8") }))
    .connectWith(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)), async (agent) => {
      const hello = { protocolVersion: PROTOCOL_VERSION, clientCapabilities: { fs: { readTextFile: true } } };
      assert.equal((await agent.request(methods.agent.initialize, hello)).agentCapabilities.loadSession, true);
      return work(agent, seen);
    });
  child.stdin.end();
  return result;
}

const of = (seen, kind) => seen.updates.filter((update) => update.sessionUpdate === kind);
const text = (seen, kind) => of(seen, kind).map((chunk) => chunk.content.text).join("");

const sessionId = await connect(async (agent, seen) => {
  const { sessionId, modes, configOptions } = await agent.request(session.new, place);
  assert.deepEqual(modes.availableModes.map((mode) => mode.id), ["ask", "edits", "auto", "plan"]);
  assert.equal(configOptions.find((option) => option.category === "model").currentValue, "local/test");

  const prompt = [{ type: "text", text: "Shorten it" }, { type: "image", mimeType: "image/png", data: process.argv[2] }];
  assert.equal((await agent.request(session.prompt, { sessionId, prompt })).stopReason, "end_turn");
  assert.equal(seen.permissions[0].content[0].newText, "one\n2\nthree\nfour\n");
  assert.equal(of(seen, "plan")[0].entries[0].content, "Shorten");
  assert.deepEqual([text(seen, "agent_thought_chunk"), text(seen, "agent_message_chunk")], ["Easy.", "Done."]);

  await agent.request(session.setConfigOption, { sessionId, configId: "mode", value: "edits" });
  seen.onUpdate = (update) => update.content?.text === " Well" && agent.notify(session.cancel, { sessionId });
  const cancelled = await agent.request(session.prompt, { sessionId, prompt: [{ type: "text", text: "Go on" }] });
  assert.equal(cancelled.stopReason, "cancelled");
  return sessionId;
});

await connect(async (agent, seen) => {
  const { sessions } = await agent.request(session.list, { cwd: place.cwd });
  assert.deepEqual(sessions.map((listed) => listed.sessionId), [sessionId]);
  assert.equal((await agent.request(session.load, { sessionId, ...place })).modes.currentModeId, "edits");
  assert.match(text(seen, "user_message_chunk"), /Shorten it.*Go on/s);
  assert.match(text(seen, "agent_message_chunk"), /^Done\. Well/);
  assert.deepEqual(of(seen, "tool_call_update").map((call) => call.status), ["completed", "completed"]);
});
console.log("done");
