//! The keys of records.

use std::fmt::{self, Write};

/// The key of a record: a directory such as `namespaces/default/workers`, and a name in it.
///
/// Both use only `a-z`, `0-9`, `-`, `_` and `~`, and the directory also `/` between its parts, so
/// they mean the same in every path, URL, collation and file system. A name has at most 120 bytes
/// and a directory at most 160. A directory's path is never also a record's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    /// The directory, with no slash at either end.
    pub dir: String,
    /// The record's name in it.
    pub name: String,
}

const MAX_NAME_BYTES: usize = 120;

impl Key {
    /// The key for a user's `name` in `dir`.
    pub fn new(dir: &str, name: &str) -> Self {
        Self { dir: dir.to_owned(), name: Self::escape(name) }
    }

    /// Writes every other byte as `~xx`. A long result is truncated and ends in `~~` and a hash.
    pub(crate) fn escape(text: &str) -> String {
        let mut name = String::new();
        for byte in text.bytes() {
            match byte {
                b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' => name.push(byte.into()),
                _ => _ = write!(name, "~{byte:02x}"),
            }
        }
        if name.len() > MAX_NAME_BYTES {
            name.truncate(MAX_NAME_BYTES - 34);
            _ = write!(name, "~~{:032x}", digest(text));
        }
        name
    }

    /// Reverses [`escape`](Self::escape). A truncated name cannot be reversed, and is returned unchanged.
    pub(crate) fn unescape(name: &str) -> String {
        let encoded = name.replace('~', "%");
        let text = percent_encoding::percent_decode_str(&encoded).decode_utf8_lossy();
        if Self::escape(&text) == name { text.into_owned() } else { name.to_owned() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.dir, self.name)
    }
}

/// A hash that is the same in every release, for names.
pub(crate) fn digest(text: &str) -> u128 {
    uuid::Uuid::new_v5(&uuid::Uuid::nil(), text.as_bytes()).as_u128()
}
