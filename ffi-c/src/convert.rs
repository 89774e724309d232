//! Conversions between C's strings, arrays and buffers and Rust's types.

use std::ffi::{CStr, c_char};

use rimeid::{Error, ErrorKind, Options, Stat, Stats};

use crate::status::{CallResult, Failure};

/// Unwraps a pointer argument, or fails with its name.
macro_rules! required {
    ($($name:ident),+) => {
        $(let $name = $name.ok_or($crate::status::Failure::NullPointer(stringify!($name)))?;)+
    };
}
pub(crate) use required;

/// Puts a new object in `out`, whose old content may be uninitialised and is not dropped.
pub(crate) fn create_object<T>(
    out: Option<&mut *mut T>,
    create: impl FnOnce() -> CallResult<T>,
) -> CallResult {
    required!(out);
    *out = Box::into_raw(Box::new(create()?));
    Ok(())
}

/// Reads the argument called `name`. `text` is NULL or a C string that outlives `'a`.
pub(crate) unsafe fn read_string<'a>(text: *const c_char, name: &'static str) -> CallResult<&'a str> {
    if text.is_null() {
        return Err(Failure::NullPointer(name));
    }
    // SAFETY: it is not NULL, so it is a C string.
    let text = unsafe { CStr::from_ptr(text) }.to_str();
    Ok(text.map_err(|_| Error::new(ErrorKind::InvalidOption, format!("`{name}` must be UTF-8")))?)
}

/// Reads `key=value` strings. `pairs` is NULL or an array of C strings that ends with NULL.
pub(crate) unsafe fn read_options(mut pairs: *const *const c_char) -> CallResult<Options> {
    let mut options = Options::new();
    // SAFETY: the loop stops at the array's NULL, and the elements before it are C strings.
    unsafe {
        while !pairs.is_null() && !pairs.read().is_null() {
            options.set_pair(read_string(pairs.read(), "options")?)?;
            pairs = pairs.add(1);
        }
    }
    Ok(options)
}

/// A caller's buffer, which may be uninitialised.
pub(crate) struct Buffer {
    start: *mut u8,
    size: usize,
}

impl Buffer {
    /// `start` is NULL or has `size` writable bytes while the buffer lives.
    pub(crate) unsafe fn new<Byte>(start: *mut Byte, size: usize) -> Self {
        Self { start: start.cast(), size }
    }

    /// Fails unless `size` bytes can be written.
    #[inline]
    pub(crate) fn require_size(&self, size: usize) -> CallResult {
        if self.start.is_null() {
            return Err(Failure::NullPointer("buffer"));
        }
        if self.size < size { Err(Failure::BufferTooSmall(size)) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn write_bytes(self, bytes: &[u8]) -> CallResult {
        self.require_size(bytes.len())?;
        // SAFETY: there is room, and `bytes` is Rust's memory, so the two cannot overlap.
        unsafe { self.start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    #[inline]
    pub(crate) fn write_text(self, text: &[u8]) -> CallResult {
        self.require_size(text.len() + 1)?;
        // SAFETY: there is room for the terminator.
        unsafe { self.start.add(text.len()).write(0) };
        self.write_bytes(text)
    }

    /// Writes text whose size the caller cannot know, and sets `needed` even if the text does not fit.
    pub(crate) fn write_sized(self, text: &str, needed: Option<&mut usize>) -> CallResult {
        if let Some(needed) = needed {
            *needed = text.len() + 1;
        }
        if self.size == 0 {
            Err(Failure::BufferTooSmall(text.len() + 1))
        } else {
            self.write_text(text.as_bytes())
        }
    }
}

/// Returns the statistic `name` if it is an integer or a boolean.
pub(crate) fn get_numeric_stat(stats: &Stats, name: &str) -> CallResult<i64> {
    match stats.get(name) {
        Some(&Stat::Int(value)) => Ok(value),
        Some(&Stat::Bool(value)) => Ok(value.into()),
        Some(Stat::None) => Err(Failure::NoValue),
        _ => {
            let numeric = stats.iter().filter(|(_, stat)| matches!(stat, Stat::Int(_) | Stat::Bool(_)));
            let names = numeric.map(|(name, _)| name).collect::<Vec<_>>().join(", ");
            let message = format!("{name:?} is not a numeric statistic: use one of {names}");
            Err(Error::new(ErrorKind::InvalidOption, message).into())
        }
    }
}
