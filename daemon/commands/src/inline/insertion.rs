//! Where inserted text goes: at the cursor, or on lines of its own beside one that is there.

use vantage_agent::Code;
use vantage_protocol::{ErrorCode, Insertion, Placement, Problem};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Beside {
    /// From 0.
    pub line: usize,
    pub below: bool,
    /// The line whose indentation the new ones take.
    pub indented_as: usize,
}

/// `None` is the cursor.
pub fn beside(insertion: &Insertion, code: &Code) -> Result<Option<Beside>, Problem> {
    let lines: Vec<&str> = code.text.lines().collect();
    if let Some(line) = insertion.line.filter(|line| !(1..=lines.len().max(1)).contains(line)) {
        return Err(
            ErrorCode::InvalidRequest.because(format!("Cannot insert there: {} has no line {line}.", code.name()))
        );
    }
    let [first, last] = [code.range.start, code.range.end].map(|own| insertion.line.unwrap_or(own) - 1);
    let above = Beside { line: first, below: false, indented_as: first };
    Ok(Some(match insertion.placement {
        Placement::Cursor if code.cursor.is_some() => return Ok(None),
        Placement::Cursor | Placement::Below => Beside { line: last, below: true, indented_as: first },
        Placement::Doc if code.language == "python" => docstring(&lines, first).unwrap_or(above),
        Placement::Doc | Placement::Above => above,
    }))
}

/// Under the head of the definition that starts at `first`, which may have decorators and take several lines.
fn docstring(lines: &[&str], first: usize) -> Option<Beside> {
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
    has_block.then_some(Beside { line: end, below: true, indented_as: body })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_docstring_goes_under_the_whole_head() {
        for (text, expected) in [
            ("def f():\n\n    pass", Some((0, 2))),
            ("@cached\nasync def f(\n    a: dict[str, int],\n) -> int:  # why: so\n    pass", Some((3, 4))),
            ("def f(): pass\nx = 1", None),
            ("x = 1\ndef f():\n    pass", None),
        ] {
            let found = docstring(&text.lines().collect::<Vec<_>>(), 0);
            assert_eq!(found.map(|beside| (beside.line, beside.indented_as)), expected, "{text}");
        }
    }
}
