//! Checks a command's arguments against a list of options.

/// Each list has options with spaces between them. In `Only`, a colon after an option means that the option takes a
/// value, and `-#` stands for a number such as `-3`.
#[derive(Clone, Copy)]
pub enum Options {
    Only(&'static str),
    AllExcept(&'static str),
}

impl Options {
    /// Returns the arguments that are not options. Returns `None` if an option is not permitted.
    pub fn operands(self, arguments: &[String]) -> Option<Vec<&str>> {
        let mut operands = Vec::new();
        let mut arguments = arguments.iter().map(String::as_str);
        while let Some(argument) = arguments.next() {
            match self {
                // The words after `--` are still checked, since some programs pass them on as options.
                _ if argument == "--" => {}
                _ if argument == "-" || !argument.starts_with('-') => operands.push(argument),
                Self::AllExcept(banned) if is_banned(banned, argument) => return None,
                Self::AllExcept(_) => {}
                Self::Only(permitted) => {
                    if needs_value(permitted, argument)? && arguments.next()?.starts_with('-') {
                        return None;
                    }
                }
            }
        }
        Some(operands)
    }
}

/// Programs accept the start of a long option's name, and several short options in one word.
fn is_banned(banned: &str, argument: &str) -> bool {
    let name = argument.split('=').next().unwrap_or_default();
    banned.split_whitespace().any(|option| match option.len() {
        2 => !argument.starts_with("--") && argument[1..].contains(&option[1..]),
        _ if option.starts_with("--") => name.starts_with("--") && option.starts_with(name),
        _ => option == name,
    })
}

/// Whether the next word is the option's value. Returns `None` if the option is not permitted.
fn needs_value(permitted: &str, argument: &str) -> Option<bool> {
    let takes_value = |name: &str| {
        let mut options = permitted.split_whitespace();
        options.find(|option| option.trim_end_matches(':') == name).map(|option| option.ends_with(':'))
    };
    let name = argument.split('=').next().unwrap_or_default();
    if let Some(takes_value) = takes_value(name) {
        return Some(takes_value && name == argument);
    }
    for (offset, letter) in argument.char_indices().skip(1) {
        let option = format!("-{}", if letter.is_ascii_digit() { '#' } else { letter });
        if takes_value(&option)? {
            return Some(offset + letter.len_utf8() == argument.len());
        }
    }
    Some(false)
}
