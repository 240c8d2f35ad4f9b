//! Decides from a name and a value whether the value is a secret.

/// A name is a secret's name if one of its words has one of these endings.
const SECRET_ENDINGS: &str =
    "apikey authorization credential credentials passphrase passwd password passwords secret secretkey token";
const SECRET_WORDS: &str = "pass pat pw pwd";
/// These words make `key` mean a secret.
const KEY_KINDS: &str = "access api app auth encryption license master private signing";
/// These words often name a secret, but also name other things, as in `SORT_KEY`.
const AMBIGUOUS_WORDS: &str = "auth cookie key keys pepper salt secrets";
/// A name that ends with one of these words describes a secret or its place, as `TOKEN_FILE` does.
const DESCRIBING_WORDS: &str = "algorithm at backend class command dir domain enabled endpoint env expiration expires \
                                expiry file hasher hashers header helper host length lifetime method minutes mode name \
                                path policy port prefix provider region scope seconds size sock store timeout ttl type \
                                uri url user username validator validators";
/// A value with such a name looks random, but is public.
const IDENTIFIER_WORDS: &str = "arn build checksum commit commitish digest etag fingerprint gpg hash id ids integrity \
                                lineage md5 pub public publishable ref release rev revision sha sha1 sha256 sha512 uuid \
                                version";
/// These words make `key` or `token` mean a public value.
const PUBLIC_KINDS: &str = "continuation gpg idempotency page pagination pub public publishable";
/// A value that has only these words is too common to mask everywhere.
const COMMON_WORDS: &str = "a access admin api app auth change changeme db default demo dev development dummy example \
                            fake here insecure is jwt key lm local me my needed no not pass password placeholder postgres \
                            required root sample secret sk some studio super test testing the this token user very your";
const NON_VALUES: &str = "disabled enabled false nil no none null off on true undefined yes";

#[derive(Clone, Copy, PartialEq)]
pub enum NameKind {
    Secret,
    Ambiguous,
    Identifier,
    Other,
}

/// Where a secret is masked.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Everywhere,
    /// The value is short or an ordinary word, such as `postgres`. It is masked only where it follows its name.
    AfterItsName,
}

pub fn kind_of_name(name: &str) -> NameKind {
    let words = words_of(name);
    let Some(last) = words.last() else { return NameKind::Other };
    let has = |list: &str| words.iter().any(|word| is_listed(list, word));
    let has_secret_ending = |word: &String| SECRET_ENDINGS.split(' ').any(|ending| word.ends_with(ending));
    let is_public = has(PUBLIC_KINDS) && has("key token") && !has("access secret");
    if is_listed(IDENTIFIER_WORDS, last) && !has("secret password") || is_public {
        NameKind::Identifier
    } else if is_listed(DESCRIBING_WORDS, last) || name == "PWD" {
        NameKind::Other
    } else if words.iter().any(has_secret_ending) || has(SECRET_WORDS) || has("key") && has(KEY_KINDS) {
        NameKind::Secret
    } else if has(AMBIGUOUS_WORDS) {
        NameKind::Ambiguous
    } else {
        NameKind::Other
    }
}

/// Returns `None` if the value is no secret.
pub fn scope_of(kind: NameKind, value: &str) -> Option<Scope> {
    if is_stand_in(value) || is_path(value) || value.contains("://") || is_shell_code(value) {
        return None;
    }
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let is_word = value.bytes().all(|byte| byte.is_ascii_alphabetic()) && !looks_random(value);
    let shortest = match (is_number || is_word, has_digit) {
        (true, _) => 12,
        (false, true) => 6,
        (false, false) => 8,
    };
    let is_distinctive = value.len() >= shortest && !words_of(value).iter().all(|word| is_listed(COMMON_WORDS, word));
    match kind {
        NameKind::Secret if is_distinctive => Some(Scope::Everywhere),
        NameKind::Secret => (value.len() >= 4).then_some(Scope::AfterItsName),
        NameKind::Ambiguous if is_uuid(value) => Some(Scope::AfterItsName),
        NameKind::Ambiguous if is_distinctive && (has_digit || looks_random(value)) => Some(Scope::Everywhere),
        NameKind::Ambiguous if value.len() >= 16 && !value.contains(['.', '/']) => Some(Scope::Everywhere),
        NameKind::Ambiguous => (value.len() >= 8).then_some(Scope::AfterItsName),
        NameKind::Other => is_random_token(value).then_some(Scope::Everywhere),
        NameKind::Identifier => None,
    }
}

