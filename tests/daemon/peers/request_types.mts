// The type of each provider's request body. It is the maker's own SDK type wherever the maker has an SDK on npm.
// A provider with no SDK gets OpenAI's type, with the additions that its API reference names.

import type Anthropic from "@anthropic-ai/sdk";
import type { Content, GenerationConfig, SafetySetting, Tool, ToolConfig } from "@google/genai";
import type { ChatCompletionStreamRequest$Outbound } from "@mistralai/mistralai/models/components";
import type { ChatRequest$Outbound } from "@openrouter/sdk/models";
import type { ChatCompletionCreateParamsStreaming } from "groq-sdk/resources/chat/completions";
import type { ChatRequest, Message, ToolCall } from "ollama";
import type OpenAI from "openai";

/** The key is the provider's name and the end of the route. */
export interface Requests {
  "anthropic messages": Messages;
  "openai responses": Responses;
  "gemini streamGenerateContent": Gemini;
  "openrouter completions": ChatRequest$Outbound;
  "deepseek completions": DeepSeek;
  "zai completions": Zai;
  "xai responses": Responses;
  "mistral completions": WithDefaults<ChatCompletionStreamRequest$Outbound, "prefix" | "index">;
  "groq completions": Groq;
  "azure responses": Responses;
  "copilot messages": Messages;
  "copilot responses": Responses;
  "copilot completions": Chat<{ reasoning_text?: string; reasoning_opaque?: string }>;
  "openai-codex responses": Responses;
  "ollama chat": Ollama;
  "llamacpp completions": Chat<{ reasoning_content?: string }>;
  "lmstudio completions": Chat<{ reasoning_content?: string }>;
}

/** The SDK sends `betas` as a header. It has dropped `temperature`, which only the models up to Claude 4.6 take. */
type Messages = Omit<Anthropic.Beta.Messages.MessageCreateParamsStreaming, "betas"> &
  ({ temperature?: never } | { model: `claude-${string}-4-${5 | 6}`; temperature: number });

/** The SDK lacks `stream_options`, which the API takes. Pi sends it too. */
type Groq = ChatCompletionCreateParamsStreaming & { stream_options?: { include_usage: boolean } };

/** The SDK lacks these fields and nested schemas, which are in the server's `api/types.go`. */
type Ollama = Omit<ChatRequest, "messages" | "think" | "tools"> & {
  messages: (Omit<Message, "tool_calls"> & { tool_call_id?: string; tool_calls?: (ToolCall & { id?: string })[] })[];
  think?: ChatRequest["think"] | "max";
  truncate?: boolean;
  tools?: { type: "function"; function: { name: string; description: string; parameters: object } }[];
};

type Responses = OpenAI.Responses.ResponseCreateParamsStreaming;

/** OpenAI's chat request, whose assistant messages may also have the fields of `Extra`. */
type Chat<Extra> = Omit<OpenAI.ChatCompletionCreateParamsStreaming, "messages"> & {
  messages: (
    | Exclude<OpenAI.ChatCompletionMessageParam, { role: "assistant" }>
    | (OpenAI.ChatCompletionAssistantMessageParam & Extra)
  )[];
};

type DeepSeek = Chat<{ reasoning_content?: string }> & { thinking?: { type: "enabled" | "disabled" } };

type Zai = Chat<{ reasoning_content?: string }> & {
  thinking?: { type: "enabled" | "disabled"; clear_thinking?: boolean };
  tool_stream?: boolean;
};

/** The SDK has no type for the whole body, but it sends each of these parts as it is. */
type Gemini = EnumsAsStrings<{
  contents: Content[];
  systemInstruction?: Content;
  tools?: Tool[];
  toolConfig?: ToolConfig;
  safetySettings?: SafetySetting[];
  generationConfig?: GenerationConfig;
}>;

type EnumsAsStrings<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: EnumsAsStrings<T[K]> } : T;

/** Makes the fields `Keys` optional at any depth. The SDK always sends them, but the API has a default for each. */
type WithDefaults<T, Keys> = T extends (infer Item)[]
  ? WithDefaults<Item, Keys>[]
  : T extends object
    ? { [K in keyof T as Exclude<K, Keys>]: WithDefaults<T[K], Keys> } & { [K in keyof T & Keys]?: T[K] }
    : T;
