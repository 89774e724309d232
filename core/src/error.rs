//! The one error type.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! kinds {
    ($($(#[$doc:meta])+ $name:ident retry: $retry:literal,)+) => {
        /// What went wrong. The names are the same in every language.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $($(#[$doc])+ $name,)+
        }

        impl ErrorKind {
            /// Every kind, in a fixed order.
            pub const ALL: &[Self] = &[$(Self::$name,)+];

            /// The kind's name, such as `"ClockMovedBack"`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)+
                }
            }

            /// Whether an error of this kind usually ends by itself.
            pub fn is_retryable(self) -> bool {
                match self {
                    $(Self::$name => $retry,)+
                }
            }
        }
    };
}

kinds! {
    /// An option or argument is unknown, malformed or out of range.
    InvalidOption retry: false,
    /// A value is not an ID.
    InvalidId retry: false,
    /// Neither `worker` nor `coordinator` is set.
    WorkerRequired retry: false,
    /// Someone else is using the worker that was asked for.
    WorkerInUse retry: true,
    /// Every worker in `worker_range` is leased.
    NoFreeWorker retry: true,
    /// The namespace or order-number name was first used with another format.
    LayoutMismatch retry: false,
    /// The clock went back further than `max_rollback`.
    ClockMovedBack retry: true,
    /// This host's clock is over a minute ahead of the store's.
    ClockSkew retry: true,
    /// The layout, sequence or period has no numbers left.
    Exhausted retry: false,
    /// The store cannot be reached, or refused the request.
    StoreUnavailable retry: true,
    /// The store could forget a write, or holds a damaged record.
    StoreUnsafe retry: false,
    /// A counter is below a number that it gave before.
    StoreWentBack retry: false,
    /// The sequence does not exist.
    UnknownSequence retry: false,
    /// A fault in rimeid, or a resource that the operating system refused.
    Internal retry: false,
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A failure, with a stable kind and a message that says what to do.
///
/// ```
/// let error = "time=65".parse::<rimeid::Layout>().unwrap_err();
/// assert_eq!(error.kind(), rimeid::ErrorKind::InvalidOption);
/// assert!(!error.is_retryable());
/// ```
#[derive(Clone, Debug)]
pub struct Error(Box<Details>); // Boxed, so that `Result<i64>` is returned in registers.

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    retryable: bool,
    is_from_environment: bool,
    message: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

/// Runs `work`, and turns a panic into an `Internal` error.
#[inline(always)]
pub fn catch_panic<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    #[cold]
    fn convert_payload(payload: Box<dyn std::any::Any + Send>) -> Error {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Error::new(ErrorKind::Internal, format!("rimeid panicked ({text}); please report this"))
    }
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(convert_payload(payload).into()))
}

/// Whether `error` is about the value of an environment variable.
pub fn is_from_environment(error: &Error) -> bool {
    error.0.is_from_environment
}

impl Error {
    /// Makes an error that is retryable if its kind usually is.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let (retryable, message) = (kind.is_retryable(), message.into());
        Self(Box::new(Details { kind, retryable, message, is_from_environment: false, source: None }))
    }

    /// Attaches the error of the operating system or driver that caused this one.
    pub(crate) fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    pub(crate) fn mark_from_environment(mut self) -> Self {
        self.0.is_from_environment = true;
        self
    }

    /// Marks an error as not retryable although its kind usually is, such as a wrong password.
    #[must_use]
    pub(crate) fn permanent(mut self) -> Self {
        self.0.retryable = false;
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the same call may succeed later with nothing changed by the user.
    pub fn is_retryable(&self) -> bool {
        self.0.retryable
    }

    /// The cause and what to do about it.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

/// Makes an [`Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}
pub(crate) use error;

/// Quotes a user's text for a message, cut short if it is long.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
