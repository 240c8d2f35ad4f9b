// Has Pi's provider library hold a chat with one tool call, for each line of standard input. It prints a line for each.
// The library gets the scripted provider's address in place of the real host.

import { createInterface } from "node:readline";
import { completeSimple } from "@earendil-works/pi-ai/compat";
import { getBuiltinModel } from "@earendil-works/pi-ai/providers/all";

const PI_NAMES = { gemini: "google", copilot: "github-copilot" };
const parameters = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
const tools = [{ name: "read", description: "Reads a file.", parameters }];

async function chat({ url, provider, id, apiKey, reasoning, temperature }) {
  const known = findModel(provider, id);
  // The real host stays in the path, since Pi looks for it there to choose some parameters.
  const address = known.baseUrl.replace("https://", "") || "azure/openai/v1";
  const model = { ...known, baseUrl: `${url}/${address}` };
  const options = {
    apiKey,
    temperature,
    reasoning: reasoning === "off" ? undefined : reasoning,
    sessionId: "session",
    maxRetries: 0,
    // Like Vantage, Pi then sends the whole history over HTTP with each request.
    transport: "sse",
    disableContinuation: true,
    onPayload: withEffortAsParameter,
  };
  const messages = [{ role: "user", content: "Read a.py", timestamp: 0 }];
  const ask = async () => {
    const reply = await completeSimple(model, { systemPrompt: "Be brief.", tools, messages }, options);
    // Pi passes a temperature on to models that refuse it, and the scripted provider refuses it as they do.
    if (options.temperature !== undefined && /sampling|temperature/.test(reply.errorMessage)) {
      options.temperature = undefined;
      return ask();
    }
    if (reply.stopReason === "error") {
      throw new Error(reply.errorMessage);
    }
    return reply;
  };
  const reply = await ask();
  const call = reply.content.find((block) => block.type === "toolCall");
  const content = [{ type: "text", text: "The text of a.py" }];
  messages.push(reply, { role: "toolResult", toolCallId: call.id, toolName: "read", content, timestamp: 0 });
  await ask();
}

function findModel(provider, id) {
  const model = getBuiltinModel(PI_NAMES[provider] ?? provider, id);
  if (!model) {
    throw new Error("Pi does not know this model");
  }
  // OpenRouter serves Claude in two formats. Pi prefers Anthropic's, and Vantage uses the chat format for every model
  // there. Pi is set to the chat format, since two formats cannot be compared field by field.
  if (provider === "openrouter" && model.api === "anthropic-messages") {
    return { ...model, api: "openai-completions", baseUrl: `${model.baseUrl}/v1`, compat: undefined };
  }
  return model;
}

// Pi sends the effort in a message, so that a later change keeps the prompt cache. Such a message outranks the
// parameter, which is where Vantage sends the effort. This moves it there, so that the two values can be compared.
function withEffortAsParameter(body) {
  const [history, field] = body.messages ? ["messages", "output_config"] : ["input", "reasoning"];
  const update = body[history]?.findLast((item) => item[field]?.effort);
  if (!update) {
    return body;
  }
  const others = body[history].filter((item) => !item[field]?.effort);
  return { ...body, [history]: others, [field]: { ...body[field], effort: update[field].effort } };
}

// Pi compresses its requests to ChatGPT if it can, and the scripted provider reads plain JSON only.
process.getBuiltinModule("node:zlib").zstdCompressSync = undefined;

for await (const line of createInterface({ input: process.stdin })) {
  const outcome = await chat(JSON.parse(line)).then(() => "ok", String);
  console.log(outcome.replaceAll("\n", " "));
}
