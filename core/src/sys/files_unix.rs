//! Files and default directories on Unix.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::identity;

/// Makes the names in a directory survive a loss of power.
pub(crate) fn sync_dir(dir: &Path) -> io::Result<()> {
    File::open(dir)?.sync_all()
}

/// Opens a file in a directory where others may have put a symlink or a pipe under its name.
pub(crate) fn open_plain(path: &Path, write: bool) -> io::Result<File> {
    OpenOptions::new().read(true).write(write).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

/// Lets every user read a file and only its owner write it, whatever the umask.
pub(crate) fn publish(file: &File) -> io::Result<()> {
    file.set_permissions(fs::Permissions::from_mode(0o644))
}

pub(crate) fn is_owned(metadata: &fs::Metadata) -> bool {
    metadata.uid() == identity::user()
}

pub(crate) fn is_writable(dir: &Path) -> bool {
    use rustix::fs::{Access, AtFlags, CWD, accessat};
    accessat(CWD, dir, Access::WRITE_OK | Access::EXEC_OK, AtFlags::EACCESS).is_ok()
}

/// Where a host's processes meet. It never depends on `$TMPDIR`, which differs between them.
pub(crate) fn default_runtime_dir() -> PathBuf {
    if is_writable(Path::new("/dev/shm")) { "/dev/shm" } else { "/tmp" }.into()
}

/// The user's directory for state, if the environment names one.
pub(crate) fn state_home() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    named.or_else(|| Some(std::env::home_dir()?.join(".local/state"))).filter(|dir| dir.is_absolute())
}

/// Shared directories for state when the user's own cannot be written, best first.
pub(crate) fn fallback_state_homes() -> Vec<PathBuf> {
    vec!["/var/tmp".into(), "/tmp".into()]
}

/// A nonzero number that differs between a file and any copy of it.
pub(crate) fn get_file_id(file: &File) -> io::Result<u64> {
    let metadata = file.metadata()?;
    // The birth time distinguishes files whose device and inode numbers were reused.
    let birth = metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let birth_ns = birth.map_or(0, |birth| birth.as_nanos() as u64);
    let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    Ok([metadata.dev(), metadata.ino(), birth_ns].into_iter().fold(0, mix).max(1))
}
