use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::hunks;
use super::parse::{Action, Hunk, Kind, Section, parse};

/// Applies the hunks in `body` to `file`.
fn apply(file: &[u8], body: &str) -> Result<Vec<u8>, String> {
    let mut sections = parse(&format!("*** Begin Patch\n*** Update File: a.py\n{body}\n*** End Patch"))?;
    let Action::Update { hunks, .. } = sections.remove(0).action else { panic!("the section is an update") };
    hunks::apply(Path::new("a.py"), file, &hunks).map(|applied| applied.bytes)
}

#[track_caller]
fn check(file: &str, body: &str, expected: &str) {
    let result = apply(file.as_bytes(), body).map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(result.as_deref(), Ok(expected), "{body}");
}

#[track_caller]
fn check_refused(file: &str, body: &str, cause: &str) {
    let error = apply(file.as_bytes(), body).unwrap_err();
    assert!(error.contains(cause), "{body}: {error}");
}

const TWINS: &str = "class A:\n    def f(self):\n        return 1\n\nclass B:\n    def f(self):\n        return 1\n";

#[test]
fn wrappers_around_a_patch_do_not_change_it() {
    let patch = "*** Begin Patch\n*** Add File: a b.txt\n+one\n+\n+two\n*** End Patch";
    let expected = Ok(vec![Section { path: "a b.txt".into(), action: Action::Add("one\n\ntwo\n".into()) }]);
    for variant in [
        format!("\u{feff}\n{patch}\n\n"),
        format!("<<'EOF'\n{patch}\nEOF\n"),
        format!("apply_patch <<\"PATCH\"\n{patch}\nPATCH"),
        format!("```diff\n{patch}\n```"),
        format!("    {}", patch.replace('\n', "\n    ")),
        patch.replace('\n', "\r\n"),
        patch.replace("Patch", "Patch ***"),
        patch.replace("*** Begin Patch\n", ""),
        patch.replace("+\n", "\n").replace("two\n", "two\n\n*** End of File\n"),
    ] {
        assert_eq!(parse(&variant), expected, "{variant}");
    }
}

#[test]
fn a_malformed_patch_is_refused_with_its_line() {
    for (patch, cause) in [
        ("", "names no file"),
        ("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b", "line 1 of the patch, `--- a/x`: expected `*** Begin Patch`"),
        ("*** Begin Patch\n*** Add File: a\n+cut off", "last line must be `*** End Patch`"),
        ("*** Begin Patch\n*** Add File: a\n+one\ntwo\n*** End Patch", "line 4 of the patch, `two`"),
        ("*** Begin Patch\n*** Add File:\n+one\n*** End Patch", "the path is missing"),
        ("*** Begin Patch\n*** Copy File: a\n*** End Patch", "`*** Update File: PATH`"),
        ("*** Begin Patch\n*** Update File: a\n@@\n same\n*** End Patch", "changes nothing"),
        ("*** Begin Patch\n*** Delete File: a\n*** Move to: b\n*** End Patch", "after `*** Update File:`"),
        ("*** Begin Patch\n*** Delete File: a\n*** End Patch\n+more", "nothing may follow"),
    ] {
        let error = parse(patch).unwrap_err();
        assert!(error.contains(cause), "{patch}: {error}");
    }
}

#[test]
fn anchors_and_order_choose_between_equal_lines() {
    let first_changed = TWINS.replacen("return 1", "return 2", 1);
    let second_changed = TWINS.strip_suffix("1\n").unwrap().to_owned() + "2\n";
    let change = "-        return 1\n+        return 2";
    check(TWINS, &format!("@@ class A:\n{change}"), &first_changed);
    check(TWINS, &format!("@@ class B\n@@ def f\n{change}"), &second_changed);
    check(TWINS, &format!("@@ -6,2 +6,2 @@ class B:\n{change}"), &second_changed);
    check(TWINS, &format!("@@ def f(self):\n     def f(self):\n{change}"), &first_changed);
    check(TWINS, &format!("@@\n class B:\n@@\n{change}"), &second_changed);
    check(TWINS, &format!("{change}\n*** End of File"), &second_changed);
    check(TWINS, &format!("@@\n{change}\n@@\n{change}"), &TWINS.replace('1', "2"));
    check("a\nb\nc\n", "@@\n-c\n+3\n@@\n-a\n+1", "1\nb\n3\n");
    check("a\nb\nc\n", "@@ a\n-b\n+2\n@@ a\n-c\n+3", "a\n2\n3\n");
    check("a\nb\nc\n", "@@\n-a\n+1\n b\n@@\n b\n-c\n+3", "1\nb\n3\n");

    check_refused(TWINS, change, "matches at line 3 and again at line 7");
    check_refused(TWINS, &format!("@@ class C:\n{change}"), "no line `class C:`");
    check_refused("a\nb\nc\n", "@@ c\n-a\n+1", "not below the line");
    check_refused("a\nb\nc\n", "@@\n-a\n-b\n+1\n@@\n-b\n+2", "two hunks change line 2");
    check_refused(TWINS, "@@\n-class A:\n+class Z:\n@@\n-class B(object):\n+x", "hunk 2 of 2");
}

#[test]
fn a_hunk_with_only_added_lines_goes_after_its_anchor_or_at_the_end() {
    check("a\nb\n", "@@ a\n+new", "a\nnew\nb\n");
    check("a\nb\n", "@@\n+new", "a\nb\nnew\n");
    check("a\r\nb", "+new\n*** End of File", "a\r\nb\r\nnew");
    check("", "+new", "new\n");
}

