//! Finds comments such as `# ... rest unchanged ...`, which a model writes instead of repeating lines.
//!
//! Wording alone cannot tell such a comment from an honest one. So a comment counts only if the old text did not have
//! it and old lines are missing from the new text. The vaguer its wording, the more lines must be missing.

use std::collections::HashSet;

use super::diff::chunks;
use super::indentation::indentation;

/// A comment in the new text that stands for lines of the old text.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "line {line} of the new text, `{text}`, is a placeholder, and {dropped} existing line(s) would be lost. \
     Write those lines out in full, or edit only the lines that change"
)]
pub struct Placeholder {
    /// Counted from 1.
    pub line: usize,
    pub text: String,
    pub dropped: usize,
}

/// Fails if `new` drops lines of `old` and has a placeholder comment for them.
///
/// `old` is the text that `new` replaces: a passage, a whole file, or nothing for a new file.
pub fn check_placeholders(old: &str, new: &str) -> Result<(), Placeholder> {
    let all_lines: Vec<&str> = new.trim_start_matches('\u{feff}').lines().collect();
    let line_indexes: Vec<usize> = (0..all_lines.len()).filter(|index| has_content(all_lines[*index])).collect();
    let wordings: Vec<Option<Wording>> = line_indexes.iter().map(|index| classify(&all_lines, *index)).collect();
    if wordings.iter().all(Option::is_none) {
        return Ok(());
    }
    let new_lines: Vec<&str> = line_indexes.iter().map(|index| all_lines[*index].trim()).collect();
    let old_lines: Vec<&str> =
        old.trim_start_matches('\u{feff}').lines().filter(|line| has_content(line)).map(str::trim).collect();
    let in_old: HashSet<&str> = old_lines.iter().copied().collect();
    let in_new: HashSet<&str> = new_lines.iter().copied().collect();
    // A line that moved is not lost. Neither is a comment that the model reworded.
    let count_lost = |lines: &[&str]| lines.iter().filter(|line| !in_new.contains(*line) && !is_comment(line)).count();
    let shrinkage = old_lines.len().saturating_sub(new_lines.len()).min(count_lost(&old_lines));

    for chunk in chunks(&old_lines, &new_lines) {
        let lost = count_lost(&old_lines[chunk.old.clone()]);
        let net_loss = chunk.old.len().saturating_sub(chunk.new.len());
        for position in chunk.new.clone() {
            let index = line_indexes[position];
            let is_novel = !in_old.contains(new_lines[position]);
            let describes_new_code = position + 1 < chunk.new.end && line_indexes[position + 1] == index + 1;
            let dropped = match wordings[position] {
                Some(Wording::Explicit) if is_novel && lost > 0 => lost,
                // The model may also have reordered the text, so that the lines are missing somewhere else.
                Some(Wording::Explicit) if is_novel && shrinkage >= MANY_LINES => shrinkage,
                Some(Wording::AfterCode) if is_novel && net_loss > 0 && lost > 1 => lost,
                Some(Wording::Explicit | Wording::Vague) if lost >= MANY_LINES && !describes_new_code => lost,
                _ => continue,
            };
            let text = new_lines[position].chars().take(QUOTED_CHARS).collect();
            return Err(Placeholder { line: index + 1, text, dropped });
        }
    }
    Ok(())
}

const MANY_LINES: usize = 3;
const QUOTED_CHARS: usize = 120;
/// A longer comment explains something.
const MAX_WORDS: usize = 16;

const COMMENT_OPENERS: [&str; 24] = [
    "//", "#", "--", "/*", "<!--", ";", "%", "(*", "{-", "{#", "{/*", "{{!", "{{/*", "<#", "<%#", "@*", "::", "! ",
    "' ", "\" ", "\"\"\"", "'''", "REM ", "rem ",
];
const TRAILING_COMMENT_OPENERS: [&str; 6] = [" //", " #", " --", "/*", "<!--", " ;"];

/// Words that refer to text that is somewhere else.
const REFERENCES: &str = "rest remainder remaining existing previous prior original other others earlier more same \
                          etc keep old";
