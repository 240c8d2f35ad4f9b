//! A model that is asked to rewrite a selection may also repeat the lines around it, or the whole file.

use std::ops::Range;

/// With fewer repeated lines than this, the model may have meant to write them.
const MIN_REPEATED: usize = 3;

/// Returns `answer` without the lines at its start and end that only repeat the lines around the selection.
///
/// `selection` has the indexes of the selected lines of `file`.
pub fn remove(answer: String, file: &str, selection: Range<usize>) -> String {
    let file: Vec<&str> = file.lines().collect();
    let Some(selected) = file.get(selection.clone()) else { return answer };
    let before = &file[..selection.start];
    let after = &file[selection.end..];
    let lines: Vec<&str> = answer.lines().collect();

    // Lines that the selection has in the same place are its own.
    let repeats_before = |head: &[&str]| before.ends_with(head) && !selected.starts_with(head);
    let repeats_after = |tail: &[&str]| after.starts_with(tail) && !selected.ends_with(tail);
    let start = (1..lines.len()).rfind(|count| repeats_before(&lines[..*count])).unwrap_or(0);
    let end = (start + 1..lines.len()).find(|first| repeats_after(&lines[*first..])).unwrap_or(lines.len());

    let repeated = lines[..start].iter().chain(&lines[end..]).filter(|line| line.contains(char::is_alphanumeric));
    let is_blank = |lines: &[&str]| lines.iter().all(|line| line.trim().is_empty());
    let repeats_both_sides = (start > 0 || is_blank(before)) && (end < lines.len() || is_blank(after));
    if repeats_both_sides && repeated.count() >= MIN_REPEATED { lines[start..end].join("\n") } else { answer }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_repeat_of_the_surrounding_lines_is_removed() {
        let file = "class A:\n  def f():\n    x = 1\n    return x\n";
        for (answer, selection, expected) in [
            ("class A:\n  def f():\n    x = 2\n    y = 3\n    return x", 2..3, Some("    x = 2\n    y = 3")),
            ("class B:\n  def f():\n    x = 1\n    return x", 0..1, Some("class B:")),
            ("    x = 2\n    return x", 2..3, None),
            ("class A:\n  def f():\n    x = 2", 2..3, None),
            ("class A:\n  def f():\n    x = 2\n    return x", 0..4, None),
            ("", 2..3, None),
        ] {
            assert_eq!(remove(answer.into(), file, selection), expected.unwrap_or(answer));
        }
    }
}
