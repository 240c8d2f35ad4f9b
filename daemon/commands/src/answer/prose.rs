//! Recognises the lines in which a model talks to the user.
//!
//! The lists of phrases are English. `is_sentence` goes by the form of a line, so it also works for other languages.

use std::collections::HashSet;

const INABILITIES: [&str; 14] = [
    "i can't",
    "i cannot",
    "i can not",
    "i won't",
    "i will not",
    "i'm unable",
    "i am unable",
    "i'm not able",
    "i am not able",
    "i must decline",
    "i have to decline",
    "i refuse",
    "i'm not going to",
    "i couldn't",
];
const TASKS: [&str; 14] = [
    "help",
    "assist",
    "comply",
    "fulfil",
    "provide",
    "do that",
    "do this",
    "request",
    "write",
    "generate",
    "create",
    "complete",
    "modify",
    "make that",
];
/// Openings of an apology, or of a question back to the user.
const EVASIONS: [&str; 25] = [
    "i'm sorry",
    "i am sorry",
    "sorry,",
    "sorry.",
    "sorry i",
    "i apologi",
    "my apologies",
    "unfortunately,",
    "unfortunately i",
    "as an ai",
    "i'm afraid",
    "i don't see",
    "i do not see",
    "i don't have",
    "i do not have",
    "i don't understand",
    "i need more",
    "i'd need",
    "i would need",
    "i'm not sure",
    "could you",
    "can you clarify",
    "can you provide",
    "please provide",
    "please clarify",
];
const GREETINGS: [&str; 12] = [
    "here is",
    "here's",
    "here are",
    "below is",
    "sure",
    "certainly",
    "of course",
    "okay",
    "i ",
    "i've",
    "i'll",
    "let me",
];
/// Words by which a greeting refers to the answer itself.
const RESULT_WORDS: [&str; 16] = [
    "revised",
    "rewritten",
    "updated",
    "corrected",
    "fixed",
    "improved",
    "edited",
    "translat",
    "version",
    "message",
    "requested",
    "your",
    "text",
    "paragraph",
    "code",
    "result",
];
const CLOSING_REMARKS: [&str; 6] = [
    "let me know if",
    "i hope this helps",
    "hope this helps",
    "would you like me",
    "feel free to adjust",
    "want me to",
];
const NO_CHANGE: [&str; 10] = [
    "no change",
    "no edit",
    "nothing to",
    "nothing has to",
    "nothing needs",
    "already",
    "is fine",
    "looks fine",
    "looks good",
    "is correct",
];

/// Whether the line says that the model will not do the task.
pub fn is_explicit_refusal(line: &str) -> bool {
    let text = normalise(line);
    let opens_in_first_person = starts_with_any(&text, &INABILITIES) || starts_with_any(&text, &EVASIONS);
    line.trim_start_matches([' ', '*', '`']).starts_with("CANNOT:")
        || (opens_in_first_person && contains_any(&text, &INABILITIES) && contains_any(&text, &TASKS))
}

/// Whether the line refuses, apologises or asks the user a question.
pub fn is_refusal(line: &str) -> bool {
    let text = normalise(line);
    is_explicit_refusal(line)
        || starts_with_any(&text, &INABILITIES)
        || starts_with_any(&text, &EVASIONS)
        || starts_with_any(&text, &["no changes needed", "no changes are", "no change is"])
}

/// Whether the answer only says that nothing has to change.
pub fn says_no_change(answer: &str) -> bool {
    let text = normalise(answer);
    let is_declined = text.starts_with("cannot:") || contains_any(&text, &INABILITIES);
    text.is_empty() || (contains_any(&text, &NO_CHANGE) && !is_declined && !answer.contains("```"))
}

pub fn is_greeting(line: &str) -> bool {
    starts_with_any(&normalise(line), &GREETINGS)
}

/// Whether the line is like "Here is the revised text:".
pub fn introduces_result(line: &str) -> bool {
    let text = normalise(line);
    let is_label = text.split_whitespace().count() <= 3 && text.ends_with("commit message:");
    let announces_message = text.contains("commit message") && contains_any(&text, &["based on", "would be", "here"]);
    is_label || announces_message || (is_greeting(line) && contains_any(&text, &RESULT_WORDS))
}

/// Whether these lines announce an example of how to use the code before them.
pub fn introduces_example(lines: &[&str]) -> bool {
    let text = normalise(&lines.join(" "));
    lines.iter().any(|line| is_sentence(line) || is_label(line))
        && contains_any(&text, &["usage", "example", "use it", "call it", "run it", "test it", "output", "prints"])
        && !contains_any(&text, &["instead", "better", "fixed", "corrected", "updated", "actually", "should be"])
}

