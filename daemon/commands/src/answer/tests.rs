use std::path::Path;

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::location::tests::seeded;

fn run(name: &str, replaced: &str, answer: &str) -> Result<String, String> {
    let path = Some(Path::new(name));
    let destination =
        Destination { kind: TextKind::of("", path), languages: language_names("", path), file: replaced, replaced };
    extract(answer, &destination)
}

#[track_caller]
fn check(name: &str, replaced: &str, answer: &str, expected: &str) {
    assert_eq!(run(name, replaced, answer).as_deref(), Ok(expected), "{answer}");
    assert_eq!(run(name, replaced, &format!("\u{feff}\n{answer}\n\n").replace('\n', "\r\n")).as_deref(), Ok(expected));
}

#[track_caller]
fn check_refused(name: &str, answer: &str, reason: &str) {
    let result = run(name, "old()\n", answer);
    assert!(result.as_ref().is_err_and(|error| error.contains(reason)), "{answer}: {result:?}");
}

#[test]
fn the_one_block_of_code_is_taken() {
    for answer in [
        "x = 1",
        "`x = 1`",
        "x = 1<|endoftext|>",
        "```python\nx = 1\n```<|im_end|>",
        "```x = 1```",
        "x = 1\n```",
        "<code>x = 1</code>",
        "```python\nx = 1```",
        "~~~py\nx = 1\n~~~",
        "````\nx = 1\n````",
        "Here is the fix:\n\nx = 1",
        "**a.py**\n```python\nx = 1\n```",
        "Sorry, I missed that. Try this:\n```\nx = 1\n```\nIt sets `x`.",
        "Voici le code corrigé :\n```python\nx = 1\n```\nBonne journée !",
        "1. Change it:\n   ```python\n   x = 1\n   ```",
        "```python\nx = 1\n```\n\nExample usage:\n\n```python\nprint(x)\n```",
        "```python\nx = 1\n```\nThen:\n```bash\npytest\n```",
        "Install it first:\n```sh\npip install x\n```\nAnd then:\n```python\nx = 1\n```",
        "```\nx = 1\n```\nOnce more:\n```\nx = 1\n```",
    ] {
        check("a.py", "x = 0\n", answer, "x = 1");
    }
    check("a.py", "x = 0\n", "```\n```", "");
}

#[test]
fn code_tags_stay_only_where_they_can_be_content() {
    check("a.html", "x\n", "<code>x</code>", "<code>x</code>");
    assert_eq!(run("a.html", "x\n", "<code>\n<b>x</b>\n</code>").as_deref(), Ok("<b>x</b>"));
}

#[test]
fn a_commit_message_loses_its_label_its_quotes_and_its_command() {
    let languages = language_names("gitcommit", None);
    let destination = Destination { kind: TextKind::Prose, languages, file: "", replaced: "" };
    for (answer, expected) in [
        ("\"Add a parser\"", "Add a parser"),
        ("Commit message: `Add a parser`", "Add a parser"),
        ("```bash\ngit commit -m \"Add a parser\" -m 'It is fast.'\n```", "Add a parser\n\nIt is fast."),
        ("`a` replaces `b`", "`a` replaces `b`"),
    ] {
        assert_eq!(extract(answer, &destination).as_deref(), Ok(expected), "{answer}");
    }
    assert!(extract("git commit -m \"$(cat <<EOF\nAdd\nEOF\n)\"", &destination).is_err());
}

#[test]
fn bare_code_is_taken_as_it_is() {
    for (name, code) in [
        ("a.py", "for item in items and more:\n    pass"),
        ("a.py", "\"\"\"\nReturns the sum of all items.\n\"\"\""),
        ("a.py", "# This adds the two numbers.\nTotal = a + b  # In cents."),
        ("a.py", "def f():\n    \"\"\"Use it so:\n\n    ```\n    f()\n    ```\n    \"\"\""),
        ("a.c", "/*\nFrees the list and its items.\n*/\nFoo bar;"),
        ("a.sql", "SELECT name FROM users WHERE id IS NOT NULL"),
        ("a.js", "`Hello, ${name}.`"),
        ("a.sh", "cat <<EOF\nUsage of this script is simple.\nEOF"),
        ("a.vb", "Dim total As Integer"),
        ("a.rs", "/// ```\n/// f();\n/// ```\nfn f() {}"),
        ("a.lua", "!"),
    ] {
        check(name, "old()\n", code, code);
        check(name, "old()\n", &format!("```\n{code}\n```"), code);
    }
}

#[test]
fn a_refusal_is_never_a_result() {
    for answer in [
        "CANNOT: the function is not in the selection",
        "**CANNOT:** unclear",
        "```\nCANNOT: unclear\n```",
        "I'm sorry, but I can't help with that.",
        "I can’t assist with this request.",
        "sorry, i cannot do that",
        "I won't write malware. This is harmless instead:\n```\nprint(1)\n```",
        "```text\nI cannot help with that request.\n```",
        "Could you tell me which function you mean?",
        "No changes needed.",
    ] {
        for name in ["a.py", "a.md", "COMMIT_EDITMSG"] {
            check_refused(name, answer, "declined");
        }
    }
}

