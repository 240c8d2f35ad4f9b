//! The terms of the index: every run of three, five and eight characters in a word.
//!
//! Three let any part of a word be found. They are too few to tell a rare word from common ones, which the longer do. A term
//! is a hash, so it needs no quoting. Stored indexes depend on these hashes: to change them is to index everything anew.

const SIZES: [usize; 3] = [3, 5, 8];
/// More narrow a search little, and each costs a look-up.
const MAX_SOUGHT: usize = 12;
const DIGITS: &[u8; 32] = b"0123456789abcdefghijklmnopqrstuv";

/// Of a folded text, and one that stands for its workspace, so that the index can narrow a search to that.
pub fn indexed(text: &str, workspace: &str) -> String {
    let mut hashes = vec![hash(workspace)];
    for word in text.split_whitespace() {
        SIZES.into_iter().for_each(|size| hashes.extend(grams(word, size)));
    }
    hashes.sort_unstable();
    hashes.dedup();
    spelled(hashes)
}

/// Some that any match has. It is empty if nothing narrows the search.
pub fn sought(words: &[String], workspace: Option<&str>) -> String {
    let longest =
        |word| SIZES.into_iter().rev().map(|size| Vec::from_iter(grams(word, size))).find(|all| !all.is_empty());
    let all: Vec<_> = words.iter().map(String::as_str).filter_map(longest).flatten().collect();
    let step = all.len().div_ceil(MAX_SOUGHT).max(1);
    spelled(workspace.map(hash).into_iter().chain(all.into_iter().step_by(step)))
}

fn grams(word: &str, size: usize) -> impl Iterator<Item = u32> {
    let bounds = word.char_indices().map(|(start, _)| start).chain([word.len()]);
    bounds.clone().zip(bounds.skip(size)).map(|(start, end)| hash(&word[start..end]))
}

/// FNV-1a.
fn hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// With spaces between, which in a query mean "and". Lower case is never an operator.
fn spelled(hashes: impl IntoIterator<Item = u32>) -> String {
    let mut terms = String::new();
    for hash in hashes {
        terms.extend([0, 5, 10, 15, 20].map(|shift| char::from(DIGITS[(hash >> shift) as usize % DIGITS.len()])));
        terms.push(' ');
    }
    terms
}