#[test]
fn a_loose_match_keeps_the_files_own_text_and_indentation() {
    check("if a:  \n    b\n", " if a:\n-    b\n+    c", "if a:  \n    c\n");
    check("if a:\n    b\n", "if a:\n    b\n+    c", "if a:\n    b\n    c\n");
    check("if a:\n\tb\n", " if a:\n-    b\n+    if c:\n+        d", "if a:\n\tif c:\n\t\td\n");
    check("say(“hi”)\nb\n", " say(\"hi\")\n-b\n+c", "say(“hi”)\nc\n");
    check("a\n\nb\n", " a\n\n-b\n+c\n \n", "a\n\nc\n");
    check("*** x\nb\n", " *** x\n-b\n+*** End Patch", "*** x\n*** End Patch\n");
    check("a\nb", "-b\n\\ No newline at end of file\n+c\n\\ No newline at end of file", "a\nc");
}

#[test]
fn copied_line_numbers_are_stripped_and_placeholders_are_refused() {
    check("a = 1\nb = 2\n", " 1\ta = 1\n-2\tb = 2\n+2\tb = 3", "a = 1\nb = 3\n");
    check_refused("a = 1\nb = 2\nc = 3\n", "-a = 1\n-b = 2\n-c = 3\n+# ... rest unchanged ...", "placeholder");
}

#[test]
fn bytes_outside_the_changed_lines_stay() {
    let file = b"\xef\xbb\xbfcaf\xe9\r\nb\nc\r\nd\r\nend";
    assert_eq!(apply(file, "-b\n+2\n c\n-d\n+4\n+5").unwrap(), b"\xef\xbb\xbfcaf\xe9\r\n2\nc\r\n4\r\n5\r\nend");
}

fn render(sections: &[Section]) -> String {
    let mut patch = "*** Begin Patch\n".to_owned();
    for Section { path, action } in sections {
        match action {
            Action::Add(text) => {
                patch += &format!("*** Add File: {path}\n");
                patch.extend(text.lines().map(|line| format!("+{line}\n")));
            }
            Action::Delete => patch += &format!("*** Delete File: {path}\n"),
            Action::Update { move_to, hunks } => {
                patch += &format!("*** Update File: {path}\n");
                patch.extend(move_to.iter().map(|path| format!("*** Move to: {path}\n")));
                patch.extend(hunks.iter().map(render_hunk));
            }
        }
    }
    patch + "*** End Patch\n"
}

fn render_hunk(hunk: &Hunk) -> String {
    let mut text = "@@\n".to_owned();
    text.extend(hunk.anchors.iter().map(|anchor| format!("@@ {anchor}\n")));
    for (kind, line) in &hunk.lines {
        let mark = [' ', '-', '+'][*kind as usize];
        text += &format!("{mark}{line}\n");
    }
    text + if hunk.is_at_end { "*** End of File\n" } else { "" }
}

/// Lines of a file that look like the format's own.
const TRICKY_LINE: &str = r"(\*\*\* End Patch|\*\*\* Add File: x|@@|@@ a|EOF|```|\+a|-a| |é|\t|)";

fn any_section() -> impl Strategy<Value = Section> {
    let line = (prop::sample::select(vec![Kind::Context, Kind::Removed, Kind::Added]), TRICKY_LINE);
    let hunk = (prop::collection::vec("[a-z]{1,4}", 0..3), prop::collection::vec(line, 1..6), any::<bool>())
        .prop_map(|(anchors, lines, is_at_end)| Hunk { anchors, lines, is_at_end })
        .prop_filter("a hunk changes something", Hunk::has_changes);
    let update = (prop::option::of("[a-z]{1,4}"), prop::collection::vec(hunk, 1..4));
    let action = prop_oneof![
        Just(Action::Delete),
        prop::collection::vec(TRICKY_LINE, 0..5)
            .prop_map(|lines| Action::Add(lines.iter().map(|line| format!("{line}\n")).collect())),
        update.prop_map(|(move_to, hunks)| Action::Update { move_to, hunks }),
    ];
    ("[a-z]([a-z :/]{0,6}[a-z])?", action).prop_map(|(path, action)| Section { path, action })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_rendered_patch_parses_to_itself(sections in prop::collection::vec(any_section(), 1..4)) {
        prop_assert_eq!(parse(&render(&sections)), Ok(sections));
    }

    /// Each step keeps, removes or adds a line, and may start a new hunk.
    #[test]
    fn hunks_turn_the_old_file_into_the_new_one(
        steps in prop::collection::vec((0..3usize, "( |\t|    )?", any::<bool>()), 1..12),
        ending in "\r?\n",
        bom in "\u{feff}?",
        has_final_newline: bool,
    ) {
        let mut old = vec!["first".to_owned()];
        let mut new = old.clone();
        let mut body = " first".to_owned();
        for (index, (kind, indent, starts_hunk)) in steps.iter().enumerate() {
            let line = format!("{indent}line{index}");
            old.extend((*kind != 2).then(|| line.clone()));
            new.extend((*kind != 1).then(|| line.clone()));
            body += &format!("\n{}{}{line}", if *starts_hunk && *kind != 2 { "@@\n" } else { "" }, [' ', '-', '+'][*kind]);
        }
        prop_assume!(old != new && (has_final_newline || old.len() > 1));
        let file = |lines: &[String]| format!("{bom}{}{}", lines.join(&ending), if has_final_newline { &ending } else { "" });
        prop_assert_eq!(apply(file(&old).as_bytes(), &body), Ok(file(&new).into_bytes()));
    }

    #[test]
    fn no_hunk_panics(file in "(\u{feff}|a|b| |é|\r|\n){0,10}", body in "(( |-|\\+|@@ ?|)(a|b| |é|){0,2}\n|\\*\\*\\* End of File\n){0,7}") {
        if let Err(cause) = apply(file.as_bytes(), &body) {
            prop_assert!(!cause.is_empty());
        }
    }
}
