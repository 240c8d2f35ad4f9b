//! Takes the secret values from the text of a secret file, or from a variable.
//!
//! One tolerant parser reads `.env` files, JSON, YAML, TOML and INI, since all of them write a name, `=` or `:`, and a
//! value. It also reads a file that is half written, or that another agent has printed with line numbers.

use percent_encoding::percent_decode_str;

use crate::classify::{NameKind, Scope, is_random_token, kind_of_name, scope_of};

const LONGEST_VALUE: usize = 16 << 10;
const LONGEST_NAME: usize = 100;
const MAX_VALUES: usize = 10_000;
/// How deep the parser looks into a quoted value that holds more assignments, such as a connection string.
const MAX_DEPTH: usize = 2;

pub struct Assignment {
    pub name: String,
    pub value: String,
    /// If this is not empty, the value is a secret only after one of these texts.
    pub only_after: Vec<String>,
}

/// `file_name` is needed for the formats that have no names, such as that of `.pgpass`.
pub fn in_file(file_name: &str, text: &str) -> Vec<Assignment> {
    let mut parser = Parser { found: Vec::new(), takes_any_name: true };
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    if file_name.contains("netrc") {
        let words: Vec<_> = lines().flat_map(str::split_whitespace).collect();
        for pair in words.windows(2).filter(|pair| pair[0] == "password") {
            parser.add("password", NameKind::Secret, pair[1].trim_matches('"'), "password ");
        }
    } else if file_name.contains("pgpass") || file_name.contains("htpasswd") {
        let fields = if file_name.contains("pgpass") { 5 } else { 2 };
        for line in lines() {
            let value = line.splitn(fields, ':').last().unwrap_or_default();
            parser.add("password", NameKind::Secret, value, &line[..line.len() - value.len()]);
        }
    } else if let [only] = lines().take(2).collect::<Vec<_>>()[..]
        && !only.trim_end_matches('=').contains(['=', ':', ' '])
    {
        parser.add("the key", NameKind::Secret, only, "");
    } else {
        parser.parse(text, "a URL", 0);
    }
    parser.found
}

/// The environment has many random values that are no secrets, so only the name or a URL's password makes one.
pub fn in_variable(name: &str, value: &str) -> Vec<Assignment> {
    let mut parser = Parser { found: Vec::new(), takes_any_name: false };
    let kind = kind_of_name(name);
    if matches!(kind, NameKind::Secret | NameKind::Ambiguous) || value.contains("://") {
        parser.add_whole(name, kind, value.trim(), &format!("{name}="), 0);
    }
    parser.found
}

struct Parser {
    found: Vec<Assignment>,
    /// Whether a random value is a secret even if its name does not say so.
    takes_any_name: bool,
}

impl Parser {
    fn parse(&mut self, text: &str, outer_name: &str, depth: usize) {
        let mut position = 0;
        let mut previous_name = outer_name;
        while let Some(offset) = memchr::memchr2(b'=', b':', &text.as_bytes()[position..]) {
            let separator = position + offset;
            position = separator + 1;
            if let Some(url) = text[separator..].strip_prefix("://") {
                position += 2 + self.add_url(previous_name, url);
                continue;
            }
            let Some((name_start, own_name)) = name_before(text, separator) else { continue };
            // Terraform and Kubernetes write the name first, and then `value` on a later line.
            let name = if own_name == "value" { previous_name } else { own_name };
            let kind = kind_of_name(name);
            let start = text.len() - without_preamble(&text[position..]).len();
            let rest = &text[start..text.floor_char_boundary(start + LONGEST_VALUE)];
            let is_named = matches!(kind, NameKind::Secret | NameKind::Ambiguous);
            let value;
            if let Some((quote, inner)) = quoted(rest) {
                value = inner;
                let before = &text[name_start..start + quote.len()];
                let decoded = unescaped(inner);
                self.add_whole(name, kind, &decoded, before, depth);
                if decoded != inner && !decoded.contains('\n') {
                    self.add(name, kind, inner, before);
                }
                position = start + inner.len() + 2 * quote.len();
            } else if is_named && let Some(block) = block_scalar(text, name_start, rest) {
                value = block;
                self.add_whole(name, kind, block, "", depth);
            } else {
                let is_alone = is_named && depth == 0 && starts_line(text, name_start);
                value = unquoted(rest, is_alone, text[..name_start].ends_with(';'));
                list_items(rest).into_iter().for_each(|item| self.add(name, kind, item, ""));
                if !text[start + value.len()..].starts_with("://") && !opens_structure(value) {
                    self.add(name, kind, value, &text[name_start..start]);
                }
                if is_alone && !value.contains("://") && !opens_structure(value) {
                    position = start + value.len();
                }
            }
            previous_name = if own_name == "name" { value } else { name };
        }
    }

