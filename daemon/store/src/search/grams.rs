//! The terms of the search index: every sequence of three, five and eight characters in a word.
//!
//! Sequences of three let any part of a word be found. The longer ones tell a rare word from common words. Each term is
//! a hash, so it needs no quoting. Stored indexes depend on these hashes, so changing them means rebuilding every
//! index.

const SIZES: [usize; 3] = [3, 5, 8];
/// The most terms in a query. Each term costs a look-up, and more would barely narrow the search.
const MAX_QUERY_TERMS: usize = 12;
const MAX_ACCENTED_WORDS: usize = 3;
const DIGITS: &[u8; 32] = b"0123456789abcdefghijklmnopqrstuv";

/// Returns the terms of a case-folded text. One extra term stands for the workspace, so a search can be limited to it.
pub fn index_terms(text: &str, workspace: &str) -> String {
    let mut hashes = vec![hash(workspace)];
    for word in text.split_whitespace() {
        SIZES.into_iter().for_each(|size| hashes.extend(grams(word, size)));
    }
    hashes.sort_unstable();
    hashes.dedup();
    format_terms(hashes)
}

/// Returns a query for some terms that every match must have. `words` has the spellings of each word, of which a match
/// needs one. The result is empty if no term narrows the search.
pub fn query_terms(words: &[Vec<String>], workspace: Option<&str>) -> String {
    let (plain, accented): (Vec<_>, Vec<_>) = words.iter().partition(|spellings| spellings.len() == 1);
    let plain = some_terms(plain.into_iter().map(|spellings| &*spellings[0]));
    let mut conditions = vec![format_terms(workspace.map(hash)) + &plain];
    for spellings in accented.into_iter().take(MAX_ACCENTED_WORDS) {
        let choices: Vec<_> = spellings.iter().map(|spelling| some_terms([&**spelling].into_iter())).collect();
        conditions.extend(choices.iter().all(|terms| !terms.is_empty()).then(|| format!("({})", choices.join("OR "))));
    }
    conditions.retain(|condition| !condition.is_empty());
    conditions.join(" AND ")
}

fn some_terms<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let longest =
        |word| SIZES.into_iter().rev().map(|size| Vec::from_iter(grams(word, size))).find(|all| !all.is_empty());
    let all: Vec<_> = words.filter_map(longest).flatten().collect();
    let step = all.len().div_ceil(MAX_QUERY_TERMS).max(1);
    format_terms(all.into_iter().step_by(step))
}

fn grams(word: &str, size: usize) -> impl Iterator<Item = u32> {
    let bounds = word.char_indices().map(|(start, _)| start).chain([word.len()]);
    bounds.clone().zip(bounds.skip(size)).map(|(start, end)| hash(&word[start..end]))
}

/// The FNV-1a hash.
fn hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// Joins the terms with spaces, which mean "and" in a query. The terms are lower case, so none is read as an operator.
fn format_terms(hashes: impl IntoIterator<Item = u32>) -> String {
    let mut terms = String::new();
    for hash in hashes {
        terms.extend([0, 5, 10, 15, 20].map(|shift| char::from(DIGITS[(hash >> shift) as usize % DIGITS.len()])));
        terms.push(' ');
    }
    terms
}
