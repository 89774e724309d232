//! Buffered standard output, written in whole lines, and standard error.

use std::fmt::Display;
use std::io::{self, Write};

use rimeid::binding::warnings;
use rimeid::jiff::Timestamp;
use rimeid::jiff::fmt::temporal::DateTimePrinter;

const BUFFER_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub(crate) struct Output(Vec<u8>);

impl Output {
    #[inline]
    pub(crate) fn write(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend_from_slice(text.as_ref());
        self
    }

    #[inline]
    pub(crate) fn write_number(&mut self, number: u64) -> &mut Self {
        self.write(number.format_into(&mut core::fmt::NumBuffer::new()))
    }

    #[inline]
    pub(crate) fn end_line(&mut self) -> io::Result<()> {
        self.0.push(b'\n');
        if self.0.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    pub(crate) fn write_line(&mut self, line: impl Display) -> io::Result<()> {
        self.write(line.to_string()).end_line()
    }

    /// Writes the buffered lines, and the core's queued warnings.
    pub(crate) fn flush(&mut self) -> io::Result<()> {
        warnings::drain(|level, message| {
            print_error(format_args!(
                "{}{message}",
                if level <= warnings::Level::Warn { "warning: " } else { "" }
            ));
        });
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(&self.0).and_then(|()| stdout.flush());
        // After a partial write, a second attempt would print some IDs twice.
        self.0.clear();
        written
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub(crate) fn print_error(message: impl Display) {
    let _ = io::stderr().write_all(format!("rimeid: {message}\n").as_bytes());
}

/// Appends an RFC 3339 time in UTC with milliseconds, or Unix milliseconds past the year 9999.
pub(crate) fn append_time(text: &mut String, unix_ms: i64) {
    const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(3));
    if Timestamp::from_millisecond(unix_ms)
        .and_then(|time| PRINTER.print_timestamp(&time, &mut *text))
        .is_err()
    {
        text.push_str(&unix_ms.to_string());
    }
}

/// Makes text from a store safe to print on a terminal.
pub(crate) fn strip_control_characters(text: &str) -> String {
    text.replace(char::is_control, " ")
}