    /// Adds a value that may have several lines, or may hold more assignments.
    fn add_whole(&mut self, name: &str, kind: NameKind, value: &str, before: &str, depth: usize) {
        // Private keys are found by their format, and certificates are public.
        if value.contains("-----BEGIN") && !opens_structure(value) {
            return;
        }
        if !opens_structure(value) {
            value.lines().for_each(|line| self.add(name, kind, line.trim(), before));
        }
        if depth < MAX_DEPTH {
            self.parse(value, name, depth + 1);
        }
    }

    fn add(&mut self, name: &str, kind: NameKind, value: &str, before: &str) {
        if (kind == NameKind::Other && !self.takes_any_name) || self.found.len() >= MAX_VALUES {
            return;
        }
        let value = ["Bearer ", "Basic ", "token "].iter().find_map(|word| value.strip_prefix(word)).unwrap_or(value);
        let value = default_of_variable(value).unwrap_or(value);
        let only_after = match scope_of(kind, value) {
            Some(Scope::Everywhere) => Vec::new(),
            Some(Scope::AfterItsName) if !before.is_empty() => vec![before.into(), format!("{name}=")],
            _ => return,
        };
        self.found.push(Assignment { name: name.into(), value: value.into(), only_after });
    }

    /// Adds the password of a URL, and any token in its user name or path. `rest` follows the `://`. Returns how many
    /// bytes of it come before the query.
    fn add_url(&mut self, name: &str, rest: &str) -> usize {
        let rest = &rest[..rest.floor_char_boundary(LONGEST_VALUE)];
        let url = rest.split(|c: char| c.is_whitespace() || "\"'`".contains(c)).next().unwrap_or_default();
        let has_port = |password: &str| password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
        let login = url.rsplit_once('@').and_then(|(login, _)| login.split_once(':'));
        let login = login.filter(|(user, password)| !user.contains('/') && !has_port(password));
        let mut login_length = 0;
        if let Some((user, password)) = login {
            login_length = user.len() + 1 + password.len();
            self.add(name, NameKind::Secret, password, &format!("://{user}:"));
            let decoded = percent_decode_str(password).decode_utf8_lossy();
            if decoded != password {
                self.add(name, NameKind::Secret, &decoded, "");
            }
        }
        let address = url[login_length..].split('?').next().unwrap_or_default();
        for part in address.split(['/', '@', ':']).filter(|part| is_random_token(part)) {
            self.add(name, NameKind::Other, part, "");
        }
        login_length + address.len()
    }
}

/// Returns the name that ends at the `=` or `:`, and where it starts.
fn name_before(text: &str, separator: usize) -> Option<(usize, &str)> {
    let from = text.ceil_char_boundary(separator.saturating_sub(LONGEST_NAME));
    let before = text[from..separator].trim_end_matches([' ', '\t']).trim_end_matches(['"', '\'']);
    let start = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-.".contains(c)).len();
    (start < before.len()).then(|| (from + start, &before[start..]))
}

/// Whether only indentation, a comment mark, a line number or `export` comes before `at` on its line.
fn starts_line(text: &str, at: usize) -> bool {
    let before = text[text.ceil_char_boundary(at.saturating_sub(LONGEST_NAME))..at].rsplit('\n').next();
    let before = before.unwrap_or_default().trim_end().trim_end_matches("export");
    !before.contains(|c: char| c.is_alphabetic() || "{,".contains(c))
}

