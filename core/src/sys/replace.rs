//! Compare-and-swap on a file's name, with no lock that a stopped process could keep.
//!
//! A writer stages its file, removes every other file staged for the same name, checks the current
//! one, and renames. Of two writers, the one that staged later finds the other's file either still
//! staged, and removes it so that its rename fails, or already renamed, and fails its own check.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::sys::random;

/// A file waiting to take the place of `target`. It is removed if it never does.
pub(crate) struct Staged {
    path: PathBuf,
    target: PathBuf,
    /// What the names of all files staged for `target` start with.
    prefix: String,
}

impl Staged {
    fn name(staging: &Path, target: &Path) -> Self {
        let prefix = format!(".{}.", target.file_name().unwrap_or_default().display());
        let path = staging.join(format!("{prefix}{:016x}", random::next_u64()));
        Self { path, target: target.to_owned(), prefix }
    }

    /// Writes `bytes` to a new file in `staging`, which must be on `target`'s file system.
    pub(crate) fn write(staging: &Path, target: &Path, bytes: &[u8]) -> io::Result<(Self, File)> {
        let staged = Self::name(staging, target);
        let mut file = File::options().read(true).write(true).create_new(true).open(&staged.path)?;
        file.write_all(bytes)?;
        Ok((staged, file))
    }

    /// Stages the same bytes for another target, without a second wait for the disk.
    pub(crate) fn link(&self, target: &Path) -> io::Result<Self> {
        let staged = Self::name(self.staging(), target);
        fs::hard_link(&self.path, &staged.path)?;
        Ok(staged)
    }

    fn staging(&self) -> &Path {
        self.path.parent().expect("a staged file is in a directory")
    }

    /// Takes the target's place if `unchanged` says so and no other writer comes between.
    pub(crate) fn commit(self, unchanged: impl Fn() -> io::Result<bool>) -> io::Result<bool> {
        // A writer that has already lost must not invalidate the next one's try.
        yield_to_simulator();
        if !unchanged()? {
            return Ok(false);
        }
        yield_to_simulator();
        for entry in fs::read_dir(self.staging())? {
            let entry = entry?;
            yield_to_simulator();
            let is_competing = entry.file_name().as_encoded_bytes().starts_with(self.prefix.as_bytes());
            if is_competing && entry.path() != self.path {
                unless_missing(fs::remove_file(entry.path()))?;
            }
        }
        let is_unchanged = unchanged()?;
        yield_to_simulator();
        Ok(is_unchanged && unless_missing(fs::rename(&self.path, &self.target))?.is_some())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

/// Turns "no such file" into `None`.
pub(crate) fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn yield_to_simulator() {
    #[cfg(all(test, not(rimeid_loom)))]
    crate::sim::scheduler::step();
}
