//! A file that keeps the `Syntax` of each text that was parsed, under a hash of that text.
//!
//! The file is a list of records: a key, the body's length, a checksum and the body. A record that is missing or
//! damaged only means that its text is parsed again.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::SystemTime;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::{Definition, Kind, Language, Span, Syntax};

/// Raise this when a text would get another `Syntax`, as after the upgrade of a grammar.
const VERSION: u8 = 1;
/// A file of this size is emptied.
const SIZE_LIMIT: u64 = 256 << 20;
const HEADER_BYTES: usize = 24;
const NUMBERS_PER_DEFINITION: usize = 8;
/// The position in this list is the kind's number in the file.
const KINDS: [Kind; 6] =
    [Kind::Type, Kind::Function, Kind::Module, Kind::Variable, Kind::Declaration, Kind::Implementation];

type Key = [u8; 16];

/// The default cache has no file, and keeps nothing.
#[derive(Default)]
pub struct SyntaxCache {
    file: Option<File>,
    records: Mutex<Records>,
}

#[derive(Default)]
struct Records {
    /// The offset and the length of each record.
    places: HashMap<Key, (u32, u32)>,
    end: u64,
}

impl SyntaxCache {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)?;
        let size = file.metadata()?.len().min(SIZE_LIMIT);
        let mut records = Records::default();
        let mut reader = BufReader::with_capacity(64 << 10, &file);
        while let Ok((key, body_length)) = read_header(&mut reader) {
            let length = HEADER_BYTES as u64 + u64::from(body_length);
            if body_length == 0 || records.end + length > size {
                break;
            }
            records.add(key, length as usize);
            reader.seek_relative(body_length.into())?;
        }
        file.set_len(records.end)?;
        // The time tells which caches are no longer used.
        file.set_modified(SystemTime::now())?;
        Ok(Self { file: Some(file), records: Mutex::new(records) })
    }

    /// A file in an unknown language, or one that takes too long to parse, has an empty `Syntax`.
    pub fn syntax(&self, path: &str, text: &str) -> Syntax {
        let Some(language) = Language::of(path, text) else { return Syntax::default() };
        let hash = Sha256::new().chain_update([VERSION, language as u8]).chain_update(text).finalize();
        let key: Key = std::array::from_fn(|index| hash[index]);
        self.load(&key).unwrap_or_else(|| {
            // A text that reached the time limit is stored too, so that it delays only one request.
            let syntax = Syntax::parse(language, text).unwrap_or_default();
            self.store(key, &encode(&syntax));
            syntax
        })
    }

    fn load(&self, key: &Key) -> Option<Syntax> {
        let (offset, length) = *self.records.lock().places.get(key)?;
        let mut record = vec![0; length as usize];
        self.file.as_ref()?.read_exact_at(&mut record, offset.into()).ok()?;
        let (header, body) = record.split_at(HEADER_BYTES);
        header.ends_with(&checksum(key, body)).then(|| decode(body))?
    }

    fn store(&self, key: Key, body: &[u8]) {
        let Some(file) = &self.file else { return };
        let record = [&key[..], &(body.len() as u32).to_le_bytes(), &checksum(&key, body), body].concat();
        let mut records = self.records.lock();
        if records.end + record.len() as u64 > SIZE_LIMIT {
            *records = Records::default();
            let _ = file.set_len(0);
        }
        if file.write_all_at(&record, records.end).is_ok() {
            records.add(key, record.len());
        }
    }
}

impl Records {
    fn add(&mut self, key: Key, length: usize) {
        self.places.insert(key, (self.end as u32, length as u32));
        self.end += length as u64;
    }
}

/// Returns the key and the length of the body.
fn read_header(reader: &mut impl Read) -> io::Result<(Key, u32)> {
    let mut header = [0; HEADER_BYTES];
    reader.read_exact(&mut header)?;
    let [key @ .., a, b, c, d, _, _, _, _] = header;
    Ok((key, u32::from_le_bytes([a, b, c, d])))
}

fn checksum(key: &Key, body: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(body);
    hasher.finalize().to_le_bytes()
}

fn encode(syntax: &Syntax) -> Vec<u8> {
    let mut numbers = vec![syntax.definitions.len() as u32];
    for &Definition { name, owner, first_line, line, last_line, kind, depth } in &syntax.definitions {
        let kind_and_depth = (kind as u32) << 8 | u32::from(depth);
        numbers.extend([name.start, name.end, owner.start, owner.end, first_line, line, last_line, kind_and_depth]);
    }
    numbers.extend(syntax.prose.iter().flat_map(|span| [span.start, span.end]));
    numbers.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn decode(body: &[u8]) -> Option<Syntax> {
    let numbers: Vec<u32> = body.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect();
    let (count, numbers) = numbers.split_first()?;
    let (definitions, prose) = numbers.split_at_checked(*count as usize * NUMBERS_PER_DEFINITION)?;
    let definition = |numbers: &[u32; NUMBERS_PER_DEFINITION]| {
        let [start, end, owner_start, owner_end, first_line, line, last_line, kind_and_depth] = *numbers;
        Some(Definition {
            name: Span { start, end },
            owner: Span { start: owner_start, end: owner_end },
            first_line,
            line,
            last_line,
            kind: *KINDS.get(kind_and_depth as usize >> 8)?,
            depth: kind_and_depth as u8,
        })
    };
    Some(Syntax {
        definitions: definitions.as_chunks().0.iter().map(definition).collect::<Option<_>>()?,
        prose: prose.as_chunks().0.iter().map(|&[start, end]| Span { start, end }).collect(),
    })
}
