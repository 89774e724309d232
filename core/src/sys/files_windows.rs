//! Files and default directories on Windows, where a directory's access list does the work of modes and owners.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// Makes the names in a directory survive a loss of power.
pub(crate) fn sync_dir(dir: &Path) -> io::Result<()> {
    use std::os::windows::fs::OpenOptionsExt;
    use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_BACKUP_SEMANTICS;
    File::options().write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(dir)?.sync_all()
}

pub(crate) fn open_plain(path: &Path, write: bool) -> io::Result<File> {
    File::options().read(true).write(write).open(path)
}

/// A new file under `ProgramData` is already readable by every user and writable by its creator.
pub(crate) fn publish(_: &File) -> io::Result<()> {
    Ok(())
}

/// Another user's file cannot be opened for writing, so one that could be is taken as ours.
pub(crate) fn is_owned(_: &fs::Metadata) -> bool {
    true
}

pub(crate) fn is_writable(dir: &Path) -> bool {
    sync_dir(dir).is_ok()
}

fn program_data() -> PathBuf {
    std::env::var_os("ProgramData").unwrap_or_else(|| r"C:\ProgramData".into()).into()
}

/// Where a host's processes meet.
pub(crate) fn default_runtime_dir() -> PathBuf {
    program_data().join("rimeid")
}

/// The user's directory for state, if the environment names one.
pub(crate) fn state_home() -> Option<PathBuf> {
    std::env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|dir| dir.is_absolute())
}

/// Shared directories for state when the user's own cannot be written, best first.
pub(crate) fn fallback_state_homes() -> Vec<PathBuf> {
    vec![program_data()]
}

/// A nonzero number that differs between a file and any copy of it.
pub(crate) fn get_file_id(file: &File) -> io::Result<u64> {
    let information = winapi_util::file::information(file)?;
    Ok((information.volume_serial_number().rotate_left(32) ^ information.file_index()).max(1))
}
