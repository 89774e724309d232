//! Status codes, and the calling thread's last error.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};

use rimeid::{Error, ErrorKind};

/// The result of a call. The numbers never change. Those from 1 to 99 are the error kinds of every language.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum rimeid_status {
    /// Success.
    RIMEID_OK = 0,
    /// An option or argument is unknown, malformed or out of range.
    RIMEID_INVALID_OPTION = 1,
    /// A value is not an ID.
    RIMEID_INVALID_ID = 2,
    /// Neither `worker` nor `coordinator` is set.
    RIMEID_WORKER_REQUIRED = 3,
    /// Another host is using the requested worker.
    RIMEID_WORKER_IN_USE = 4,
    /// Every worker in `worker_range` is leased.
    RIMEID_NO_FREE_WORKER = 5,
    /// The namespace or order-number name was first used with another format.
    RIMEID_LAYOUT_MISMATCH = 6,
    /// The clock went back further than `max_rollback`.
    RIMEID_CLOCK_MOVED_BACK = 7,
    /// This host's clock is over a minute ahead of the store's.
    RIMEID_CLOCK_SKEW = 8,
    /// The layout, sequence or period has no numbers left.
    RIMEID_EXHAUSTED = 9,
    /// The store cannot be reached, or refused the request.
    RIMEID_STORE_UNAVAILABLE = 10,
    /// The store could lose a write, or holds a corrupt record.
    RIMEID_STORE_UNSAFE = 11,
    /// A counter is below a number that it gave before.
    RIMEID_STORE_WENT_BACK = 12,
    /// The sequence does not exist.
    RIMEID_UNKNOWN_SEQUENCE = 13,
    /// A fault in rimeid, a caught panic included, or a resource that the operating system refused.
    RIMEID_INTERNAL = 14,
    /// A `try` function would have had to wait. The store request has been started: call it again.
    RIMEID_WOULD_BLOCK = 100,
    /// A required pointer is NULL.
    RIMEID_NULL_POINTER = 101,
    /// A buffer is too small. No ID was consumed.
    RIMEID_BUFFER_TOO_SMALL = 102,
    /// The statistic has no value at present.
    RIMEID_NO_VALUE = 103,
}

use rimeid_status::*;

const NAMES: &[(rimeid_status, &CStr)] = &[
    (RIMEID_OK, c"Ok"),
    (RIMEID_INVALID_OPTION, c"InvalidOption"),
    (RIMEID_INVALID_ID, c"InvalidId"),
    (RIMEID_WORKER_REQUIRED, c"WorkerRequired"),
    (RIMEID_WORKER_IN_USE, c"WorkerInUse"),
    (RIMEID_NO_FREE_WORKER, c"NoFreeWorker"),
    (RIMEID_LAYOUT_MISMATCH, c"LayoutMismatch"),
    (RIMEID_CLOCK_MOVED_BACK, c"ClockMovedBack"),
    (RIMEID_CLOCK_SKEW, c"ClockSkew"),
    (RIMEID_EXHAUSTED, c"Exhausted"),
    (RIMEID_STORE_UNAVAILABLE, c"StoreUnavailable"),
    (RIMEID_STORE_UNSAFE, c"StoreUnsafe"),
    (RIMEID_STORE_WENT_BACK, c"StoreWentBack"),
    (RIMEID_UNKNOWN_SEQUENCE, c"UnknownSequence"),
    (RIMEID_INTERNAL, c"Internal"),
    (RIMEID_WOULD_BLOCK, c"WouldBlock"),
    (RIMEID_NULL_POINTER, c"NullPointer"),
    (RIMEID_BUFFER_TOO_SMALL, c"BufferTooSmall"),
    (RIMEID_NO_VALUE, c"NoValue"),
];

fn get_status(kind: ErrorKind) -> rimeid_status {
    let found = NAMES.iter().find(|(_, name)| name.to_bytes() == kind.name().as_bytes());
    found.map_or(RIMEID_INTERNAL, |&(status, _)| status)
}

pub(crate) type CallResult<T = ()> = Result<T, Failure>;

pub(crate) enum Failure {
    Core(Error),
    WouldBlock,
    /// The name of the argument.
    NullPointer(&'static str),
    /// The size that the buffer needs.
    BufferTooSmall(usize),
    NoValue,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Core(error)
    }
}

const MAX_MESSAGE_BYTES: usize = 2048;

// These have no destructor, so they still work in the application's exit handlers and destructors.
thread_local! {
    static MESSAGE: [Cell<u8>; MAX_MESSAGE_BYTES] = const { [const { Cell::new(0) }; MAX_MESSAGE_BYTES] };
    static RETRYABLE: Cell<bool> = const { Cell::new(false) };
}

impl Failure {
    /// Makes this the thread's last error, and returns its code.
    #[cold]
    pub(crate) fn record(self) -> rimeid_status {
        let record = |status, retryable, message: &str| {
            let message = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES - 1)];
            MESSAGE
                .with(|cells| cells.iter().zip(message.bytes().chain([0])).for_each(|(c, byte)| c.set(byte)));
            RETRYABLE.set(retryable);
            status
        };
        match self {
            Self::Core(error) => record(get_status(error.kind()), error.is_retryable(), error.message()),
            Self::WouldBlock => record(RIMEID_WOULD_BLOCK, true, "no ID is ready: try again"),
            Self::NullPointer(name) => {
                record(RIMEID_NULL_POINTER, false, &format!("`{name}` must not be NULL"))
            }
            Self::BufferTooSmall(size) => record(
                RIMEID_BUFFER_TOO_SMALL,
                false,
                &format!("`buffer` is too small: `size` must be at least {size}"),
            ),
            Self::NoValue => record(RIMEID_NO_VALUE, false, "the statistic has no value at present"),
        }
    }
}

/// The message of this thread's last failure, or "". Never NULL. The next failure overwrites it.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_last_error() -> *const c_char {
    MESSAGE.with(|cells| cells.as_ptr().cast())
}

/// Whether the call that last failed on this thread may succeed later with nothing changed.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_last_error_is_retryable() -> bool {
    RETRYABLE.get()
}

/// A status as the other languages name it, such as "ClockMovedBack", or "Unknown". The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_status_name(status: c_int) -> *const c_char {
    NAMES.iter().find(|&&(known, _)| known as c_int == status).map_or(c"Unknown", |&(_, name)| name).as_ptr()
}

#[test]
fn every_error_kind_has_a_code_of_its_own() {
    let codes: std::collections::HashSet<_> =
        ErrorKind::ALL.iter().map(|&kind| get_status(kind) as i32).collect();
    assert_eq!(codes.len(), ErrorKind::ALL.len());
}
