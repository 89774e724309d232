//! A struct in memory that processes share.

use std::any::Any;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::ptr::NonNull;

/// A type that can live in a file.
///
/// # Safety
///
/// It must be `repr(C)`, have no padding, and be valid for any bytes; and every field that is
/// written after the file is published must be atomic.
pub(crate) unsafe trait Plain: Sync + Send + Sized + 'static {
    /// The bytes of a value that no other thread has yet.
    fn as_bytes(&mut self) -> &[u8] {
        // SAFETY: there is no padding, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts((&raw const *self).cast(), size_of::<Self>()) }
    }

    /// A copy of the value at the start of a file. Bytes past the file's end read as zero.
    fn read_from(file: &File) -> io::Result<Self> {
        let mut bytes = Vec::with_capacity(size_of::<Self>());
        file.take(size_of::<Self>() as u64).read_to_end(&mut bytes)?;
        bytes.resize(size_of::<Self>(), 0);
        // SAFETY: the buffer is long enough, and any bytes are valid.
        Ok(unsafe { bytes.as_ptr().cast::<Self>().read_unaligned() })
    }
}

/// A pointer to a shared value, with whatever keeps it alive.
pub(crate) struct Mapped<T> {
    value: NonNull<T>,
    /// Open until the mapping becomes permanent.
    file: Option<File>,
    _owner: Box<dyn Any + Send + Sync>,
}

// SAFETY: it gives out only shared references to a value that is `Sync`.
unsafe impl<T: Plain> Send for Mapped<T> {}
// SAFETY: as above.
unsafe impl<T: Plain> Sync for Mapped<T> {}

impl<T: Plain> Mapped<T> {
    /// Maps the start of a file. The value must fit in one page, and the file's first bytes must have been
    /// written, not just its length set: touching a hole on a full tmpfs raises `SIGBUS`.
    pub(crate) fn file(file: File) -> io::Result<Self> {
        const { assert!(size_of::<T>() <= 4096) };
        if file.metadata()?.len() < size_of::<T>() as u64 {
            file.set_len(size_of::<T>() as u64)?;
        }
        let map = memmap2::MmapOptions::new().len(size_of::<T>()).map_raw(&file)?;
        let value = NonNull::new(map.as_mut_ptr().cast()).expect("a mapping is never at address 0");
        Ok(Self { value, file: Some(file), _owner: Box::new(map) })
    }

    /// A value on the heap. The caller keeps it alive for as long as any thread may read its address.
    #[cfg(test)]
    pub(crate) fn in_memory(value: std::sync::Arc<T>) -> Self {
        Self { value: NonNull::from(&*value), file: None, _owner: Box::new(value) }
    }

    /// Takes the place of `previous`, whose address stays readable for threads that still hold it: on Unix it
    /// is remapped to this file, and elsewhere it is leaked.
    pub(crate) fn succeed(mut self, previous: Option<Self>) -> Self {
        let (Some(file), Some(previous)) = (self.file.take(), previous) else { return self };
        #[cfg(unix)]
        {
            use rustix::mm::{MapFlags, ProtFlags, mmap};
            let (address, access) = (previous.value.as_ptr().cast(), ProtFlags::READ | ProtFlags::WRITE);
            // SAFETY: this atomically replaces a mapping that `previous` owns by another of a `T`.
            if unsafe { mmap(address, size_of::<T>(), access, MapFlags::SHARED | MapFlags::FIXED, &file, 0) }
                .is_ok()
            {
                return previous;
            }
        }
        drop(file);
        std::mem::forget(previous);
        self
    }
}

impl<T: Plain> Deref for Mapped<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the owner keeps the memory alive, a page is aligned for any `T`, and any bytes are valid.
        unsafe { self.value.as_ref() }
    }
}
