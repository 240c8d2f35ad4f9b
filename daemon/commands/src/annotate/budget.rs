//! The default limit on the number of annotations, which grows with the number of lines of code.

use vantage_protocol::AnnotationScope;

pub fn for_lines(lines: &[&str], language: &str, scope: AnnotationScope) -> usize {
    let leaders = comment_leaders(language);
    let is_code =
        |line: &&str| !line.is_empty() && *line != "*" && !leaders.iter().any(|leader| line.starts_with(leader));
    let code = lines.iter().map(|line| line.trim()).filter(is_code).count();
    let (percent, least, most) = match scope {
        AnnotationScope::Range => (25, 1, 12),
        AnnotationScope::Buffer => (15, 3, 24),
    };
    (code * percent).div_ceil(100).clamp(least, most)
}

/// The texts that start a comment line. `language` is Neovim's name for the file type.
fn comment_leaders(language: &str) -> &'static [&'static str] {
    match language {
        "c" | "cpp" | "cs" | "css" | "javascript" | "objc" | "rust" | "swift" | "typescript" => {
            &["//", "/*", "* ", "*/"]
        }
        "lua" | "haskell" | "sql" => &["--"],
        "clojure" | "fennel" | "lisp" | "scheme" => &[";"],
        "erlang" | "matlab" | "tex" => &["%"],
        "html" | "markdown" | "xml" => &["<!--"],
        "vim" => &["\""],
        _ => &["//", "/*", "* ", "*/", "#", "-- "],
    }
}
