//! The table of native objects that this thread's JavaScript refers to by index.

use std::cell::RefCell;

use napi_derive::napi;
use rimeid::binding::NativeObject;
use rimeid::{Error, ErrorKind};

struct Table {
    slots: Vec<Option<NativeObject>>,
    free_handles: Vec<u32>,
}

thread_local! {
    // A worker thread's objects are dropped when it exits.
    static TABLE: RefCell<Table> = const { RefCell::new(Table { slots: Vec::new(), free_handles: Vec::new() }) };
}

/// Stores `object` until the returned handle is freed.
pub(crate) fn insert(object: NativeObject) -> u32 {
    TABLE.with_borrow_mut(|table| {
        let handle = table.free_handles.pop().unwrap_or_else(|| {
            table.slots.push(None);
            table.slots.len() as u32 - 1
        });
        table.slots[handle as usize] = Some(object);
        handle
    })
}

/// Passes the object of `handle` to `read`, which must not call JavaScript. Never panics.
#[inline(always)]
pub(crate) fn with_object<T>(handle: u32, read: impl FnOnce(&NativeObject) -> Option<T>) -> Option<T> {
    TABLE.try_with(|table| read(table.try_borrow().ok()?.slots.get(handle as usize)?.as_ref()?)).ok()?
}

/// Returns a clone of the object of `handle`.
pub(crate) fn get(handle: u32) -> rimeid::Result<NativeObject> {
    with_object(handle, |object| Some(object.clone())).ok_or_else(invalid_handle_error)
}

/// Returns the error for a handle that is unknown, or whose object has the wrong type.
pub(crate) fn invalid_handle_error() -> Error {
    Error::new(ErrorKind::Internal, "a method was called on an object of the wrong type")
}

/// Drops the object of `handle`, after JavaScript has collected its owner.
#[napi(catch_unwind)]
pub fn free_handle(handle: u32) {
    TABLE.with_borrow_mut(|table| {
        if table.slots.get_mut(handle as usize).and_then(Option::take).is_some() {
            table.free_handles.push(handle);
        }
    });
}
