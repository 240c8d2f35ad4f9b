//! Converts another agent's conversation to the entries that start each request of a fork.
//!
//! Tool calls become text in the user's messages. Real calls would need ids and signatures that suit each provider, and
//! would suggest tools that the model does not have. The result is plain user and assistant messages that alternate.

use serde_json::Value;
use vantage_agent::fenced;
use vantage_protocol::{AssistantMessage, Block, EntryBody, ErrorCode, Media, Problem, Stop, UserMessage};

use crate::forks::conversation::{Call, Content, Conversation, Message};

/// The size of a shortened text.
const SHORT_BYTES: usize = 1000;
/// The bytes reserved for each piece, which may become a separate entry.
const PIECE_OVERHEAD: usize = 32;
/// The bytes reserved for the opening and closing messages.
const FRAME_BYTES: usize = 300;
const IMAGE_BYTES: usize = 5000;
const MAX_IMAGES: usize = 8;

pub struct Background {
    pub entries: Vec<EntryBody>,
    /// A notice that tells the user what did not fit.
    pub left_out: Option<String>,
}

struct Piece {
    is_from_agent: bool,
    content: Content,
    /// A shortened version of the text, if the piece is a long call or result.
    short: Option<String>,
}

impl Background {
    /// Fits the conversation into `room` bytes. Calls and results are shortened first. Then the oldest messages are
    /// dropped.
    pub fn of(conversation: Conversation, agent: &str, model: &str, room: usize) -> Result<Self, Problem> {
        let mut pieces: Vec<_> = conversation.messages.into_iter().flat_map(pieces).collect();
        pieces.retain(|piece| !piece.content.is_empty());
        if pieces.is_empty() {
            return Ok(Self { entries: Vec::new(), left_out: None });
        }
        let Some(room) = room.checked_sub(FRAME_BYTES).filter(|room| *room >= SHORT_BYTES) else {
            return Err(ErrorCode::ContextOverflow.because(format!(
                "The prompt leaves no room for {agent}'s conversation in the context window of {model}. Send less, or \
                 use a model with a larger `context_window`."
            )));
        };
        let images = drop_old_images(&mut pieces);
        let (abridged, dropped) = fit(&mut pieces, room);

        let start = if dropped > 0 { " Its start is left out." } else { "" };
        let opening = Piece::user(Content::text(format!("[A copy of our conversation in {agent} follows.{start}]")));
        let closing = pieces
            .last()
            .filter(|last| !last.is_from_agent)
            .map(|_| Piece::agent("That is how far I had come.".into()));
        let counts = [
            (dropped, "older message(s) left out"),
            (abridged, "long one(s) shortened"),
            (images, "older image(s) left out"),
        ];
        let counts: Vec<_> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
        Ok(Self {
            entries: entries([opening].into_iter().chain(pieces).chain(closing), model),
            left_out: (!counts.is_empty()).then(|| format!("To fit {model}: {}.", counts.join(", "))),
        })
    }
}

impl Piece {
    fn user(content: Content) -> Self {
        Self { is_from_agent: false, content, short: None }
    }

    fn agent(text: String) -> Self {
        Self { is_from_agent: true, content: Content::text(text), short: None }
    }

    fn record(who: &str, Call { name, arguments, output, failed, .. }: Call) -> Self {
        let arguments = format_arguments(arguments);
        let ending = if failed { "It failed with" } else { "It gave" };
        let Content { text, images } = output.unwrap_or_else(|| Content::text("(no result was recorded)"));
        let record = |arguments: &str, text: &str| {
            let arguments = if arguments.is_empty() { String::new() } else { format!("\n{}", fenced("", arguments)) };
            format!("[Record: {who} {name}]{arguments}\n[{ending}]\n{}", fenced("", text))
        };
        let whole = record(&arguments, &text);
        let short = record(&abridge(&arguments, SHORT_BYTES), &abridge(&text, SHORT_BYTES));
        Self {
            is_from_agent: false,
            short: (short.len() < whole.len()).then_some(short),
            content: Content { text: whole, images },
        }
    }

    fn size(&self) -> usize {
        PIECE_OVERHEAD + self.content.text.len() + self.content.images.len() * IMAGE_BYTES
    }
}

fn pieces(message: Message) -> Vec<Piece> {
    match message {
        Message::Prompt(content) => vec![Piece::user(content)],
        Message::Summary(text) => vec![Piece::user(Content::text(text))],
        Message::UserCall(call) => vec![Piece::record("the user ran", call)],
        Message::Reply { text, calls } => [Piece::agent(text)]
            .into_iter()
            .chain(calls.into_iter().map(|call| Piece::record("you called", call)))
            .collect(),
    }
}

