//! `rimeid decode`: finds the IDs in arguments, files or standard input, and prints their fields.

mod decoder;
mod format;
mod json;
mod table;
mod words;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use clap::ArgMatches;
use encoding_rs_io::DecodeReaderBytesBuilder;
use rimeid::Options;
use rimeid::binding::admin;

use crate::failure::{CommandResult, Failure};
use crate::output::Output;
use decoder::{Decoder, Form};
use format::{Column, Format};

/// Enough for a JSON array of half a million IDs.
const MAX_LINE_BYTES: u64 = 16 << 20;

pub(crate) fn decode_ids(args: &ArgMatches, options: &Options, output: &mut Output) -> CommandResult {
    let form = args.get_one::<String>("as").map(|name| Form::from_name(name));
    let mut decoder = Decoder::new(admin::layout(options)?, form, args.get_flag("json"), output);
    let column = Column(args.get_one::<String>("column").map(String::as_str));
    let mut arguments: Vec<&str> =
        args.get_many::<String>("ID").unwrap_or_default().map(String::as_str).collect();
    if arguments.is_empty() {
        arguments.push("-");
    }
    let mut has_file = false;
    for (number, argument) in (1..).zip(arguments) {
        let result = if argument == "-" {
            has_file = true;
            decoder.set_source(String::new());
            decode_stream(&mut decoder, io::stdin().lock(), column)
        } else if is_file_name(argument) {
            has_file = true;
            decoder.set_source(format!("{argument}: "));
            let file =
                File::open(argument).map_err(|error| Failure::Argument(format!("{argument}: {error}")))?;
            decode_stream(&mut decoder, file, column)
        } else {
            decoder.set_source(format!("argument {number}: "));
            decode_text(
                &mut decoder,
                BufReader::with_capacity(argument.len() + 1, argument.as_bytes()),
                column,
                None,
            )
        };
        if let Err(Failure::Input(message)) = result {
            return Err(Failure::Input(format!("{}{message}", decoder.get_source())));
        }
        result?;
    }
    decoder.finish(if has_file { Failure::Input } else { Failure::Argument })
}

/// Whether `argument` names an existing file, or ends in an extension as a missing one does. A number is
/// always an ID.
fn is_file_name(argument: &str) -> bool {
    let path = Path::new(argument);
    let is_extension = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphabetic());
    argument.parse::<u64>().is_err()
        && (path.exists() || path.extension().and_then(|text| text.to_str()).is_some_and(is_extension))
}

/// Decodes UTF-8, or UTF-16 that has a byte-order mark.
fn decode_stream(decoder: &mut Decoder, stream: impl Read, column: Column) -> CommandResult {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
    decode_text(decoder, BufReader::with_capacity(64 * 1024, text), column, Some("line"))
}

/// `line_unit` is the word for a line in error messages, or `None` if they have no line numbers.
fn decode_text(
    decoder: &mut Decoder,
    mut input: BufReader<impl Read>,
    column: Column,
    line_unit: Option<&'static str>,
) -> CommandResult {
    let mut prefix = Vec::new();
    match format::detect_format(&mut input, &mut prefix, column)? {
        Format::Json => json::decode_json(decoder, BufReader::new(Cursor::new(prefix).chain(input)), column),
        Format::Table(table) => table.decode_rows(decoder, prefix[table.body_offset..].chain(input)),
        Format::List => {
            let line_count =
                decode_list(decoder, BufReader::with_capacity(prefix.len() + 1, &prefix[..]), line_unit, 0)?;
            decode_list(decoder, input, line_unit, line_count).map(drop)
        }
    }
}

/// Decodes every word of `input`, which follows `line_count` lines. Returns the new line count.
fn decode_list(
    decoder: &mut Decoder,
    mut input: BufReader<impl Read>,
    line_unit: Option<&'static str>,
    mut line_count: u64,
) -> Result<u64, Failure> {
    let mut bytes = Vec::new();
    loop {
        if line_unit.is_some() && !input.buffer().contains(&b'\n') {
            // The read may wait for a slow writer, such as `tail -f`.
            decoder.flush()?;
        }
        bytes.clear();
        if read_line(&mut input, &mut bytes)? == 0 {
            return Ok(line_count);
        }
        line_count += 1;
        let create_failure = |problem: &str| Failure::Input(format!("line {line_count} {problem}"));
        if bytes.len() as u64 > MAX_LINE_BYTES {
            return Err(create_failure("is longer than 16 MiB: put the IDs on separate lines"));
        }
        let line = str::from_utf8(&bytes)
            .map_err(|_| create_failure("is not UTF-8: save the list as UTF-8 text"))?;
        decoder.decode_words(line, line_unit.map(|unit| (unit, line_count)))?;
    }
}

/// Appends a line to `bytes`, or its first `MAX_LINE_BYTES + 1` bytes, and returns its length.
#[inline]
fn read_line(input: &mut impl BufRead, bytes: &mut Vec<u8>) -> Result<usize, Failure> {
    let result = input.take(MAX_LINE_BYTES + 1).read_until(b'\n', bytes);
    result.map_err(|error| Failure::Input(format!("cannot read the input: {error}")))
}
