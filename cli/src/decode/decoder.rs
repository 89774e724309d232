//! Parses one ID and prints its fields, or reports why it is invalid.

use std::fmt::Display;
use std::io;

use rimeid::jiff::Timestamp;
use rimeid::{Error, ErrorKind, Layout, ObjectId, Uuid};

use super::words::split_words;
use crate::failure::{CommandResult, Failure};
use crate::output::{Output, append_time, print_error};

/// Further errors are only counted.
const MAX_REPORTED_ERRORS: u64 = 20;
/// A decimal value from this soon after the epoch is more likely a quantity or a timestamp than an ID.
const MIN_ELAPSED_MS: i64 = 3_600_000;

/// A unit such as "line", and its number.
pub(super) type Location = Option<(&'static str, u64)>;

#[derive(Clone, Copy)]
pub(super) enum Form {
    Decimal,
    Text,
    Uuid,
    ObjectId,
}

impl Form {
    pub(super) fn from_name(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "text" => Self::Text,
            "uuid" => Self::Uuid,
            "object-id" => Self::ObjectId,
            _ => Self::Decimal,
        }
    }

    /// The forms differ in length, except that digits alone could be any of them.
    fn detect(word: &str) -> Self {
        let all = |test: fn(&u8) -> bool| word.as_bytes().iter().all(test);
        match word.len() {
            13 if all(u8::is_ascii_alphanumeric) && !all(u8::is_ascii_digit) => Self::Text,
            24 if all(u8::is_ascii_alphanumeric) && !all(u8::is_ascii_digit) => Self::ObjectId,
            32 | 36 | 45 if !all(u8::is_ascii_digit) => Self::Uuid,
            _ => Self::Decimal,
        }
    }
}

pub(super) struct Decoder<'a> {
    layout: Layout,
    layout_name: String,
    form: Option<Form>,
    json: bool,
    /// The last time and its text, because adjacent IDs often share it.
    time: (Option<i64>, String),
    /// The minimum plausible time of a decimal ID.
    min_unix_ms: i64,
    /// The prefix of error messages, which names the file or the argument.
    source: String,
    error_count: u64,
    output: &'a mut Output,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(layout: Layout, form: Option<Form>, json: bool, output: &'a mut Output) -> Self {
        // A layout whose epoch is recent has only small IDs, so the limit is at most 1% of its age.
        let age_ms = Timestamp::now().as_millisecond() - layout.epoch_ms();
        let min_unix_ms =
            if form.is_some() { i64::MIN } else { layout.epoch_ms() + MIN_ELAPSED_MS.min(age_ms / 100) };
        let (layout_name, time, source) = (layout.to_string(), (None, String::new()), String::new());
        Self { layout, layout_name, form, json, time, min_unix_ms, source, error_count: 0, output }
    }

    pub(super) fn set_source(&mut self, source: String) {
        self.source = source;
    }

    pub(super) fn get_source(&self) -> &str {
        &self.source
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }

    /// Decodes each word of `text`.
    pub(super) fn decode_words(&mut self, text: &str, location: Location) -> io::Result<()> {
        // Nearly every line is one number, which need not be searched for separators.
        if let (None, Ok(id)) = (self.form, text.trim_ascii_end().parse())
            && self.print_snowflake(id, self.min_unix_ms).is_ok()
        {
            return self.output.end_line();
        }
        split_words(text).try_for_each(|word| match self.print_word(word) {
            Ok(()) => self.output.end_line(),
            Err(error) => self.report_error(location, format_args!("{}: {error}", error.kind())),
        })
    }

    pub(super) fn report_error(&mut self, location: Location, message: impl Display) -> io::Result<()> {
        self.error_count += 1;
        if self.error_count <= MAX_REPORTED_ERRORS {
            self.output.flush()?;
            let location = location.map(|(unit, number)| format!("{unit} {number}: ")).unwrap_or_default();
            print_error(format_args!("{}{location}{message}", self.source));
        }
        Ok(())
    }

    pub(super) fn finish(&self, failure: fn(String) -> Failure) -> CommandResult {
        match self.error_count {
            0 => Ok(()),
            1 => Err(failure("1 value could not be decoded".into())),
            count => Err(failure(format!("{count} values could not be decoded"))),
        }
    }

    /// Prints nothing if it fails.
    fn print_word(&mut self, word: &str) -> Result<(), Error> {
        match self.form.unwrap_or_else(|| Form::detect(word)) {
            Form::Decimal => self.print_snowflake(rimeid::parse_id(word)?, self.min_unix_ms)?,
            Form::Text => self.print_snowflake(rimeid::from_text(word)?, i64::MIN)?,
            Form::Uuid => {
                let (uuid, unix_ms) = parse_uuid7(word)?;
                self.print_timestamped_id(&rimeid::binding::uuid_text(&uuid), unix_ms, "uuid7");
            }
            Form::ObjectId => {
                let id: ObjectId = word.parse()?;
                self.print_timestamped_id(&id.text(), i64::from(id.unix_seconds()) * 1000, "object-id");
            }
        }
        Ok(())
    }

    fn print_snowflake(&mut self, id: u64, min_unix_ms: i64) -> Result<(), Error> {
        let parts = self.layout.decode(id)?;
        if parts.unix_ms < min_unix_ms {
            let message = format!(
                "{id} is too small to be an ID of the layout {}; pass --as decimal if it is one",
                self.layout_name
            );
            return Err(Error::new(ErrorKind::InvalidId, message));
        }
        self.print_id_and_time(id.format_into(&mut core::fmt::NumBuffer::new()).as_bytes(), parts.unix_ms);
        let (output, layout) = (&mut *self.output, &self.layout_name);
        if self.json {
            output
                .write(r#","worker":"#)
                .write_number(parts.worker)
                .write(r#","sequence":"#)
                .write_number(parts.sequence);
            output.write(r#","layout":""#).write(layout).write(r#""}"#);
        } else {
            output
                .write(" worker=")
                .write_number(parts.worker)
                .write(" sequence=")
                .write_number(parts.sequence);
            output.write(" layout=").write(layout);
        }
        Ok(())
    }

    fn print_timestamped_id(&mut self, id: &[u8], unix_ms: i64, kind: &str) {
        self.print_id_and_time(id, unix_ms);
        if self.json {
            self.output.write(r#","kind":""#).write(kind).write(r#""}"#);
        } else {
            self.output.write(" kind=").write(kind);
        }
    }

    fn print_id_and_time(&mut self, id: &[u8], unix_ms: i64) {
        let (last_ms, time) = &mut self.time;
        if last_ms.replace(unix_ms) != Some(unix_ms) {
            time.clear();
            append_time(time, unix_ms);
        }
        if self.json {
            self.output.write(r#"{"id":""#).write(id).write(r#"","time":""#).write(time);
            self.output.write(r#"","unix_ms":"#).write(unix_ms.format_into(&mut core::fmt::NumBuffer::new()));
        } else {
            self.output.write(id).write(" time=").write(time);
        }
    }
}

fn parse_uuid7(word: &str) -> Result<(Uuid, i64), Error> {
    let invalid = |message| Error::new(ErrorKind::InvalidId, message);
    let uuid = Uuid::parse_str(word).map_err(|error| invalid(format!("not a UUID: {error}")))?;
    match uuid.get_version_num() {
        // RFC 9562 puts Unix milliseconds in the first 48 bits.
        7 => Ok((uuid, (uuid.as_u128() >> 80) as i64)),
        other => {
            Err(invalid(format!("{uuid} is a version {other} UUID; decode reads the time in version 7 only")))
        }
    }
}
