//! Detects whether the input is a list of IDs, a table with a header, or JSON objects.

use std::io::BufRead;

use super::read_line;
use super::table::Table;
use crate::failure::Failure;

/// The maximum number of non-blank lines that are searched for a header.
const MAX_PREAMBLE_LINES: usize = 50;
/// The length from which a word that contains a digit is treated as a value and not as a column name.
const MIN_ID_LENGTH: usize = 12;

pub(super) enum Format {
    List,
    Table(Table),
    Json,
}

/// The `--column` argument.
#[derive(Clone, Copy)]
pub(super) struct Column<'a>(pub(super) Option<&'a str>);

impl Column<'_> {
    /// Returns the indexes of the `names` that match. An exact match takes precedence over one in another case.
    pub(super) fn find_indexes(self, names: &[impl AsRef<str>]) -> Vec<usize> {
        let find = |expected: &str, is_equal: fn(&str, &str) -> bool| -> Vec<usize> {
            (0..names.len())
                .filter(|&index| is_equal(names[index].as_ref().trim(), expected.trim()))
                .collect()
        };
        let candidates = if self.0.is_some() { self.0.as_slice() } else { &["id", "_id"] };
        let mut matches =
            candidates.iter().flat_map(|name| [find(name, str::eq), find(name, str::eq_ignore_ascii_case)]);
        matches.find(|indexes| !indexes.is_empty()).unwrap_or_default()
    }

    /// Returns the message for `names` that do not include this column.
    pub(super) fn describe_missing(self, names: &[impl AsRef<str>]) -> String {
        let quoted: Vec<_> =
            names.iter().take(50).map(|name| format!("{:?}", truncate(name.as_ref()))).collect();
        format!(
            "no column is named {:?}: pass --column with one of {}",
            self.0.unwrap_or("id"),
            quoted.join(", ")
        )
    }
}

fn truncate(name: &str) -> &str {
    &name[..name.floor_char_boundary(64)]
}

/// Reads lines into `prefix` until the format is known. That is at the first ID at the latest, so that a
/// slow stream of IDs is not delayed.
pub(super) fn detect_format(
    input: &mut impl BufRead,
    prefix: &mut Vec<u8>,
    column: Column,
) -> Result<Format, Failure> {
    // Each earlier line that could be a header, and the offset of its end.
    let mut headers: Vec<(String, usize)> = Vec::new();
    let (mut offset, mut line_count, mut has_data) = (0, 0, false);
    while !has_data && line_count < MAX_PREAMBLE_LINES && read_line(input, prefix)? > 0 {
        if prefix[offset..].contains(&0) {
            return Err(Failure::Input("the input is binary: export it as CSV or JSON in UTF-8".into()));
        }
        if headers.is_empty() && starts_with_json_object(prefix) {
            return Ok(Format::Json);
        }
        for bytes in prefix[offset..].split_inclusive(|byte| b"\r\n".contains(byte)) {
            offset += bytes.len();
            let line = String::from_utf8_lossy(bytes);
            let words = || line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            if words().next().is_none() {
                continue;
            }
            line_count += 1;
            let has_decimal_id =
                words().any(|word| word.len() >= MIN_ID_LENGTH && word.parse::<u128>().is_ok());
            if !has_decimal_id && let Some(table) = Table::with_column(&line, offset, column)? {
                return Ok(Format::Table(table));
            }
            has_data = words().all(|word| word.starts_with(char::is_numeric))
                || words().any(|word| {
                    word.len() >= MIN_ID_LENGTH && word.is_ascii() && word.contains(char::is_numeric)
                });
            if has_data || line_count >= MAX_PREAMBLE_LINES {
                break;
            }
            headers.push((line.into_owned(), offset));
        }
    }

    // No line names the column. The header is the first of the lines that have the most fields.
    let widest = headers
        .iter()
        .rev()
        .map(|(line, offset)| Table::with_most_columns(line, *offset))
        .max_by_key(|table| table.names.len());
    match (widest, column.0) {
        (Some(table), None) if table.names.len() == 1 && headers.len() == 1 && has_data => {
            Ok(Format::Table(table))
        }
        (Some(table), name) if table.names.len() > 1 || name.is_some() => {
            Err(Failure::Input(column.describe_missing(&table.names)))
        }
        (None, Some(name)) if has_data => {
            Err(Failure::Input(format!("--column {name:?} requires a header row or JSON objects")))
        }
        _ => Ok(Format::List),
    }
}

/// Whether `text` starts with a JSON object or an array of objects. `{1,2}` and `{UUID}` are lists.
fn starts_with_json_object(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    let text = text.strip_prefix(b"[").unwrap_or(text).trim_ascii_start();
    let key = text.strip_prefix(b"{").and_then(|rest| rest.trim_ascii_start().strip_prefix(b"\""));
    let after_key = key.and_then(|key| key.splitn(2, |&byte| byte == b'"').nth(1));
    after_key.is_some_and(|rest| rest.trim_ascii_start().starts_with(b":"))
}