/// Skips the spaces before a value, and a YAML anchor or tag.
fn without_preamble(rest: &str) -> &str {
    let rest = rest.trim_start_matches([' ', '\t']);
    let mark = rest.strip_prefix('&').or_else(|| rest.strip_prefix("!!"));
    let after_mark = mark.map(|name| name.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c)));
    after_mark.and_then(|rest| rest.strip_prefix(' ')).filter(|rest| !rest.starts_with('#')).unwrap_or(rest)
}

/// Returns the opening quote and the text between the quotes, if `rest` starts with a quoted value.
fn quoted(rest: &str) -> Option<(&str, &str)> {
    if let Some(quote) = ["\"\"\"", "'''"].into_iter().find(|quote| rest.starts_with(quote)) {
        return Some((quote, rest[quote.len()..].split_once(quote)?.0));
    }
    let quote = rest.bytes().next().filter(|byte| b"\"'`".contains(byte))?;
    let mut is_escaped = false;
    let length = rest.bytes().skip(1).position(|byte| {
        let is_end = byte == quote && !is_escaped;
        is_escaped = byte == b'\\' && quote == b'"' && !is_escaped;
        is_end
    })?;
    Some((&rest[..1], &rest[1..=length]))
}

/// Returns the plain items of a list, if `rest` starts with one. The list is in brackets, or has a `-` on each line.
fn list_items(rest: &str) -> Vec<&str> {
    let items: Vec<_> = match rest.strip_prefix('[') {
        Some(list) => list.split([']', '[', '{']).next().unwrap_or_default().split(',').collect(),
        None if rest.starts_with(['\r', '\n']) => {
            rest.trim_start().lines().map_while(|line| line.trim_start().strip_prefix("- ")).collect()
        }
        None => Vec::new(),
    };
    let items = items.into_iter().map(str::trim).filter(|item| !item.contains(": "));
    items.map(|item| quoted(item).map_or_else(|| unquoted(item, true, false), |(_, inner)| inner)).collect()
}

/// Returns `fallback` for the shell's `${NAME:-fallback}`.
fn default_of_variable(value: &str) -> Option<&str> {
    let (_, rest) = value.strip_prefix("${")?.strip_suffix('}')?.split_once(':')?;
    rest.strip_prefix(['-', '='])
}

fn unescaped(inner: &str) -> String {
    serde_json::from_str(&format!("\"{inner}\"")).unwrap_or_else(|_| inner.replace("\\\"", "\"").replace("\\$", "$"))
}

/// A value that is alone on its line runs to the line's end or to a comment. Any other value ends at punctuation.
/// In a connection string, which has a `;` between its parts, less punctuation ends a value.
fn unquoted(rest: &str, is_alone: bool, is_in_connection_string: bool) -> &str {
    if is_alone {
        let line = rest.lines().next().unwrap_or_default();
        let end = [" #", "\t#"].iter().filter_map(|comment| line.find(comment)).min().unwrap_or(line.len());
        return line[..end].trim_end().trim_end_matches(',');
    }
    let punctuation = if is_in_connection_string { ";=:" } else { ",;&=:}" };
    let end = rest.find(|c: char| c.is_whitespace() || punctuation.contains(c)).unwrap_or(rest.len());
    let padding = rest[end..].bytes().take(2).take_while(|byte| *byte == b'=').count();
    let is_padded = rest[end + padding..].chars().next().is_none_or(|next| next.is_whitespace() || next == ';');
    &rest[..if is_padded { end + padding } else { end }]
}

/// Returns the lines of a YAML value that starts with `|` or `>`. Those lines are indented more than the name.
fn block_scalar<'a>(text: &str, name_start: usize, rest: &'a str) -> Option<&'a str> {
    let (indicator, body) = rest.strip_prefix(['|', '>'])?.split_once('\n')?;
    if !matches!(indicator.trim(), "" | "-" | "+") {
        return None;
    }
    let indentation = text[..name_start].bytes().rev().take_while(|byte| *byte == b' ').count();
    let lines = body.split_inclusive('\n').take_while(|line| line.len() - line.trim_start().len() > indentation);
    Some(&body[..lines.map(str::len).sum()])
}

fn opens_structure(value: &str) -> bool {
    value.strip_prefix(['{', '[']).is_some_and(|rest| rest.chars().next().is_none_or(|c| " \r\n\"'{}]".contains(c)))
}