/// Words for parts of a file.
const PARTS: &str = "code file files line lines content contents implementation implementations function functions \
                     method methods class classes body logic import imports test tests case cases field fields property \
                     properties props section sections config configuration settings definitions declarations module \
                     component components script styles rules routes handlers helpers entries items members document \
                     text markup html jsx css template everything stuff dependencies options steps block program";
const FILLERS: &str = "the of a all your my this these is are was were it they remain remains stay stays go goes as and \
                       else here below above before after from in to for with left kept exactly continue continues \
                       follow follows no change changes needed brevity not shown so on insert version";
/// Phrases that say that text was left out.
const OMISSIONS: [&str; 26] = [
    "unchanged",
    "unmodified",
    "untouched",
    "omitted",
    "elided",
    "snip",
    "snipped",
    "truncated",
    "for brevity",
    "not shown",
    "no change",
    "no changes",
    "as before",
    "as is",
    "as it is",
    "as it was",
    "as they are",
    "as they were",
    "are the same",
    "same as above",
    "same as original",
    "remain the same",
    "remains the same",
    "stay the same",
    "stays the same",
    "is the same",
];
/// "Stays unchanged", "omitted" and "the remaining code" in Chinese and Japanese, which have no spaces between words.
const UNSPACED_OMISSIONS: [&str; 5] = ["保持不变", "省略", "其余代码", "其他代码", "変更なし"];
/// Words of a comment that explains what the program does.
const EXPLANATIONS: &str = "if when unless because since must should that whether only return returns ensure ensures \
                            check checks assert verify until while but todo fixme";

/// How clearly a line says that it stands for other lines.
#[derive(Clone, Copy, PartialEq)]
enum Wording {
    /// `// existing code here`
    Explicit,
    /// `fn parse() { /* unchanged */ }`
    AfterCode,
    /// `// ...`, or `# other methods`
    Vague,
}

fn classify(lines: &[&str], index: usize) -> Option<Wording> {
    let line = lines[index].trim();
    if matches!(line.trim_end_matches([',', ';']), "..." | "…" | "[...]" | "(...)") {
        return (!is_python_ellipsis(lines, index)).then_some(Wording::Vague);
    }
    if is_comment(line) || is_editorial_note(line) {
        return classify_comment(line);
    }
    let start = TRAILING_COMMENT_OPENERS.iter().filter_map(|opener| line.find(opener)).min()?;
    let (code, comment) = line.split_at(start);
    let is_in_string = code.matches('"').count() % 2 == 1 || code.matches('\'').count() % 2 == 1;
    let has_no_words = !comment.contains(char::is_alphanumeric);
    let wording = classify_comment(comment).filter(|_| !is_in_string)?;
    (wording == Wording::Explicit || has_no_words).then_some(Wording::AfterCode)
}

fn classify_comment(comment: &str) -> Option<Wording> {
    let text = comment.to_lowercase().replace('…', "...");
    let text = text.strip_prefix("rem ").unwrap_or(&text);
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
    let words: Vec<&str> = text.split(is_separator).filter(|word| !word.is_empty()).take(MAX_WORDS + 1).collect();
    if words.len() > MAX_WORDS {
        return None;
    }
    let bare = text.trim_matches(|c: char| is_separator(c) && c != '.');
    let opens_with_ellipsis = bare.starts_with("...");
    let has_ellipsis = opens_with_ellipsis || bare.ends_with("...");
    let sentence = format!(" {} ", words.join(" "));
    let has_phrase = |phrase: &str| sentence.contains(&format!(" {phrase} "));
    let has_any = |list: &str| words.iter().any(|word| is_listed(word, list));

    let says_omitted = OMISSIONS.iter().any(|phrase| has_phrase(phrase));
    let refers_elsewhere = has_any(REFERENCES);
    let names_a_part = has_any(PARTS);
    let is_known = |word: &str| {
        [REFERENCES, PARTS, FILLERS].iter().any(|list| is_listed(word, list))
            || OMISSIONS.contains(&word)
            || word.parse::<usize>().is_ok()
    };
    let unknown_words = words.iter().filter(|word| !is_known(word)).count();
    let says_where = ["here", "below", "above", "follows", "continues", "remains", "keep", "rest of"].map(has_phrase);

    let is_explicit = match unknown_words {
        _ if has_any(EXPLANATIONS) => false,
        _ if opens_with_ellipsis && (says_omitted || (refers_elsewhere && names_a_part)) => true,
        0 => says_omitted || (refers_elsewhere && (has_ellipsis || (names_a_part && says_where.contains(&true)))),
        1..=3 if says_omitted => has_ellipsis || has_phrase("for brevity") || (refers_elsewhere && names_a_part),
        1..=2 => refers_elsewhere && names_a_part && (has_ellipsis || has_phrase("here")),
        _ => false,
    };
    let is_vague = opens_with_ellipsis
        || UNSPACED_OMISSIONS.iter().any(|phrase| text.contains(phrase))
        || (!has_any(EXPLANATIONS)
            && match unknown_words {
                0 => says_omitted || (refers_elsewhere && names_a_part) || (names_a_part && has_phrase("here")),
                1 => says_omitted || has_phrase("rest of") || (refers_elsewhere && has_ellipsis),
                _ => says_omitted,
            });
    if is_explicit { Some(Wording::Explicit) } else { is_vague.then_some(Wording::Vague) }
}

