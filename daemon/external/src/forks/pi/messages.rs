//! Parses Pi's messages. The bridge has already converted summaries and extension notes to user messages.

use serde_json::Value;

use crate::forks::conversation::{Call, Content, Conversation, Message};

pub fn conversation(messages: Vec<Value>) -> Conversation {
    let mut conversation = Conversation::default();
    for message in messages {
        let text = |key: &str| message[key].as_str().unwrap_or_default();
        match text("role") {
            "user" => conversation.messages.push(Message::Prompt(Content::of(&message["content"]))),
            "bashExecution" => {
                conversation.messages.push(Message::UserCall(Call::shell(text("command"), text("output"), None)));
            }
            // Skip interrupted responses. Pi does not send them to its own model either.
            "assistant" if !["error", "aborted"].contains(&text("stopReason")) => {
                let index = conversation.begin_reply();
                for part in message["content"].as_array().into_iter().flatten() {
                    conversation.add_text(index, part["text"].as_str().unwrap_or_default());
                    if part["type"] == "toolCall" {
                        conversation.call(
                            index,
                            &part["id"],
                            Call::new(&part["name"], part["arguments"].clone(), None),
                        );
                    }
                }
            }
            "toolResult" => {
                conversation.answer(
                    &message["toolCallId"],
                    Content::of(&message["content"]),
                    message["isError"] == true,
                );
            }
            _ => {}
        }
    }
    conversation
}
