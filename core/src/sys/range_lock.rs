//! Shared one-byte locks on a directory. They exclude nobody: they are a set of numbers that other processes can
//! list, that outlives the directory's files, and that the kernel clears when a process ends.
//!
//! Only Linux has them. Elsewhere, and on a file system that refuses them, the set is empty.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::files::get_file_id;
use super::fork::{self, PerProcess};

/// One descriptor for each directory, however many locks the process holds on it.
struct LockedDirectory {
    file: File,
    count_by_offset: BTreeMap<i64, usize>,
}

fn lock_directories() -> MutexGuard<'static, BTreeMap<u64, LockedDirectory>> {
    static DIRECTORIES: PerProcess<Mutex<BTreeMap<u64, LockedDirectory>>> = PerProcess::new();
    DIRECTORIES.get().lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct RangeLock {
    directory_id: u64,
    offset: i64,
    epoch: u64,
}

impl RangeLock {
    /// `offset` must be even, because the kernel merges adjacent locks.
    pub(crate) fn acquire(path: &Path, offset: i64) -> Option<Self> {
        let file = File::open(path).ok()?;
        let (directory_id, mut directories) = (get_file_id(&file).ok()?, lock_directories());
        control(
            directories.get(&directory_id).map_or(&file, |open| &open.file),
            Command::Lock,
            offset..offset + 1,
        )?;
        let directory = directories
            .entry(directory_id)
            .or_insert(LockedDirectory { file, count_by_offset: BTreeMap::new() });
        *directory.count_by_offset.entry(offset).or_default() += 1;
        Some(Self { directory_id, offset, epoch: fork::get_epoch() })
    }
}

impl Drop for RangeLock {
    fn drop(&mut self) {
        let mut directories = lock_directories();
        let Some(directory) =
            directories.get_mut(&self.directory_id).filter(|_| self.epoch == fork::get_epoch())
        else {
            return;
        };
        let count = directory.count_by_offset.entry(self.offset).or_insert(1);
        *count -= 1;
        if *count == 0 {
            directory.count_by_offset.remove(&self.offset);
            control(&directory.file, Command::Unlock, self.offset..self.offset + 1);
        }
        if directory.count_by_offset.is_empty() {
            directories.remove(&self.directory_id);
        }
    }
}

/// The offsets in `range` that any process has locked, this one included.
pub(crate) fn list_locks(path: &Path, range: Range<i64>) -> Vec<i64> {
    let Ok(file) = File::open(path) else { return Vec::new() };
    let (mut offsets, mut unsearched) = (Vec::new(), vec![range]);
    while let Some(range) = unsearched.pop() {
        // A longer lock is some other program's, and hides what is under it.
        if let Some(locked) = Some(&range)
            .filter(|range| !range.is_empty())
            .and_then(|range| control(&file, Command::Find, range.clone()))
        {
            offsets.extend((locked.end - locked.start == 1).then_some(locked.start));
            unsearched.extend([range.start..locked.start, locked.end..range.end]);
        }
    }
    offsets
}

enum Command {
    Lock,
    Unlock,
    Find,
}

/// The range of the lock that was taken or found.
#[cfg(target_os = "linux")]
fn control(file: &File, command: Command, range: Range<i64>) -> Option<Range<i64>> {
    use std::os::fd::AsRawFd;
    let (operation, kind) = match command {
        Command::Lock => (libc::F_OFD_SETLK, libc::F_RDLCK),
        Command::Unlock => (libc::F_OFD_SETLK, libc::F_UNLCK),
        Command::Find => (libc::F_OFD_GETLK, libc::F_WRLCK),
    };
    let mut lock = libc::flock {
        l_type: kind as _,
        l_whence: libc::SEEK_SET as _,
        l_start: range.start,
        l_len: range.end - range.start,
        l_pid: 0,
    };
    // SAFETY: the call reads and writes one `flock`.
    let succeeded = unsafe { libc::fcntl(file.as_raw_fd(), operation, &mut lock) } == 0;
    let end = if lock.l_len == 0 { i64::MAX } else { lock.l_start.saturating_add(lock.l_len) };
    (succeeded && lock.l_type != libc::F_UNLCK as libc::c_short).then_some(lock.l_start..end)
}

#[cfg(not(target_os = "linux"))]
fn control(_: &File, _: Command, _: Range<i64>) -> Option<Range<i64>> {
    None
}