/// Whether a value looks like a generated key, whatever its name is.
pub fn is_random_token(value: &str) -> bool {
    let is_token_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte);
    let longest_word = value.split(['-', '_']).map(str::len).max().unwrap_or(0);
    value.len() >= 20
        && longest_word >= 16
        && value.bytes().all(is_token_byte)
        && looks_random(value)
        && !is_camel_case(value)
}

/// Whether the text is unlike words: it often changes between letters and digits, or between upper and lower case.
pub fn looks_random(text: &str) -> bool {
    let bytes = text.as_bytes();
    let changes = bytes.windows(2).filter(|pair| {
        pair.iter().all(u8::is_ascii_alphanumeric) && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    });
    let in_words: usize = bytes.split(|byte| !byte.is_ascii_lowercase()).map(<[u8]>::len).filter(|len| *len >= 3).sum();
    let case_changes = bytes.windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let needed = (bytes.len() / 8).clamp(2, 6);
    changes.count() >= needed || (case_changes.count() >= needed.min(3) && in_words * 20 < bytes.len() * 9)
}

/// Whether the line has a long random word, which may be a part of a key whose start is out of sight.
pub fn has_random_word(line: &str) -> bool {
    let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '/');
    words.any(|word| word.len() >= 16 && looks_random(word))
}

/// Whether the value only marks the place of a secret, as `${TOKEN}`, `<your key>` and `xxxx` do.
pub fn is_stand_in(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
    });
    is_variable
        || is_listed(NON_VALUES, &value.to_ascii_lowercase())
        || value.bytes().all(|byte| b"xX0*._- ".contains(&byte))
        || (value.starts_with('<') && value.ends_with('>'))
        || ["{{", "[secret:", "[redacted]"].iter().any(|mark| value.contains(mark))
}

/// Whether a word starts at `at`. An escape such as `\n` or `%3D`, or a colour code, does not join the word after it.
pub fn is_word_start(text: &[u8], at: usize) -> bool {
    match &text[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _] => true,
        [before @ .., b'm'] => {
            let digits = before.iter().rev().take_while(|byte| byte.is_ascii_digit() || **byte == b';').count();
            before[..before.len() - digits].ends_with(b"\x1b[")
        }
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// Whether the value is a name in a program, such as `Argon2PasswordHasher`.
fn is_camel_case(value: &str) -> bool {
    let mut words = value.split(|c: char| c.is_ascii_uppercase()).skip(1).peekable();
    words.peek().is_some() && words.all(|word| word.bytes().take_while(u8::is_ascii_lowercase).count() >= 3)
}

fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && value.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-')
}

fn is_path(value: &str) -> bool {
    ["/", "~/", "./", "../"].iter().any(|start| value.starts_with(start)) && !is_random_token(value)
}

/// A repository could otherwise list its own code in `.env`, to hide that code from a reviewer.
fn is_shell_code(value: &str) -> bool {
    value.contains("$(") || value.contains("${") || (value.contains(' ') && value.contains([';', '|', '`', '(']))
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Splits `dbPassword` and `DB_PASSWORD` into the same lowercase words.
fn words_of(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for part in name.as_bytes().split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()) {
        let chunks = part.chunk_by(|one, next| !(one.is_ascii_lowercase() && next.is_ascii_uppercase()));
        words.extend(chunks.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()));
    }
    words
}
