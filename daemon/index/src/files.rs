//! Reads and parses files for the index, on several threads.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::sync_channel;
use std::thread;

use vantage_workspace::read_text_file;

use crate::document::Document;
use crate::syntax::{Language, SyntaxCache};
use crate::terms::Splitter;

/// A file that is larger than this is indexed only by its path.
pub const CODE_BYTES: u64 = 4 << 20;
/// The same limit for a file that is not in a language with symbols.
const TEXT_BYTES: u64 = 1 << 20;
const MAX_THREADS: usize = 8;
const FILES_PER_THREAD: usize = 8;

pub fn size_limit(path: &str) -> u64 {
    if Language::of(path, "").is_some() { CODE_BYTES } else { TEXT_BYTES }
}

/// A file over the size limit has an empty text. Returns `None` for a binary file, a link, or a file that cannot be read.
pub fn read(root: &Path, path: &str) -> Option<String> {
    read_text_file(&root.join(path), size_limit(path))
}

/// Passes the document of each path to `consume`, on the calling thread and in no certain order.
pub fn prepare(root: &Path, paths: &[String], cache: &SyntaxCache, mut consume: impl FnMut(&str, Option<Document>)) {
    let next = AtomicUsize::new(0);
    let work = |emit: &mut dyn FnMut(usize, Option<Document>) -> bool| {
        let mut splitter = Splitter::default();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(path) = paths.get(index) else { return };
            if !emit(index, read(root, path).map(|text| Document::new(path, &text, cache, &mut splitter))) {
                return;
            }
        }
    };
    if paths.len() < 2 * FILES_PER_THREAD {
        return work(&mut |index, document| {
            consume(&paths[index], document);
            true
        });
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let (sender, receiver) = sync_channel(32);
    thread::scope(|scope| {
        for _ in 0..cores.min(MAX_THREADS).min(paths.len() / FILES_PER_THREAD) {
            let sender = sender.clone();
            let work = &work;
            scope.spawn(move || work(&mut |index, document| sender.send((index, document)).is_ok()));
        }
        drop(sender);
        receiver.into_iter().for_each(|(index, document)| consume(&paths[index], document));
    });
}