pub fn is_closing_remark(line: &str) -> bool {
    starts_with_any(&normalise(line), &CLOSING_REMARKS)
}

/// Whether the line is a heading or a file name above a code block, such as "Fixed:" or "**main.rs**".
pub fn is_label(line: &str) -> bool {
    let line = line.trim();
    let text = line.trim_matches(['*', '#', '`', ' ']);
    let is_decorated = line.starts_with("**") || line.starts_with("##") || line.starts_with('`');
    let is_file_name = text.contains('.') && text.chars().all(|c| c.is_alphanumeric() || "./_-:".contains(c));
    let is_heading = text.starts_with(char::is_uppercase) && text.ends_with(':') && !text.contains(['=', '{', ';']);
    is_decorated || is_file_name || is_heading
}

/// Whether at least half of the words of `line` are in `original`.
pub fn is_rewording(line: &str, original: &str) -> bool {
    let words = |text: &str| -> HashSet<String> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
    };
    let own = words(line);
    own.intersection(&words(original)).count() * 2 >= own.len()
}

/// The sentences among lines of code, apart from those that are indented or inside a block comment or a string.
pub fn sentences_in_code<'a>(lines: &[&'a str]) -> impl Iterator<Item = &'a str> {
    const DELIMITERS: [(&str, &str); 8] = [
        ("\"\"\"", "\"\"\""),
        ("'''", "'''"),
        ("/*", "*/"),
        ("<!--", "-->"),
        ("[[", "]]"),
        ("=begin", "=end"),
        ("EOF", "EOF"),
        ("`", "`"),
    ];
    let mut awaited: Option<&str> = None;
    lines.iter().copied().filter(move |line| {
        if let Some(closer) = awaited {
            awaited = awaited.filter(|_| !line.contains(closer));
            return false;
        }
        if !line.starts_with([' ', '\t']) && is_sentence(line) {
            return true;
        }
        let is_left_open = |(opener, closer): &&(&str, &str)| match opener == closer {
            true => line.matches(opener).count() % 2 == 1,
            false => line.rsplit_once(opener).is_some_and(|(_, rest)| !rest.contains(closer)),
        };
        awaited = DELIMITERS.iter().find(is_left_open).map(|(_, closer)| *closer);
        false
    })
}

/// Whether the line has the form of a sentence, rather than of a statement in a programming language.
pub fn is_sentence(line: &str) -> bool {
    let text = line.split('`').step_by(2).collect::<Vec<_>>().join("code").replace("**", "");
    let text = text.trim().trim_start_matches(|c: char| c.is_ascii_digit()).trim_start_matches(". ");
    let words: Vec<&str> = text.split_whitespace().collect();
    let Some(first) = words.first().filter(|first| first.starts_with(char::is_alphabetic)) else { return false };
    if text.ends_with(['。', '！', '？', '：']) {
        return !text.contains(['=', '#']) && !text.contains("//");
    }
    let is_plain = |word: &&&str| {
        let word = word.trim_end_matches(['.', ',', ':', ';', '!', '?', ')', '"']).trim_start_matches(['(', '"']);
        !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "'’-".contains(c))
    };
    let plain_words = words.iter().filter(is_plain).count();
    let is_keyword = first.len() > 1 && *first != "OK." && !first.contains(char::is_lowercase) && !first.ends_with(':');
    let is_capitalised = first.starts_with(char::is_uppercase) && !is_keyword;
    let has_comment = words.iter().any(|word| ["#", "//", "--"].contains(word));
    if has_comment || !is_plain(&first) || plain_words * 4 < words.len() * 3 {
        return false;
    }
    match text.chars().next_back() {
        Some('.' | '!') if is_capitalised => true,
        Some('?' | ':') if is_capitalised => words.len() > 1 || ["Explanation:", "Note:", "Usage:"].contains(first),
        Some('.' | '?' | '!') => !is_keyword && words.len() >= 5 && plain_words == words.len(),
        Some(last) if last.is_alphanumeric() => is_capitalised && words.len() >= 6 && !text.contains('='),
        _ => false,
    }
}

fn normalise(text: &str) -> String {
    text.trim().trim_matches('*').to_lowercase().replace('’', "'")
}

fn starts_with_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.starts_with(phrase))
}

fn contains_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}