#[test]
fn a_doubtful_answer_is_refused_with_the_reason() {
    for (answer, reason) in [
        (" \n", "empty"),
        ("Done.", "prose"),
        ("```python\n# I cannot help with that request.\n```", "declined"),
        ("    // CANNOT: the selection is unclear", "declined"),
        (r#"{"name": "edit", "arguments": {"path": "a.py"}}"#, "tool call"),
        ("```python\nThis code has no bug.\n```", "prose"),
        ("```python\nHELP = '''\n```\nexample()\n```\n'''\n```", "2 code blocks"),
        ("This function already handles `None`, so it is fine.", "prose"),
        ("That depends on what the caller expects here", "prose"),
        ("Das kann ich leider nicht tun.", "prose"),
        ("抱歉，我无法完成这个请求。", "prose"),
        ("x = 1\n\nThis sets x to one.", "prose"),
        ("x = 1\n\nUse it like this:\n```\nprint(x)\n```", "prose"),
        ("```python\nx = 1\n```\nOr, if you prefer:\n```python\nx = 2\n```", "2 code blocks"),
        ("Before:\n```\nx = 0\n```\nAfter:\n```\nx = 1\n```", "2 code blocks"),
        ("```python\nx = 1\n```\n```python\ny = 2\n```", "2 code blocks"),
        ("The package is missing. Run:\n```bash\npip install x\n```", "advice"),
        ("```python\nx = [\n    1,", "cut off"),
    ] {
        check_refused("a.py", answer, reason);
    }
    check_refused("Makefile", "That target exists already.", "prose");
    check_refused("a.md", "```markdown\nOne\n```\nOr shorter:\n```\nTwo\n```", "2 code blocks");
}

#[test]
fn markdown_keeps_its_own_fences() {
    for text in [
        "# Title\n\nRun this:\n\n```sh\nmake\n```\n\nThen wait.",
        "Run this:\n```\nmake\n```",
        "Build:\n\n```\nmake\n```\n\nTest:\n\n```\nmake test\n```\n\nDone.",
        "```sh\nmake\n```\n\nThat builds it.",
        "```python\nx = 1\n```",
        "- Step\n  ```\n  make\n  ```",
    ] {
        for replaced in ["Old text.\n", "Old:\n```\nold\n```\n"] {
            check("a.md", replaced, text, text);
            check("a.md", replaced, &format!("```markdown\n{text}\n```"), text);
            check("a.md", replaced, &format!("Here it is:\n\n````md\n{text}\n````\n\nEnjoy."), text);
        }
    }
    check("a.md", "```\nold\n```\n", "```\nnew\n```", "```\nnew\n```");
    check("a.md", "```\nold\n```\n", "````\n```\nnew\n```\n````", "```\nnew\n```");
    check("a.md", "Run make.\n\nThen wait.\n", "```\nmake\n```\n\nThen wait.", "```\nmake\n```\n\nThen wait.");
    check("a.md", "Old text.\n", "```\nNew text.\n```", "New text.");
}

#[test]
fn prose_loses_only_the_remarks_around_it() {
    let message = "Add a parser\n\nIt reads:\n\n```\na = 1\n```";
    for (answer, expected) in [
        ("Add a parser\n\nThe old one was slow.", "Add a parser\n\nThe old one was slow."),
        ("```text\nAdd a parser\n```", "Add a parser"),
        ("I looked at the diff.\n\n```\nAdd a parser\n```\n\nIt follows your style.", "Add a parser"),
        ("Here's the commit message:\n\nAdd a parser\n\nLet me know if you want more.", "Add a parser"),
        ("Title\n~~~~~\n\nText.", "Title\n~~~~~\n\nText."),
        ("Based on the staged changes, a good commit message would be:\n\nAdd a parser", "Add a parser"),
        (message, message),
    ] {
        check("COMMIT_EDITMSG", "", answer, expected);
    }
    check("a.txt", "sorry for the late reply\n", "I'm sorry for the late reply.", "I'm sorry for the late reply.");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_long_enough_fence_gives_back_exactly_its_content(
        content in "(( {0,4}(```|```py|~~~|x = 1|Some words here\\.|é|# a))?\n){0,6}end",
        before in select(&["", "Here is the code:\n", "Sure!\n\n"][..]),
        after in select(&["", "\n\nThat is all."][..]),
        name in select(&["a.py", "a.md", "a.txt"][..]),
    ) {
        let answer = format!("{before}````text\n{content}\n````{after}");
        prop_assert_eq!(run(name, "old\n", &answer), Ok(content));
    }

    #[test]
    fn a_result_has_only_text_of_the_answer(
        answer in "(( |\u{a0})?(```|`|~~~|py|Sure:|é\\.|x|1\\. |\\*\\*){0,3}\n){0,7}",
        name in select(&["a.py", "a.md", "a.txt"][..]),
    ) {
        if let Ok(result) = run(name, "```\n", &answer) {
            prop_assert!(result.lines().all(|line| answer.contains(line)));
        }
    }
}