/// Formats a call's arguments with strings unescaped, because code is hard to read as escaped JSON.
fn format_arguments(arguments: Value) -> String {
    let plain = |value| if let Value::String(text) = value { text } else { value.to_string() };
    match arguments {
        Value::Null => String::new(),
        Value::Object(fields) => {
            fields.into_iter().map(|(name, value)| format!("{name}: {}\n", plain(value))).collect()
        }
        other => plain(other),
    }
}

fn drop_old_images(pieces: &mut [Piece]) -> usize {
    let mut left = MAX_IMAGES;
    let mut dropped = 0;
    for Content { text, images } in pieces.iter_mut().rev().map(|piece| &mut piece.content) {
        let excess = images.drain(..images.len().saturating_sub(left)).count();
        if excess > 0 {
            text.push_str("\n[An image is left out.]");
        }
        left -= images.len();
        dropped += excess;
    }
    dropped
}

/// Shrinks `pieces` to fit `room`. Returns how many remaining pieces were shortened, and how many were dropped.
fn fit(pieces: &mut Vec<Piece>, room: usize) -> (usize, usize) {
    let mut size = pieces.iter().map(Piece::size).sum::<usize>();
    let mut abridged = Vec::new();
    for (index, piece) in pieces.iter_mut().enumerate() {
        if size > room
            && let Some(short) = piece.short.take()
        {
            size -= piece.size();
            piece.content.text = short;
            size += piece.size();
            abridged.push(index);
        }
    }
    let mut dropped = 0;
    while size > room && dropped + 1 < pieces.len() {
        size -= pieces[dropped].size();
        dropped += 1;
    }
    pieces.drain(..dropped);
    if size > room {
        pieces[0].content = Content::text(abridge(&pieces[0].content.text, room - PIECE_OVERHEAD));
        return (1, dropped);
    }
    (abridged.iter().filter(|index| **index >= dropped).count(), dropped)
}

/// Shortens the text to at most `most` bytes by removing its middle.
fn abridge(text: &str, most: usize) -> String {
    const GAP: &str = "\n[… left out …]\n";
    if text.len() <= most {
        return text.into();
    }
    let half = (most - GAP.len()) / 2;
    [&text[..text.floor_char_boundary(half)], GAP, &text[text.ceil_char_boundary(text.len() - half)..]].concat()
}

fn entries(pieces: impl Iterator<Item = Piece>, model: &str) -> Vec<EntryBody> {
    let mut turns: Vec<(bool, String, Vec<Media>)> = Vec::new();
    for Piece { is_from_agent, content: Content { text, images }, .. } in pieces {
        match turns.last_mut().filter(|(by_agent, ..)| *by_agent == is_from_agent) {
            Some((_, earlier, media)) => {
                earlier.extend(["\n\n", &text]);
                media.extend(images);
            }
            None => turns.push((is_from_agent, text, images)),
        }
    }
    let entry = |(is_from_agent, text, images): (bool, String, Vec<Media>)| {
        let content = [Block::text(text)].into_iter().chain(images.into_iter().map(Block::Media)).collect();
        if is_from_agent {
            EntryBody::Assistant(AssistantMessage {
                content,
                model: model.into(),
                stop: Stop::Finished,
                usage: None,
                cost: None,
            })
        } else {
            EntryBody::User(UserMessage { content })
        }
    };
    turns.into_iter().map(entry).collect()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn turns_alternate_and_fit_and_end_with_the_newest(
            shapes in vec((0..3_u8, proptest::sample::select(&["", " ", "漢", "`", "a\n"][..]), 0..2000_usize), 0..12),
            room in 1300..20_000_usize,
        ) {
            let message = |&(kind, unit, count): &(u8, &str, usize)| match (kind, unit.repeat(count)) {
                (0, text) => Message::Prompt(Content::text(text)),
                (1, text) => Message::Reply { text, calls: Vec::new() },
                (_, text) => Message::Reply { text: String::new(), calls: vec![Call::shell(&text, &text, None)] },
            };
            let last = Message::Reply { text: "The end.".into(), calls: Vec::new() };
            let conversation = Conversation::of(shapes.iter().map(message).chain([last]).collect());
            let Background { entries, left_out } = Background::of(conversation, "Pi", "local/test", room).unwrap();

            let mut texts = Vec::new();
            for (index, entry) in entries.iter().enumerate() {
                let content = match (index % 2, entry) {
                    (0, EntryBody::User(message)) => &message.content,
                    (1, EntryBody::Assistant(message)) => &message.content,
                    _ => panic!("out of turn: {entry:?}"),
                };
                let [Block::Text { text, .. }] = &content[..] else { panic!("not one text: {content:?}") };
                prop_assert!(!text.trim().is_empty());
                texts.push(&**text);
            }
            let all = texts.concat();
            prop_assert!(entries.len() % 2 == 0 && all.ends_with("The end."));
            prop_assert!(all.len() + 24 * entries.len() <= room);
            prop_assert_eq!(left_out.is_some(), all.contains("left out"));
        }
    }
}
