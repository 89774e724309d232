//! Who and where this process is.

use std::io;

/// The effective user.
#[cfg(unix)]
pub(crate) fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// A number for the user, which is never root's 0.
#[cfg(windows)]
pub(crate) fn user() -> u32 {
    crc32fast::hash(std::env::var_os("USERNAME").unwrap_or_default().as_encoded_bytes()) | 1
}

#[cfg(unix)]
pub(crate) fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

#[cfg(windows)]
pub(crate) fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}

/// Text that differs between machines, and between two boots of one.
#[cfg(target_os = "linux")]
pub(crate) fn boot() -> io::Result<String> {
    Ok(std::fs::read_to_string("/proc/sys/kernel/random/boot_id")?.trim().to_owned())
}

/// Text that differs between machines, and between two boots of one.
#[cfg(target_vendor = "apple")]
pub(crate) fn boot() -> io::Result<String> {
    let (name, mut text, mut length) = (c"kern.bootsessionuuid", [0_u8; 64], 64);
    // SAFETY: the call writes at most `length` bytes to `text`, and sets nothing.
    match unsafe {
        libc::sysctlbyname(name.as_ptr(), text.as_mut_ptr().cast(), &mut length, std::ptr::null_mut(), 0)
    } {
        0 => Ok(String::from_utf8_lossy(&text).trim_end_matches('\0').to_owned()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Text that differs between machines, and between two boots of one.
#[cfg(windows)]
pub(crate) fn boot() -> io::Result<String> {
    use windows_sys::Win32::System::Registry::{HKEY_LOCAL_MACHINE, RRF_RT_REG_DWORD, RegGetValueW};
    use windows_sys::w;
    let key =
        w!("SYSTEM\\CurrentControlSet\\Control\\Session Manager\\Memory Management\\PrefetchParameters");
    let (mut boots, mut length) = (0_u32, 4);
    let (kind, data) = (std::ptr::null_mut(), (&raw mut boots).cast());
    // SAFETY: the names end in NUL, and the call writes at most `length` bytes to `boots`.
    match unsafe {
        RegGetValueW(HKEY_LOCAL_MACHINE, key, w!("BootId"), RRF_RT_REG_DWORD, kind, data, &mut length)
    } {
        0 => Ok(format!("{}-{boots}", host_name())),
        code => Err(io::Error::from_raw_os_error(code as i32)),
    }
}
