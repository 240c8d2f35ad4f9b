// Holds a conversation through the client that was generated from the OpenAPI document.

import { deepStrictEqual, ok, strictEqual } from "node:assert";
import * as api from "./generated";
import { client } from "./generated/client.gen";

async function main(baseUrl: string, workspace: string) {
  client.setConfig({ baseUrl, auth: process.env.VANTAGE_TOKEN });
  const { data: session } = await api.createSession({ body: { workspace }, throwOnError: true });
  const path = { id: session.id };

  const { data: run } = await api.runInSession({ path, body: { prompt: "Write a greeting" }, throwOnError: true });
  ok("cursor" in run);
  const { stream } = await api.watchSession({ path, query: { after: run.cursor }, sseMaxRetryAttempts: 1 });
  let text = "";
  // OpenAPI describes the whole SSE message, and the generated code yields its parsed `data`.
  for await (const event of stream as AsyncIterable<unknown> as AsyncIterable<api.SessionEvent>) {
    if (event.type === "text.delta") text += event.text;
    if (event.type === "run.finished") break;
    if (event.type === "approval.requested") {
      await api.answer({ path: { id: event.id }, body: { decision: "allow" }, throwOnError: true });
    }
  }
  strictEqual(text, "Written.");
  const { data: first } = await api.getRun({ path: { id: run.id }, throwOnError: true });
  deepStrictEqual([first.status, first.result], ["completed", { markdown: "Written." }]);

  const body = { prompt: "Is it done?" };
  const { data: second } = await api.runInSession({ path, query: { wait: true }, body, throwOnError: true });
  ok("status" in second);
  deepStrictEqual(second.result, { markdown: "Yes." });

  const { data: entries } = await api.listEntries({ path, throwOnError: true });
  strictEqual(entries.items.filter((entry) => entry.kind === "user").length, 2);
  const { data: accepted } = await api.acceptHunks({ query: { workspace }, body: {}, throwOnError: true });
  strictEqual(accepted.items[0].hunks, 1);
  const { error } = await api.getSession({ path: { id: "missing" } });
  strictEqual(error?.code, "not_found");
}

// The stream of a session stays open, and would keep the process alive.
main(process.argv[2], process.argv[3]).then(() => process.exit());
