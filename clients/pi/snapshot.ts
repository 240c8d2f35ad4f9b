// Extracts the messages and the title that the bridge sends to Vantage.

import { buildSessionContext, convertToLlm, type ExtensionContext } from "@earendil-works/pi-coding-agent";

type Session = ExtensionContext["sessionManager"];

const TITLE_LENGTH = 200;

/** Returns the branch that ends at `leaf` as Pi's model would get it, with summaries but no system prompt. */
export function messagesUpTo(leaf: string | null, session: Session): object[] {
  return buildSessionContext(session.getEntries(), leaf).messages.flatMap((message): object[] => {
    switch (message.role) {
      case "system":
        return [];
      case "toolResult":
        return [{ ...message, details: undefined }];
      // Keep the command separate from its output, so that Vantage can tell which files it read.
      case "bashExecution":
        return message.excludeFromContext ? [] : [message];
      default:
        return convertToLlm([message]);
    }
  });
}

/** Returns the session's name, or else the start of its first prompt. */
export function titleOf(session: Session): string {
  return (session.getSessionName() ?? firstPrompt(session)).slice(0, TITLE_LENGTH);
}

function firstPrompt(session: Session): string {
  for (const entry of session.getBranch()) {
    if (entry.type !== "message" || entry.message.role !== "user") continue;
    const { content } = entry.message;
    return typeof content === "string" ? content : (content.find((part) => part.type === "text")?.text ?? "");
  }
  return "";
}
