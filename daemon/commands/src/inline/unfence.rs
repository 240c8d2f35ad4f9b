//! The code in an answer, without the fence and the chatter that models put around it.

use vantage_agent::Code;

/// With no line break at its end.
pub fn unfence(answer: &str, target: &Code) -> String {
    // A local server may leave a model's thinking in its answer.
    let answer = answer
        .trim_start()
        .strip_prefix("<think>")
        .and_then(|rest| rest.split_once("</think>"))
        .map_or(answer, |(_, said)| said);
    let lines: Vec<&str> = answer.lines().collect();
    let is_blank = |line: &&str| line.trim().is_empty();
    let start = lines.iter().position(|line| !is_blank(line)).unwrap_or(0);
    let whole = &lines[start..lines.iter().rposition(|line| !is_blank(line)).map_or(start, |last| last + 1)];
    // In Markdown a fence may be the content, unless it is around all of the answer.
    let is_prose = target.language == "markdown" || target.text.contains("```");
    fenced_part(whole).filter(|inner| !is_prose || inner.len() + 2 == whole.len()).unwrap_or(whole).join("\n")
}

/// From the first fence to the last that can close it, since the code may hold fences of its own.
fn fenced_part<'a>(lines: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let open = lines.iter().position(|line| line.trim_start().starts_with("```"))?;
    let ticks = lines[open].trim_start().chars().take_while(|c| *c == '`').count();
    let closes = |line: &&str| line.trim().len() >= ticks && line.trim().chars().all(|c| c == '`');
    let rest = &lines[open + 1..];
    Some(&rest[..rest.iter().rposition(closes).unwrap_or(rest.len())])
}
