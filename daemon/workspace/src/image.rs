//! The exact state of a file or a link: all that undo needs to bring it back.

/// The type bits of `st_mode`.
const TYPE_BITS: u32 = 0o170_000;
const REGULAR: u32 = 0o100_000;
const LINK: u32 = 0o120_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Image {
    /// The content of a file, or the target of a link.
    pub bytes: Vec<u8>,
    pub mode: Mode,
}

/// The type and the permissions, as in `st_mode`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Mode(pub u32);

impl Mode {
    /// A link's permissions have no effect, and differ between systems.
    pub const LINK: Self = Self(LINK);

    pub fn regular(permissions: u32) -> Self {
        Self(REGULAR | (permissions & !TYPE_BITS))
    }

    pub fn is_link(self) -> bool {
        self.0 & TYPE_BITS == LINK
    }

    pub fn permissions(self) -> u32 {
        self.0 & !TYPE_BITS
    }
}

impl Image {
    /// Whether the file has lines. A link and a file with a NUL have none.
    pub fn is_text(&self) -> bool {
        !self.mode.is_link() && !self.bytes.contains(&0)
    }
}
