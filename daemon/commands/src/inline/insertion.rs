//! Where inserted text goes: at the cursor, or on lines of its own next to an existing line.

use vantage_agent::Code;
use vantage_protocol::{ErrorCode, Insertion, Placement, Problem};

/// The position of text that gets lines of its own.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct NewLines {
    /// The line that they go above or below, counted from 0.
    pub line: usize,
    pub below: bool,
    /// The line whose indentation the new ones take.
    pub indented_as: usize,
}

/// Returns `None` if the text goes at the cursor.
pub fn position(insertion: &Insertion, code: &Code) -> Result<Option<NewLines>, Problem> {
    let lines: Vec<&str> = code.text.lines().collect();
    if let Some(line) = insertion.line.filter(|line| !(1..=lines.len().max(1)).contains(line)) {
        return Err(
            ErrorCode::InvalidRequest.because(format!("Cannot insert there: {} has no line {line}.", code.name()))
        );
    }
    let [first, last] = [code.range.start, code.range.end].map(|own| insertion.line.unwrap_or(own) - 1);
    let above = NewLines { line: first, below: false, indented_as: first };
    Ok(Some(match insertion.placement {
        Placement::Cursor if code.cursor.is_some() => return Ok(None),
        Placement::Cursor | Placement::Below => NewLines { line: last, below: true, indented_as: first },
        Placement::Doc if code.language == "python" => docstring(&lines, first).unwrap_or(above),
        Placement::Doc | Placement::Above => above,
    }))
}

/// The cursor's byte offset in `line`. Without a cursor, this is the end of the line.
pub fn cursor_column(code: &Code, line: &str) -> usize {
    line.floor_char_boundary(code.cursor.unwrap_or(usize::MAX))
}

/// The position under the signature of the Python definition at line `first`. The signature may have decorators and
/// span several lines.
fn docstring(lines: &[&str], first: usize) -> Option<NewLines> {
    let is_head = |line: &str| ["def ", "async def ", "class "].iter().any(|word| line.trim_start().starts_with(word));
    let is_decorated = lines.get(first)?.trim_start().starts_with('@');
    let head = (first..lines.len()).find(|at| is_head(lines[*at])).filter(|at| *at == first || is_decorated)?;
    let mut open = 0;
    let end = (head..lines.len()).find(|at| {
        let code = lines[*at].split(" #").next().unwrap_or_default();
        open += code.matches(['(', '[', '{']).count() as isize - code.matches([')', ']', '}']).count() as isize;
        open <= 0
    })?;
    let body = (end + 1..lines.len()).find(|at| !lines[*at].trim().is_empty())?;
    let has_block = lines[end].split(" #").next()?.trim_end().ends_with(':');
    has_block.then_some(NewLines { line: end, below: true, indented_as: body })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_docstring_goes_under_the_whole_signature() {
        for (text, expected) in [
            ("def f():\n\n    pass", Some((0, 2))),
            ("@cached\nasync def f(\n    a: dict[str, int],\n) -> int:  # why: so\n    pass", Some((3, 4))),
            ("def f(): pass\nx = 1", None),
            ("x = 1\ndef f():\n    pass", None),
        ] {
            let found = docstring(&text.lines().collect::<Vec<_>>(), 0);
            assert_eq!(found.map(|position| (position.line, position.indented_as)), expected, "{text}");
        }
    }
}
