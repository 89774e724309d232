//! The command's errors, and the exit status for each.

use std::io;

use rimeid::binding::is_from_environment;
use rimeid::{Error, ErrorKind};

use crate::output::print_error;

pub(crate) type CommandResult = Result<(), Failure>;

pub(crate) enum Failure {
    Core(Error),
    /// Standard output cannot be written.
    Output(io::Error),
    /// Standard input or a file is unreadable or holds something other than IDs.
    Input(String),
    /// An argument is not an ID.
    Argument(String),
    /// This many of the checks of `rimeid check` failed.
    Checks(u32),
}

impl Failure {
    /// Prints the error, and returns the exit status.
    pub(crate) fn report(self) -> i32 {
        let (status, message) = match self {
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => return 0,
            Self::Output(error) => (1, format!("cannot write to standard output: {error}")),
            Self::Input(message) => (1, message),
            Self::Argument(message) => (2, message),
            Self::Checks(count) => (1, format!("{count} of the checks failed")),
            Self::Core(error) => {
                let is_usage_error = error.kind() == ErrorKind::InvalidOption && !is_from_environment(&error);
                (if is_usage_error { 2 } else { 1 }, format!("{}: {error}", error.kind()))
            }
        };
        print_error(message);
        status
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Core(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}
