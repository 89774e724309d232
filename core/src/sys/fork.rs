//! State that a forked child must not use.
//!
//! It hangs off words that read as zero in a child. Linux wipes them itself, so a raw `fork` system call is
//! detected too; elsewhere a fork handler does.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use super::append_only_list::AppendOnlyList;

const WORD_COUNT: usize = 4096;
type Words = [AtomicU64; WORD_COUNT];

/// Stands in for the words until they are mapped. It is never written.
static ZERO: AtomicU64 = AtomicU64::new(0);
/// The first word is the process's epoch, and the others belong to [`ForkWord`]s.
static FIRST_WORD: AtomicPtr<AtomicU64> = AtomicPtr::new((&raw const ZERO).cast_mut());
static IS_ALLOCATED: [AtomicBool; WORD_COUNT] = [const { AtomicBool::new(false) }; WORD_COUNT];

fn get_words() -> &'static Words {
    let unmapped = (&raw const ZERO).cast_mut();
    if FIRST_WORD.load(Acquire) == unmapped {
        let mapping =
            memmap2::MmapOptions::new().len(size_of::<Words>()).map_anon().expect("32 KiB can be mapped");
        let mapping = memmap2::MmapRaw::from(mapping);
        #[cfg(target_os = "linux")]
        // SAFETY: the range is this mapping. Kernels before 4.14 refuse, and the fork handler covers them.
        unsafe {
            libc::madvise(mapping.as_mut_ptr().cast(), mapping.len(), libc::MADV_WIPEONFORK)
        };
        // Two threads may both register the handler, since a lock could be inherited while held.
        #[cfg(unix)]
        {
            // SAFETY: the handler is a plain function, and libc forgets it if this library is unloaded.
            let status = unsafe { libc::pthread_atfork(None, None, Some(wipe_in_child)) };
            assert_eq!(status, 0, "no memory for a fork handler");
        }
        if FIRST_WORD.compare_exchange(unmapped, mapping.as_mut_ptr().cast(), AcqRel, Acquire).is_ok() {
            std::mem::forget(mapping);
        }
    }
    // SAFETY: it now points to a zero-initialized mapping of this size, which is never unmapped.
    unsafe { &*FIRST_WORD.load(Acquire).cast() }
}

#[cfg(unix)]
extern "C" fn wipe_in_child() {
    if get_epoch() != 0 {
        get_words()[0].store(0, Relaxed);
        clear_words();
    }
}

/// Sets every [`ForkWord`] to zero.
pub(crate) fn clear_words() {
    let allocated =
        get_words().iter().zip(&IS_ALLOCATED).filter(|(_, is_allocated)| is_allocated.load(Relaxed));
    allocated.for_each(|(word, _)| word.store(0, SeqCst));
}

/// The word's value. If that is zero, it first gets one that no word of this process or its ancestors has had.
pub(crate) fn get_or_assign(word: &AtomicU64) -> u64 {
    static LAST_VALUE: AtomicU64 = AtomicU64::new(0);
    let mut value = word.load(SeqCst);
    if value == 0 {
        let unique = LAST_VALUE.fetch_add(1, Relaxed) + 1;
        value = word.compare_exchange(0, unique, SeqCst, SeqCst).err().unwrap_or(unique);
    }
    value
}

/// A number that differs between a process and its ancestors; 0 until [`init_epoch`] has run in this process.
#[inline(always)]
pub(crate) fn get_epoch() -> u64 {
    // SAFETY: it points to `ZERO`, or into a mapping that is never unmapped.
    unsafe { &*FIRST_WORD.load(Acquire) }.load(Relaxed)
}

pub(crate) fn init_epoch() -> u64 {
    get_or_assign(&get_words()[0])
}

/// A word that is zero at first and again in each forked child.
pub(crate) struct ForkWord {
    index: usize,
}

impl ForkWord {
    /// `None` if all 4,095 are in use.
    pub(crate) fn allocate() -> Option<Self> {
        let acquire =
            |index: &usize| IS_ALLOCATED[*index].compare_exchange(false, true, Acquire, Relaxed).is_ok();
        (1..WORD_COUNT)
            .filter(|index| !IS_ALLOCATED[*index].load(Relaxed))
            .find(acquire)
            .map(|index| Self { index })
    }

    /// The word of `owner`; without one, a word that must stay zero.
    pub(crate) fn get_or_zero(owner: Option<&Self>) -> &'static AtomicU64 {
        // The handler wipes only a process that has an epoch.
        init_epoch();
        owner.map_or(&ZERO, |owner| &get_words()[owner.index])
    }
}

impl Drop for ForkWord {
    fn drop(&mut self) {
        get_words()[self.index].store(0, SeqCst);
        IS_ALLOCATED[self.index].store(false, Release);
    }
}

/// A value that each process creates for itself. A child never locks or drops its parent's: a lock may
/// have been held at the fork, and a dropped connection would send its close message on the parent's socket.
pub(crate) struct PerProcess<T>(AppendOnlyList<(u64, T)>);

impl<T> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(AppendOnlyList::new())
    }
}

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Default> PerProcess<T> {
    #[inline]
    pub(crate) fn get(&self) -> &T {
        match self.0.get() {
            Some((epoch, value)) if *epoch == get_epoch() => value,
            _ => self.create_value(),
        }
    }

    #[cold]
    fn create_value(&self) -> &T {
        let current_epoch = init_epoch();
        let (_, value) =
            self.0.push_unless(|(epoch, _)| *epoch == current_epoch, (current_epoch, T::default()));
        value
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        self.0.leak_unless(|(epoch, _)| *epoch == get_epoch());
    }
}
