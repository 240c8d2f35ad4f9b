//! The encoding that a project's `.editorconfig` files declare for a file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ec4rs::{ConfigParser, Properties, PropertiesSource};

use crate::Charset;
use crate::buffer::BOM;

const FILE_LIMIT: u64 = 1 << 20;

impl Charset {
    /// The declared encoding of the file at `path`, which holds `bytes`. The default is UTF-8. This function blocks.
    pub fn declared_for(path: &Path, bytes: &[u8]) -> Self {
        // A byte order mark is the file's own declaration.
        if [BOM, b"\xff\xfe", b"\xfe\xff"].iter().any(|mark| bytes.starts_with(mark)) {
            return Self::Utf8;
        }
        charset_property(path).and_then(|name| Self::named(&name)).unwrap_or_default()
    }
}

/// The nearest `.editorconfig` that sets the property wins.
fn charset_property(path: &Path) -> Option<String> {
    for folder in path.ancestors().skip(1) {
        // A repository could make the name a link to a FIFO or to an endless device.
        let config = Some(folder.join(".editorconfig")).filter(|config| config.is_file());
        let Some(file) = config.and_then(|config| File::open(config).ok()) else { continue };
        let Ok(mut parser) = ConfigParser::new_buffered(file.take(FILE_LIMIT)) else { continue };
        let mut properties = Properties::new();
        // The sections before a malformed line still count.
        let _ = parser.apply_to(&mut properties, path.strip_prefix(folder).ok()?);
        let name = properties.get_raw_for_key("charset").into_option();
        if name.is_some() || parser.is_root {
            return name.map(Into::into);
        }
    }
    None
}
