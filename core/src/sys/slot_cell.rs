//! A replaceable value that is read with plain loads, in memory that is reused and not leaked.
//!
//! A paused reader may still point to a replaced value, and counting readers would cost more than a fast
//! path does. So values live in slots that are never freed. The `stable` part of a slot may be read at any time,
//! and a reader detects afterwards that it was replaced. The rest is read under a pin, which delays reuse.

use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use super::append_only_list::AppendOnlyList;
use super::{AtomicPtr, AtomicU64, fence};

struct Slot<S, T> {
    stable: S,
    pin_count: AtomicU64,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: `value` is written only by the thread that raised `pin_count` from 0, before it publishes the slot.
unsafe impl<S: Sync, T: Send + Sync> Sync for Slot<S, T> {}

/// Grows to the largest number of slots that were ever in use at once.
pub(crate) struct SlotPool<S, T>(AppendOnlyList<Slot<S, T>>);

impl<S, T> SlotPool<S, T> {
    pub(crate) const fn new() -> Self {
        Self(AppendOnlyList::new())
    }

    /// A free slot whose stable part `is_suitable`, or a new one. `initialize` gets the slot's previous value.
    pub(crate) fn acquire(
        &'static self,
        is_suitable: impl Fn(&S) -> bool,
        create: impl FnOnce() -> S,
        initialize: impl FnOnce(&S, Option<T>) -> T,
    ) -> Pinned<S, T> {
        let claim = |slot: &&Slot<S, T>| {
            slot.pin_count.load(Relaxed) == 0
                && is_suitable(&slot.stable)
                && slot.pin_count.compare_exchange(0, 1, Acquire, Relaxed).is_ok()
        };
        let new_slot = || {
            self.0.push(Slot { stable: create(), pin_count: AtomicU64::new(1), value: UnsafeCell::new(None) })
        };
        let slot = self.0.iter().find(claim).unwrap_or_else(new_slot);
        // A reader that sees any of the following writes also sees that the slot was replaced.
        fence(Release);
        // SAFETY: the slot is in no cell and had no pin, and `SlotCell::pin` reads only a slot that is in its cell.
        let value = unsafe { &mut *slot.value.get() };
        *value = Some(initialize(&slot.stable, value.take()));
        Pinned(slot)
    }
}

/// Keeps a slot from being reused.
pub(crate) struct Pinned<S: 'static, T: 'static>(&'static Slot<S, T>);

impl<S, T> Pinned<S, T> {
    #[inline(always)]
    pub(crate) fn stable(&self) -> &S {
        &self.0.stable
    }

    #[inline(always)]
    pub(crate) fn value(&self) -> &T {
        // SAFETY: a pinned slot is not written.
        unsafe { &*self.0.value.get() }.as_ref().expect("a pinned slot has a value")
    }

    fn as_ptr(pinned: Option<&Self>) -> *mut Slot<S, T> {
        pinned.map_or(ptr::null_mut(), |pinned| ptr::from_ref(pinned.0).cast_mut())
    }
}

impl<S, T> Clone for Pinned<S, T> {
    fn clone(&self) -> Self {
        self.0.pin_count.fetch_add(1, Relaxed);
        Self(self.0)
    }
}

impl<S, T> Drop for Pinned<S, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.pin_count.fetch_sub(1, AcqRel);
    }
}

pub(crate) struct SlotCell<S: 'static, T: 'static> {
    /// Holds one pin.
    current: AtomicPtr<Slot<S, T>>,
    replacement_count: AtomicU64,
}

impl<S: Sync, T: Send + Sync> SlotCell<S, T> {
    pub(crate) const fn new() -> Self {
        Self { current: AtomicPtr::new(ptr::null_mut()), replacement_count: AtomicU64::new(0) }
    }

    /// Applies `read` to the stable part, and discards the result if the cell was replaced meanwhile. `read` must
    /// be harmless on a slot that has been reused.
    #[inline(always)]
    pub(crate) fn read_optimistic<R>(&self, read: impl FnOnce(&S) -> Option<R>) -> Option<R> {
        let count_before = self.replacement_count.load(Acquire);
        // SAFETY: the pointer is null or points into a static pool.
        let output = read(&unsafe { self.current.load(Acquire).as_ref() }?.stable)?;
        fence(Acquire);
        (self.replacement_count.load(Relaxed) == count_before).then_some(output)
    }

    #[inline(always)]
    pub(crate) fn pin(&self) -> Option<Pinned<S, T>> {
        loop {
            // SAFETY: the pointer is null or points into a static pool.
            let slot = unsafe { self.current.load(Acquire).as_ref() }?;
            slot.pin_count.fetch_add(1, SeqCst);
            let pinned = Pinned(slot);
            if ptr::eq(self.current.load(SeqCst), slot) {
                return Some(pinned);
            }
        }
    }

    pub(crate) fn has_same_slot(&self, other: &Self) -> bool {
        self.current.load(Relaxed) == other.current.load(Relaxed)
    }
}

impl<S, T> SlotCell<S, T> {
    /// Stores `new` if the cell still holds `expected`, and returns whether it did.
    pub(crate) fn replace(&self, expected: Option<&Pinned<S, T>>, new: Option<Pinned<S, T>>) -> bool {
        let (expected, new_pointer) = (Pinned::as_ptr(expected), Pinned::as_ptr(new.as_ref()));
        let is_replaced = self.current.compare_exchange(expected, new_pointer, SeqCst, Relaxed).is_ok();
        if is_replaced {
            std::mem::forget(new);
            self.unpin_replaced(expected);
        }
        is_replaced
    }

    pub(crate) fn clear(&self) {
        self.unpin_replaced(self.current.swap(ptr::null_mut(), SeqCst));
    }

    fn unpin_replaced(&self, slot: *mut Slot<S, T>) {
        self.replacement_count.fetch_add(1, Release);
        // SAFETY: the pointer is null or points into a static pool, and this takes over the cell's pin.
        drop(unsafe { slot.as_ref() }.map(Pinned));
    }
}

impl<S, T> Drop for SlotCell<S, T> {
    fn drop(&mut self) {
        self.clear();
    }
}
