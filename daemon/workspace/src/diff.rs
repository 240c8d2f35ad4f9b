//! Compares two lists of lines, and writes their difference as the hunks of a unified diff.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Interner};

const MINIMAL_DIFF_LINES: usize = 2000;
/// A hunk of a patch has this many unchanged lines on each side.
const CONTEXT_LINES: usize = 3;

/// Lines `old` of one text became lines `new` of the other.
#[derive(Debug, Clone, PartialEq)]
pub struct Chunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The result is minimal for short lists. For long ones, heuristics keep the time near linear.
pub fn chunks<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<Chunk> {
    let (head, tail) = common_ends(old, new);
    let old = &old[head..old.len() - tail];
    let new = &new[head..new.len() - tail];
    let mut input =
        InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(old.len() + new.len()) };
    input.update_before(old.iter());
    input.update_after(new.iter());
    let algorithm =
        if old.len() + new.len() <= MINIMAL_DIFF_LINES { Algorithm::MyersMinimal } else { Algorithm::Myers };
    let mut diff = Diff::compute(algorithm, &input);
    diff.postprocess_no_heuristic(&input);
    let place = |range: Range<u32>| head + range.start as usize..head + range.end as usize;
    diff.hunks().map(|hunk| Chunk { old: place(hunk.before), new: place(hunk.after) }).collect()
}

/// How many items two lists share at their start, and then at their end.
pub fn common_ends<T: Eq>(a: &[T], b: &[T]) -> (usize, usize) {
    let head = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    (head, a[head..].iter().rev().zip(b[head..].iter().rev()).take_while(|(a, b)| a == b).count())
}

/// The result has no file header, and is empty if the texts are equal. The diff library's own printer is not used, because
/// it gives a first change on lines 5 to 7 the wrong line numbers.
pub fn patch_hunks(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut patch = String::new();
    for group in chunks(&old, &new).chunk_by(|one, next| next.old.start - one.old.end <= 2 * CONTEXT_LINES) {
        let first = &group[0];
        let last = &group[group.len() - 1];
        let above = first.old.start.min(CONTEXT_LINES);
        let below = (old.len() - last.old.end).min(CONTEXT_LINES);
        let old_lines = header_range(first.old.start - above..last.old.end + below);
        let new_lines = header_range(first.new.start - above..last.new.end + below);
        patch += &format!("@@ -{old_lines} +{new_lines} @@\n");
        let mut next = first.old.start - above;
        for chunk in group {
            add_lines(&mut patch, ' ', &old[next..chunk.old.start]);
            add_lines(&mut patch, '-', &old[chunk.old.clone()]);
            add_lines(&mut patch, '+', &new[chunk.new.clone()]);
            next = chunk.old.end;
        }
        add_lines(&mut patch, ' ', &old[next..next + below]);
    }
    patch
}

fn header_range(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn add_lines(patch: &mut String, sign: char, lines: &[&str]) {
    for line in lines {
        patch.push(sign);
        patch.push_str(line);
        if !line.ends_with('\n') {
            patch.push_str("\n\\ No newline at end of file\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        /// With no line twice, only one diff is right, so another library must write the same patch.
        #[test]
        fn a_patch_is_written_as_another_library_writes_it(sides in prop::collection::vec(0..12, 0..40), cut: [bool; 2]) {
            let [old, new] = [0, 1].map(|side| {
                let lines = sides.iter().enumerate().filter(|(_, only_other)| **only_other != side);
                let text: String = lines.map(|(number, _)| format!("{number}\n")).collect();
                if cut[side as usize] { text.trim_end().into() } else { text }
            });
            let expected = similar::TextDiff::from_lines(&old, &new).unified_diff().to_string();
            prop_assert_eq!(super::patch_hunks(&old, &new), expected);
        }
    }
}
