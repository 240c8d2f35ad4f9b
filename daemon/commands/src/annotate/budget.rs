//! How many annotations some lines deserve.

use vantage_protocol::AnnotationScope;

pub fn of(lines: &[&str], language: &str, scope: AnnotationScope) -> usize {
    let leaders = comment_leaders(language);
    let is_code = |line: &&str| !line.is_empty() && *line != "*" && !leaders.iter().any(|it| line.starts_with(it));
    let code = lines.iter().map(|line| line.trim()).filter(is_code).count();
    let (percent, least, most) = match scope {
        AnnotationScope::Range => (25, 1, 12),
        AnnotationScope::Buffer => (15, 3, 24),
    };
    (code * percent).div_ceil(100).clamp(least, most)
}

/// By Neovim's names for languages.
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
