//! Gives a model's new lines the indentation of the file.

/// The width of a tab, and of one level of indentation, when nothing shows another width.
const DEFAULT_WIDTH: usize = 4;

const CLOSERS: [&str; 12] = ["}", ")", "]", "</", "end", "else", "elif", "elseif", "except", "finally", "fi", "done"];
const DEFINITION_STARTS: [&str; 12] =
    ["def", "class", "async", "fn", "pub", "func", "function", "local function", "export", "@", "#[", "if __name__"];
const BLOCK_STARTS: [&str; 9] = ["if", "for", "while", "else", "def", "class", "function", "local function", "unless"];
const BLOCK_ENDINGS: [&str; 10] = [":", "{", "(", "[", "\\", "=", "=>", "->", " then", " do"];

/// Indents `new` like `old`, the lines that it replaces, if the model left out the indentation that they share.
pub fn indent_like(new: &str, old: &str) -> String {
    let missing = least_indentation(old.lines());
    if missing.is_empty() || !least_indentation(new.lines()).is_empty() {
        return new.into();
    }
    let (first, rest) = new.split_once('\n').unwrap_or((new, ""));
    let rest_is_deep_enough = width(least_indentation(rest.lines())) >= width(missing);
    if indentation(first).is_empty() && rest_is_deep_enough && !starts_at_margin(new, missing) {
        return format!("{missing}{new}");
    }
    let map = IndentMap::new(vec![("", missing)], new);
    let mut previous = "";
    let lines = new.split('\n').map(|line| {
        let indented = if line.trim().is_empty() { String::new() } else { map.reindent(line, previous) };
        previous = line;
        indented
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// The spaces and tabs at the start of a line.
pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Whether all lines of `new` are written as if its first line stood at the left margin.
///
/// The first line has no indentation, and goes where the file has `file_indent`. The other possibility is that the model
/// left out only that first indentation, and gave the later lines their true depth.
pub(super) fn starts_at_margin(new: &str, file_indent: &str) -> bool {
    let mut lines = new.lines().skip_while(|line| line.trim().is_empty());
    let Some(first) = lines.next() else { return false };
    let rest: Vec<&str> = lines.collect();
    let Some(second) = rest.iter().position(|line| !line.trim().is_empty()) else { return false };
    if opens_string(first) {
        return false;
    }
    // A definition after a blank line belongs to an outer level.
    let is_new_definition = |index: usize| {
        index > 0 && rest[index - 1].trim().is_empty() && starts_with_any(rest[index], &DEFINITION_STARTS)
    };
    let depth = width(indentation(rest[second]));
    if starts_with_any(rest[second].trim_start(), &CLOSERS) {
        return depth == 0 && opens_block(first);
    }
    if !opens_block(first) {
        let is_continuation = rest[second].trim_start().starts_with(['.', '&', '|', '?', '+', '*']);
        return (depth == 0 && !is_new_definition(second)) || (is_continuation && depth <= width(file_indent));
    }
    let block_end = rest.iter().position(|line| !line.trim().is_empty() && width(indentation(line)) < depth);
    depth <= width(file_indent)
        || block_end.is_some_and(|index| indentation(rest[index]).is_empty() && !is_new_definition(index))
}

/// Translates the model's indentation into the file's, from lines that both have.
pub(super) struct IndentMap<'a> {
    /// The indentation of each quoted line as the model wrote it, and as the file has it.
    pairs: Vec<(&'a str, &'a str)>,
    /// How many columns the model's new text uses for one level, if it has nested lines.
    step: Option<usize>,
}

impl<'a> IndentMap<'a> {
    pub fn new(pairs: Vec<(&'a str, &'a str)>, new: &str) -> Self {
        let lines: Vec<&str> = new.lines().filter(|line| !line.trim().is_empty()).collect();
        let nested = lines.windows(2).filter(|pair| !is_aligned(pair[1], pair[0]));
        let steps = nested.map(|pair| width(indentation(pair[1])).saturating_sub(width(indentation(pair[0]))));
        Self { pairs, step: steps.filter(|step| (2..=8).contains(step)).min() }
    }

    /// Returns `line` with the file's indentation. `previous` is the line before it in the model's text.
    pub fn reindent(&self, line: &str, previous: &str) -> String {
        let written = indentation(line);
        let nearest = self.pairs.iter().min_by_key(|(quoted, _)| width(quoted).abs_diff(width(written)));
        let Some(&(quoted, real)) = nearest else { return line.into() };
        let file_has_tabs = self.pairs.iter().any(|(_, real)| real.starts_with('\t'));
        let kind = if file_has_tabs { '\t' } else { ' ' };
        // The quote had the wrong kind of indentation, and this line has the right kind.
        let is_corrected =
            written.starts_with(kind) && self.pairs.iter().any(|(quoted, _)| quoted.starts_with(|c| c != kind));
        let indent = match () {
            () if written == quoted => real.into(),
            () if is_corrected => written.into(),
            () if file_has_tabs => self.in_tabs(written, quoted, real, is_aligned(line, previous)),
            () => self.in_spaces(written, quoted, real),
        };
        indent + &line[written.len()..]
    }

    fn in_tabs(&self, written: &str, quoted: &str, real: &str, is_aligned: bool) -> String {
        let level = self.columns_per_tab() as isize;
        let tabs = real.matches('\t').count() as isize;
        let real_columns = tabs * level + real.matches(' ').count() as isize;
        let columns = (real_columns + width(written) as isize - width(quoted) as isize).max(0);
        match is_aligned {
            true => "\t".repeat((columns / level) as usize) + &" ".repeat((columns % level) as usize),
            false => "\t".repeat(((columns + level / 2) / level) as usize),
        }
    }

    /// How many columns of the model's indentation stand for one of the file's tabs.
    fn columns_per_tab(&self) -> usize {
        let levels = self.pairs.iter().filter(|(_, real)| !real.contains(' '));
        let levels: Vec<(usize, usize)> = levels.map(|(quoted, real)| (width(quoted), real.len())).collect();
        let ratio = |columns: usize, tabs: usize| {
            (tabs > 0 && columns.is_multiple_of(tabs))
                .then(|| columns / tabs)
                .filter(|ratio| [2, 3, 4, 8].contains(ratio))
        };
        let from_quote =
            levels.windows(2).find_map(|pair| ratio(pair[0].0.abs_diff(pair[1].0), pair[0].1.abs_diff(pair[1].1)));
        let from_one_line = levels.iter().find_map(|(columns, tabs)| ratio(*columns, *tabs));
        from_quote.or(self.step).or(from_one_line).unwrap_or(DEFAULT_WIDTH)
    }

    fn in_spaces(&self, written: &str, quoted: &str, real: &str) -> String {
        if written.starts_with('\t') && self.pairs.iter().all(|(_, real)| real.is_empty()) {
            // Nothing shows that the file indents with spaces.
            return written.strip_prefix(quoted).unwrap_or_default().into();
        }
        let (model_step, file_step) = self.steps(written);
        let difference = (width(written) as isize - width(quoted) as isize) * file_step;
        " ".repeat((real.len() as isize + difference.div_euclid(model_step)).max(0) as usize)
    }

    /// How many of the model's columns make how many of the file's spaces.
    fn steps(&self, written: &str) -> (isize, isize) {
        let widths: Vec<_> =
            self.pairs.iter().map(|(quoted, real)| (width(quoted) as isize, real.len() as isize)).collect();
        let mut steps = widths.windows(2).map(|pair| (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1));
        match steps.rfind(|(model, file)| model * file > 0) {
            Some((model, file)) => (model.abs(), file.abs()),
            None if written.contains('\t') => {
                widths.into_iter().find(|(model, file)| model * file > 0).unwrap_or((1, 1))
            }
            // With only one level to go by, the difference is a plain shift.
            None => (1, 1),
        }
    }
}

fn width(indent: &str) -> usize {
    indent.chars().map(|c| if c == '\t' { DEFAULT_WIDTH } else { 1 }).sum()
}

fn least_indentation<'a>(lines: impl Iterator<Item = &'a str>) -> &'a str {
    lines.filter(|line| !line.trim().is_empty()).map(indentation).min_by_key(|indent| width(indent)).unwrap_or_default()
}

