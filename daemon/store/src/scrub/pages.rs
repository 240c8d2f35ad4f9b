//! Blanks the unused space in the pages of the database file.
//!
//! When SQLite moves rows between pages, it can leave copies in the gap between a page's list of cells and its cells.
//! No SQL reaches that gap, except `VACUUM`, which rewrites the whole database and blocks all writes. SQLite never reads
//! the gap, so writing zeros there is safe even if it is interrupted. <https://sqlite.org/fileformat2.html> has the layout.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A page that is not part of a b-tree starts with a page number. In a database of fewer pages than this, its first byte is
/// therefore 0, and cannot be taken for the type of a b-tree page.
pub const MOST_PAGES: u32 = 1 << 24;
const WAL_HEADER_BYTES: u64 = 32;
const FRAME_HEADER_BYTES: usize = 24;
const PAGES_PER_READ: usize = 32;

/// Pages are numbered from 1.
#[derive(Clone)]
pub struct PageFile {
    file: Arc<File>,
    wal: PathBuf,
    page_size: usize,
}

impl PageFile {
    pub fn new(file: Arc<File>, path: &Path, page_size: usize) -> io::Result<Self> {
        let mut wal = path.canonicalize()?.into_os_string();
        wal.push("-wal");
        Ok(Self { file, wal: wal.into(), page_size })
    }

    pub fn pages_with_leftovers(&self) -> io::Result<Vec<u64>> {
        let count = self.file.metadata()?.len() / self.page_size as u64;
        let mut buffer = vec![0; PAGES_PER_READ * self.page_size];
        let mut found = Vec::new();
        for first in (1..=count).step_by(PAGES_PER_READ) {
            let pages = &mut buffer[..PAGES_PER_READ.min((count + 1 - first) as usize) * self.page_size];
            self.file.read_exact_at(pages, self.offset_of(first))?;
            let numbered = (first..).zip(pages.chunks(self.page_size));
            found.extend(numbered.filter_map(|(number, page)| leftovers(page).and(Some(number))));
        }
        Ok(found)
    }

    pub fn pages_in_wal(&self) -> io::Result<Vec<u64>> {
        let wal = File::open(&self.wal)?;
        let frames = (WAL_HEADER_BYTES..wal.metadata()?.len()).step_by(FRAME_HEADER_BYTES + self.page_size);
        let page_number = |frame| {
            let mut number = [0; 4];
            wal.read_exact_at(&mut number, frame).map(|()| u32::from_be_bytes(number).into())
        };
        frames.map(page_number).collect()
    }

    /// The caller holds the database's write lock. With an empty WAL, no checkpoint can then change a page either.
    pub fn blank(&self, numbers: Vec<u64>) -> io::Result<()> {
        if self.wal.metadata()?.len() > 0 {
            return Err(io::Error::other("another program is writing to it"));
        }
        let count = self.file.metadata()?.len() / self.page_size as u64;
        let mut page = vec![0; self.page_size];
        for number in numbers.into_iter().filter(|number| (1..=count).contains(number)) {
            self.file.read_exact_at(&mut page, self.offset_of(number))?;
            if let Some(gap) = leftovers(&page) {
                self.file.write_all_at(&vec![0; gap.len()], self.offset_of(number) + gap.start as u64)?;
            }
        }
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    fn offset_of(&self, number: u64) -> u64 {
        (number - 1) * self.page_size as u64
    }
}

/// Returns the gap of a b-tree page, unless it is blank. The first page holds only the schema, and is passed over.
fn leftovers(page: &[u8]) -> Option<Range<usize>> {
    let header_bytes = match page[0] {
        2 | 5 => 12,
        10 | 13 => 8,
        _ => return None,
    };
    let number_at = |offset: usize| usize::from(u16::from_be_bytes([page[offset], page[offset + 1]]));
    let cell_count = number_at(3);
    let first_cell = match number_at(5) {
        0 => 65_536,
        offset => offset,
    };
    let gap = header_bytes + 2 * cell_count..first_cell;
    page.get(gap.clone())?.iter().any(|byte| *byte != 0).then_some(gap)
}
