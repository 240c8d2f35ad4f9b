//! Removes what models put around a commit message: a label, quotes or a `git commit` command.

const LABEL: &str = "commit message:";

pub fn unwrap(text: &str) -> Result<String, String> {
    let text = match text.split_at_checked(LABEL.len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(LABEL) => rest.trim_start(),
        _ => text,
    };
    if text.starts_with("git commit ") {
        return from_command(text).ok_or_else(|| "the model answered with a command instead of a message".into());
    }
    let unquoted = ['"', '\'', '`'].into_iter().find_map(|quote| {
        let inner = text.strip_prefix(quote)?.strip_suffix(quote)?;
        (!inner.contains(quote)).then_some(inner)
    });
    Ok(unquoted.unwrap_or(text).into())
}

/// Git makes a paragraph of each `-m` argument.
fn from_command(command: &str) -> Option<String> {
    if command.contains("$(") {
        return None;
    }
    let words = shlex::split(command)?;
    let is_message_flag = |word: &str| matches!(word, "-m" | "-am" | "--message");
    let paragraphs: Vec<&str> =
        words.windows(2).filter(|pair| is_message_flag(&pair[0])).map(|pair| pair[1].as_str()).collect();
    (!paragraphs.is_empty()).then(|| paragraphs.join("\n\n"))
}
