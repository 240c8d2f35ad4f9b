// Lets Vantage read this Pi's conversation. The bridge never changes the conversation, and passes on no credentials.

import { realpathSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { messagesUpTo, titleOf } from "./snapshot.ts";
import { type Listener, listen, type Question } from "./socket.ts";

export default function bridge(pi: ExtensionAPI): void {
  let listener: Listener | undefined;
  // The id of the entry that ends the latest complete turn. The session is an append-only tree, so this id identifies a
  // complete snapshot. It is null in an empty conversation, and undefined until a turn boundary has been seen.
  let boundary: string | null | undefined;

  function mark(ctx: ExtensionContext): void {
    boundary = ctx.sessionManager.getLeafId();
  }

  function report(question: Question, workspace: string, ctx: ExtensionContext): object {
    const { model, sessionManager: session } = ctx;
    const busy = !ctx.isIdle();
    if (!busy) mark(ctx);
    const facts = {
      workspace,
      busy,
      session: session.getSessionId(),
      title: titleOf(session),
      model: model && { provider: model.provider, id: model.id },
      thinking: model?.reasoning ? pi.getThinkingLevel() : undefined,
    };
    if (question === "describe") return facts;
    if (boundary === undefined) throw new Error("The bridge was loaded during a turn. Try again when that turn ends.");
    return { ...facts, leaf: boundary, messages: messagesUpTo(boundary, session) };
  }

  async function close(): Promise<void> {
    await listener?.close();
    listener = undefined;
  }

  pi.on("session_start", async (_event, ctx) => {
    await close();
    if (ctx.mode !== "tui") return;
    boundary = ctx.isIdle() ? ctx.sessionManager.getLeafId() : undefined;
    try {
      const workspace = realpathSync.native(ctx.cwd);
      listener = await listen(workspace, (question) => report(question, workspace, ctx));
      ctx.ui.notify(`Vantage bridge: ${listener.path}`, "info");
    } catch (error) {
      ctx.ui.notify(`The Vantage bridge did not start. ${error}`, "error");
    }
  });
  pi.on("before_agent_start", (_event, ctx) => mark(ctx));
  pi.on("session_tree", (_event, ctx) => mark(ctx));
  pi.on("turn_end", ({ message }, ctx) => {
    if (message.role === "assistant" && !["error", "aborted"].includes(message.stopReason)) mark(ctx);
  });
  pi.on("session_shutdown", close);
}
