//! Puts untrusted text into Markdown.
//!
//! Reports get posted, and the change under review can influence the model's text. That text must not be able to add an
//! image, HTML, a disguised link or a mention. Its code stays code.

/// Wraps `text` in a fence that the text cannot close.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).fold(2, usize::max) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

/// Escapes everything but code spans and fenced blocks. If the text has several lines, the result must start a line.
pub fn escaped(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut blocks = Vec::new();
    let mut rest = &text.lines().collect::<Vec<_>>()[..];
    while let [first, later @ ..] = rest {
        if let Some((fence, language)) = opening_fence(first).filter(|_| !later.is_empty()) {
            let closes = |line: &&str| line.trim().starts_with(fence) && line.trim().chars().all(|c| c == '`');
            let length = later.iter().position(closes).unwrap_or(later.len());
            // A `suggestion` would get a button that commits text which nobody has checked against the file.
            let is_plain = language.chars().all(|c| c.is_ascii_alphanumeric())
                && !["suggestion", "mermaid", "math"].contains(&&*language.to_ascii_lowercase());
            blocks.push(fenced(if is_plain { language } else { "" }, &later[..length].join("\n")));
            rest = later.get(length + 1..).unwrap_or_default();
        } else if first.trim().is_empty() {
            rest = later;
        } else {
            let ends = |line: &&str| line.trim().is_empty() || opening_fence(line).is_some();
            let length = 1 + later.iter().position(ends).unwrap_or(later.len());
            blocks.push(escaped_paragraph(&rest[..length].join("\n")));
            rest = &rest[length..];
        }
    }
    blocks.join("\n\n")
}

/// The backticks and the language of a line that opens a fenced block.
fn opening_fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let (fence, language) = line.split_at(backticks(line));
    (fence.len() >= 3 && !language.contains('`')).then_some((fence, language.trim()))
}

fn escaped_paragraph(mut rest: &str) -> String {
    let mut text = String::new();
    while let Some(start) = rest.find('`') {
        push_escaped(&mut text, &rest[..start]);
        let (opening, after) = rest[start..].split_at(backticks(&rest[start..]));
        rest = after;
        let Some(length) = span_length(after, opening.len()) else {
            push_escaped(&mut text, opening);
            continue;
        };
        // A bare address would become a link that takes in the span's first backtick.
        let word = text.rsplit(char::is_whitespace).next().unwrap_or_default().to_ascii_lowercase();
        if word.contains("://") || word.contains("www.") || word.ends_with('`') {
            text.push(' ');
        }
        text.extend([opening, &after[..length].replace('\n', " "), opening]);
        rest = &after[length + opening.len()..];
    }
    push_escaped(&mut text, rest);
    text
}

/// The number of bytes before the next run of exactly `count` backticks.
fn span_length(text: &str, count: usize) -> Option<usize> {
    let mut position = 0;
    loop {
        position += text[position..].find('`')?;
        match backticks(&text[position..]) {
            run if run == count => return Some(position),
            run => position += run,
        }
    }
}

fn push_escaped(text: &mut String, prose: &str) {
    let mut characters = prose.chars().peekable();
    while let Some(c) = characters.next() {
        let previous = text.chars().next_back();
        // `:-` or `-:` could start a table, whose rows are cut at each `|`, even inside a code span.
        let could_start_table = c == ':' && (previous == Some('-') || characters.peek() == Some(&'-'));
        if could_start_table || "\\`*_[]<>#|~&".contains(c) {
            text.push('\\');
        }
        text.push(c);
        if c == '@' && !previous.is_some_and(char::is_alphanumeric) {
            text.push_str("&#8288;");
        }
    }
}

fn backticks(text: &str) -> usize {
    text.len() - text.trim_start_matches('`').len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_stays_code_and_everything_else_is_text() {
        for (text, expected) in [
            ("`a[0]` and `Vec<T>`, but [x](y)", r"`a[0]` and `Vec<T>`, but \[x\](y)"),
            ("Use `a_b`.\n\nA lone ` and a_b", "Use `a_b`.\n\nA lone \\` and a\\_b"),
            ("`two\nlines` and ``a ` b``", "`two lines` and ``a ` b``"),
            ("`not\n\n<b>closed`", "\\`not\n\n\\<b\\>closed\\`"),
            ("Try:\r\n```rust\r\nlet a = b[0];\r\n```\r\n<b>", "Try:\n\n```rust\nlet a = b[0];\n```\n\n\\<b\\>"),
            ("```suggestion\nopen", "```\nopen\n```"),
            ("\\`<b>`", "\\\\`<b>`"),
            ("http://a`<b>` @all a@b", "http://a `<b>` @&#8288;all a@b"),
            ("a\n:-\n`|<b>`", "a\n\\:-\n`|<b>`"),
        ] {
            assert_eq!(escaped(text), expected);
        }
    }
}
