//! A cell that is read with one load, because no value that it ever held is freed before it is.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering;

use super::AtomicPtr;

/// A lock-free list whose values live as long as it does.
pub struct AppendOnlyList<T> {
    head: AtomicPtr<Node<T>>,
    owns: PhantomData<std::sync::Arc<T>>,
}

struct Node<T> {
    value: T,
    older: *mut Node<T>,
}

impl<T> AppendOnlyList<T> {
    /// An empty list.
    #[allow(clippy::new_without_default, reason = "lists are statics or private fields")]
    pub const fn new() -> Self {
        Self { head: AtomicPtr::new(ptr::null_mut()), owns: PhantomData }
    }

    /// The newest value.
    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: the pointer is null or came from a box that only `drop` and `leak_unless` give up.
        unsafe { self.head.load(Ordering::Acquire).as_ref() }.map(|node| &node.value)
    }

    /// Every value, newest first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        // SAFETY: as in `get`; a published node's link never changes.
        let dereference = |node: *mut Node<T>| unsafe { node.as_ref() };
        std::iter::successors(dereference(self.head.load(Ordering::Acquire)), move |node| {
            dereference(node.older)
        })
        .map(|node| &node.value)
    }

    /// Adds `value` unless `should_keep` accepts the newest value, and returns the newest.
    pub(crate) fn push_unless(&self, should_keep: impl Fn(&T) -> bool, value: T) -> &T {
        let node = Box::into_raw(Box::new(Node { value, older: self.head.load(Ordering::Acquire) }));
        // SAFETY: `node` is unshared until the exchange publishes it, and then lives as long as
        // `self`, as do the nodes that the head has pointed to.
        unsafe {
            loop {
                if let Some(newest) = (*node).older.as_ref().filter(|newest| should_keep(&newest.value)) {
                    drop(Box::from_raw(node));
                    return &newest.value;
                }
                match self.head.compare_exchange((*node).older, node, Ordering::AcqRel, Ordering::Acquire) {
                    Ok(_) => return &(*node).value,
                    Err(newest) => (*node).older = newest,
                }
            }
        }
    }

    /// Adds `value` as the newest.
    pub fn push(&self, value: T) -> &T {
        self.push_unless(|_| false, value)
    }

    /// Empties the list. Values are dropped, newest first, up to the first that is not `is_owned`.
    pub(crate) fn leak_unless(&mut self, is_owned: impl Fn(&T) -> bool) {
        let mut next = self.head.swap(ptr::null_mut(), Ordering::Acquire);
        // SAFETY: each pointer came from a box, and `&mut self` shows that nobody borrows a value.
        unsafe {
            while next.as_ref().is_some_and(|node| is_owned(&node.value)) {
                next = Box::from_raw(next).older;
            }
        }
    }
}

impl<T> Drop for AppendOnlyList<T> {
    fn drop(&mut self) {
        self.leak_unless(|_| true);
    }
}
