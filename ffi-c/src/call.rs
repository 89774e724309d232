//! The C boundary: catches panics, and passes warnings to the callback on the caller's thread.

use std::ffi::{CString, c_char, c_void};

use rimeid::binding::warnings::{self, Level};
use rimeid::binding::{AppendOnlyList, catch_panic};

use crate::status::{CallResult, Failure, rimeid_status};

/// Runs a call that neither waits nor warns.
#[inline]
pub(crate) fn run_call(call: impl FnOnce() -> CallResult) -> rimeid_status {
    catch_panic(call).map_or_else(Failure::record, |()| rimeid_status::RIMEID_OK)
}

/// Runs a call that may wait or warn.
pub(crate) fn run_blocking_call(call: impl FnOnce() -> CallResult) -> rimeid_status {
    #[cfg(target_os = "linux")]
    let _uncancellable = cancellation::Deferred::new();
    run_call(|| {
        let outcome = call();
        // Before the failure is recorded, since the callback may make calls of its own.
        warnings::drain(invoke_callback);
        outcome
    })
}

/// `pthread_cancel` unwinds a thread that sleeps, and unwinding it through Rust would abort the process.
/// cbindgen:ignore
#[cfg(target_os = "linux")]
mod cancellation {
    use std::ffi::c_int;

    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: c_int, old: &mut c_int) -> c_int;
    }

    const PTHREAD_CANCEL_DISABLE: c_int = 1;

    /// Defers a cancellation until the thread's first cancellation point after the drop.
    pub(super) struct Deferred(c_int);

    impl Deferred {
        pub(super) fn new() -> Self {
            let mut old = 0;
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut old);
            Self(old)
        }
    }

    impl Drop for Deferred {
        fn drop(&mut self) {
            pthread_setcancelstate(self.0, &mut 0);
        }
    }
}

/// The severity of a warning.
#[repr(C)]
pub enum rimeid_level {
    /// A fault that needs an operator, such as a deleted lease record.
    RIMEID_LEVEL_ERROR = 1,
    /// A fault that was tolerated, such as a clock rollback.
    RIMEID_LEVEL_WARNING = 2,
    /// A recovery from a fault.
    RIMEID_LEVEL_INFO = 3,
}

/// Receives a warning. `message` lasts until it returns. It may call rimeid, and must not throw or longjmp.
pub type rimeid_warning_callback =
    Option<unsafe extern "C" fn(context: *mut c_void, level: rimeid_level, message: *const c_char)>;

struct Listener {
    callback: rimeid_warning_callback,
    /// The address of the context, whose provenance is exposed.
    context: usize,
}

/// Another thread may still be using a replaced listener, and a fork could copy a lock while it is held.
static LISTENERS: AppendOnlyList<Listener> = AppendOnlyList::new();

fn invoke_callback(level: Level, message: &str) {
    let Some(&Listener { callback: Some(callback), context }) = LISTENERS.get() else { return };
    let level = match level {
        Level::Error => rimeid_level::RIMEID_LEVEL_ERROR,
        Level::Warn => rimeid_level::RIMEID_LEVEL_WARNING,
        _ => rimeid_level::RIMEID_LEVEL_INFO,
    };
    let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
    // SAFETY: the caller of `rimeid_set_warning_callback` guarantees that `callback` and `context` are valid.
    unsafe { callback(context as *mut c_void, level, message.as_ptr()) }
}

/// Sends warnings to `callback`, or nowhere if it is NULL, as at the start. It runs inside calls to
/// rimeid, on the threads that make them and possibly on several at once, never on a thread of rimeid's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_set_warning_callback(
    callback: rimeid_warning_callback,
    context: *mut c_void,
) {
    LISTENERS.push(Listener { callback, context: context as usize });
    warnings::enable_queue();
}

/// The library's version, such as "1.2.3". The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Panics inside the boundary. The feature `test-hooks` is off in the shipped library.
/// cbindgen:ignore
#[cfg(feature = "test-hooks")]
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_panic_for_test() -> rimeid_status {
    run_blocking_call(|| panic!("deliberate test panic"))
}