fn is_listed(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

fn is_comment(line: &str) -> bool {
    COMMENT_OPENERS.iter().any(|opener| line.starts_with(opener))
}

/// Whether the line is a note without comment syntax, such as `[rest of the text]` or `... more entries ...`.
fn is_editorial_note(line: &str) -> bool {
    let is_bracketed = line.trim_start_matches(['*', '_']).starts_with(['[', '(', '<']);
    let inner = line.trim_matches(['[', ']', '(', ')', '<', '>', '*', '_', '"', ',', '-', ' ']);
    // JavaScript's `...rest` has no space after the dots, and no dots at its end.
    let has_ellipsis = inner.starts_with("... ") || inner.starts_with('…') || inner.ends_with("...");
    let is_prose = inner.contains(' ') && !inner.contains(['=', ',', '{', ';', '"']) && !inner.contains("('");
    // Two words in brackets are more often code, such as Lisp's `(rest items)`.
    let is_note = inner.split_whitespace().count() > 2 || OMISSIONS.iter().any(|phrase| inner.ends_with(phrase));
    is_prose && (has_ellipsis || (is_bracketed && is_note))
}

/// Whether the `...` on this line is the whole body of a Python block, or continues a doctest.
fn is_python_ellipsis(lines: &[&str], index: usize) -> bool {
    let Some(previous) = lines[..index].iter().map(|line| line.trim()).rfind(|line| !line.is_empty()) else {
        return lines.len() == 1;
    };
    let next = lines[index + 1..].iter().find(|line| !line.trim().is_empty());
    let ends_block = next.is_none_or(|next| indentation(next).len() < indentation(lines[index]).len());
    let opens_block = [":", "\"\"\"", "'''"].iter().any(|end| previous.ends_with(end)) || previous.contains('#');
    (opens_block && ends_block) || previous.starts_with(">>>") || previous.starts_with("... ")
}

/// Blank lines and lone brackets match anywhere in a diff, so the comparison leaves them out.
fn has_content(line: &str) -> bool {
    line.contains(char::is_alphanumeric) || line.contains("...") || line.contains('…')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn steps(count: usize) -> String {
        (0..count).map(|step| format!("    step_{step}()\n")).collect()
    }

    /// Checks a rewrite that has `replacement` where the old text had `dropped` lines.
    fn is_refused(replacement: &str, dropped: usize) -> bool {
        let old = format!("start()\n{}finish()\n", steps(dropped));
        check_placeholders(&old, &format!("start()\n{replacement}\nfinish()\n")).is_err()
    }

    #[test]
    fn an_explicit_placeholder_is_refused_even_for_one_line() {
        for comment in [
            "# ... rest unchanged ...",
            "// existing code here",
            "// ... existing code ...",
            "    // … rest of the file …",
            "/* Rest of the function remains the same */",
            "-- (remaining functions unchanged)",
            "<!-- other sections omitted for brevity -->",
            "{/* ... existing JSX ... */}",
            "; same as before",
            "% previous content goes here",
            "(* unchanged *)",
            "{- rest of the module -}",
            "REM rest of script unchanged",
            "' Keep existing implementation",
            "\" ... other settings ...",
            "\"\"\"... rest of the class ...\"\"\"",
            "# ... (80 lines omitted)",
            "// other methods...",
            "// No changes below",
            "// existing validation logic here",
            "# ... parse_args and main are unchanged",
            "[Rest of the document unchanged]",
            "*(remaining sections unchanged)*",
            "... rest of file ...",
            "# REST OF THE CODE UNCHANGED\r",
        ] {
            assert!(is_refused(comment, 1), "{comment}");
            assert!(is_refused(&format!("added()\n{comment}\nadded_too()"), 80), "{comment}");
            assert!(!is_refused(comment, 0), "{comment}");
            assert_eq!(check_placeholders("", comment), Ok(()), "{comment}");
        }
    }

    #[test]
    fn a_vague_placeholder_is_refused_for_several_lines() {
        for comment in [
            "// ...",
            "# …",
            "# (f1 through f19 stay as they are)",
            "/* ... */",
            "...",
            "// ... database helpers ...",
            "# other methods",
            "// parse_args unchanged",
            "// ... resto del código ...",
            "# 其余代码保持不变",
            "fn parse() { /* unchanged */ }",
            "fn parse() { /* ... */ }",
            "    pass  # existing implementation here",
        ] {
            assert!(is_refused(comment, 5), "{comment}");
            assert!(!is_refused(comment, 1), "{comment}");
        }
    }

    #[test]
    fn honest_text_may_replace_many_lines() {
        for text in [
            "# Keep the existing value if the input is unchanged",
            "// The rest of the line is a comment, so skip to its end.",
            "# Leave the caller's list unchanged\nreturn sorted(items)",
            "// Loading...",
            "// ...and then close the socket\nsocket.close()",
            "// Other methods\nfn other() {}",
            "# TODO: implement the rest",
            "def stub():\n    ...",
            "def stub():\n    \"\"\"Does nothing.\"\"\"\n    ...",
            "def stub(): ...",
            ">>> for x in y:\n...     print(x)\n...",
            "  ...rest,",
            "[...existing, item]",
            "(rest items)",
            "\"unchanged\",",
            "print(\"a # ... rest unchanged ...\")",
            "fn log(format: &str, ...);",
        ] {
            assert!(!is_refused(text, 20), "{text}");
        }
    }

    #[test]
    fn a_comment_that_the_file_had_is_not_a_placeholder() {
        let old = format!("# ... existing code ...\n{}finish()\n", steps(20));
        assert_eq!(check_placeholders(&old, "  # ... existing code ...\r\nfinish()\r\n"), Ok(()));
        assert_eq!(check_placeholders("// old code here\nrun()\n", "// existing code here\nrun()\n"), Ok(()));
    }

    #[test]
    fn a_placeholder_is_found_after_the_text_was_reordered() {
        let error = check_placeholders(&format!("{}main()\n", steps(80)), "main()\n\n# ... rest unchanged ...\n");
        assert_eq!(error.unwrap_err().line, 3);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_stretch_that_a_placeholder_replaces_is_counted(before in 0..20usize, dropped in 1..20usize, after in 0..20usize) {
            let old = steps(before + dropped + after);
            let mut lines: Vec<&str> = old.lines().collect();
            lines.splice(before..before + dropped, ["// ... existing code ..."]);
            let found = check_placeholders(&old, &lines.join("\n")).unwrap_err();
            prop_assert_eq!((found.line, found.dropped), (before + 1, dropped));
        }

        #[test]
        fn text_that_drops_nothing_is_never_refused(
            old in "((// |# |é)?(\\.\\.\\.|rest|unchanged|code| |…){0,4}\n){0,6}",
            added in "((// |# |é)?(\\.\\.\\.|rest|unchanged|code| |…){0,4}\n){0,6}",
        ) {
            prop_assert_eq!(check_placeholders(&old, &format!("{added}{old}{added}")), Ok(()));
        }
    }
}