/// Whether the line is aligned with the previous one, as in a block comment or a list of arguments, rather than nested.
fn is_aligned(line: &str, previous: &str) -> bool {
    let has_open_bracket = previous.matches('(').count() > previous.matches(')').count();
    let text = line.trim();
    (text == "*" || text.starts_with("* ") || text.starts_with("*/"))
        || (has_open_bracket && previous.trim_end().ends_with(','))
}

fn opens_block(line: &str) -> bool {
    let code = [" #", " //", " -- "].iter().fold(line, |code, opener| code.split(opener).next().unwrap_or(code)).trim();
    let is_open_tag = code.starts_with('<') && code.ends_with('>') && !code.ends_with("/>") && !code.contains("</");
    let has_open_bracket = code.matches(['(', '[', '{']).count() > code.matches([')', ']', '}']).count();
    let is_complete = code.ends_with([';', '}']) || code.ends_with(" end") || code.contains(": ");
    is_open_tag
        || has_open_bracket
        || BLOCK_ENDINGS.iter().any(|ending| code.ends_with(ending))
        || (starts_with_any(code, &BLOCK_STARTS) && !is_complete)
}

/// Whether the line opens a string of several lines, whose indentation is part of its value.
fn opens_string(line: &str) -> bool {
    let is_docstring = line.trim_start().starts_with("\"\"\"");
    let has_open_quote = ["\"\"\"", "'''", "`"].iter().any(|quote| line.matches(quote).count() % 2 == 1);
    let opens_heredoc = line.split_once("<<").is_some_and(|(_, tag)| tag.starts_with(['E', '\'', '"', '-']));
    (has_open_quote && !is_docstring) || opens_heredoc
}

/// A start that ends in a letter matches only a whole word.
fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    starts.iter().any(|start| {
        text.strip_prefix(start).is_some_and(|rest| !(start.ends_with(is_word) && rest.starts_with(is_word)))
    })
}
