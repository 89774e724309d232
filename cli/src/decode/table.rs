//! One column of a CSV or TSV export, or of a table as `psql` and `mysql` print it.

use std::io::Read;

use csv::{ByteRecord, ReaderBuilder};

use super::decoder::Decoder;
use super::format::Column;
use crate::failure::{CommandResult, Failure};

const DELIMITERS: [u8; 4] = *b",\t;|";

pub(super) struct Table {
    pub(super) names: Vec<String>,
    /// The byte offset of the line after the header.
    pub(super) body_offset: usize,
    column_index: usize,
    reader_builder: ReaderBuilder,
}

impl Table {
    /// Parses `header` with the delimiter that gives the most columns, and selects the first column.
    pub(super) fn with_most_columns(header: &str, body_offset: usize) -> Self {
        let tables =
            DELIMITERS.iter().rev().map(|&delimiter| Self::parse_header(header, body_offset, delimiter));
        tables.max_by_key(|table| table.names.len()).expect("DELIMITERS is not empty")
    }

    /// Parses `header`, and returns `None` if it does not have `column`.
    pub(super) fn with_column(
        header: &str,
        body_offset: usize,
        column: Column,
    ) -> Result<Option<Self>, Failure> {
        for delimiter in DELIMITERS {
            let table = Self::parse_header(header, body_offset, delimiter);
            match column.find_indexes(&table.names)[..] {
                [] => {}
                [column_index] => return Ok(Some(Self { column_index, ..table })),
                [first, ..] => {
                    let name = &table.names[first];
                    return Err(Failure::Input(format!(
                        "several columns are named {name:?}: rename all but one"
                    )));
                }
            }
        }
        Ok(None)
    }

    fn parse_header(header: &str, body_offset: usize, delimiter: u8) -> Self {
        let mut reader_builder = ReaderBuilder::new();
        // Database clients do not quote between tabs or bars, so a quote there must not join rows.
        let is_quoted = b",;".contains(&delimiter) || header.contains('"');
        reader_builder.delimiter(delimiter).quoting(is_quoted).has_headers(false).flexible(true);
        let record = reader_builder.from_reader(header.as_bytes()).into_records().next().and_then(Result::ok);
        let names = record.iter().flatten().map(|name| name.trim().trim_matches('"').to_owned()).collect();
        Self { names, body_offset, column_index: 0, reader_builder }
    }

    pub(super) fn decode_rows(&self, decoder: &mut Decoder, body: impl Read) -> CommandResult {
        let mut reader = self.reader_builder.from_reader(body);
        let (mut record, mut row_count) = (ByteRecord::new(), 0);
        while reader.read_byte_record(&mut record).map_err(|error| Failure::Input(error.to_string()))? {
            if is_decoration(&record) {
                continue;
            }
            row_count += 1;
            let location = Some(("row", row_count));
            let has_extra_fields =
                record.iter().skip(self.names.len()).any(|field| !field.trim_ascii().is_empty());
            // An unquoted delimiter in an earlier field would shift another column's value into this one.
            let is_ambiguous = has_extra_fields && (self.column_index > 0 || self.names.len() == 1);
            let Some(cell) = record.get(self.column_index).filter(|_| !is_ambiguous) else {
                let (actual, expected) = (record.len(), self.names.len());
                decoder.report_error(
                    location,
                    format_args!("has {actual} fields, but the header has {expected}"),
                )?;
                continue;
            };
            let cell = String::from_utf8_lossy(cell.trim_ascii());
            if !["NULL", "\\N", &self.names[self.column_index]].contains(&&*cell) {
                // `="123"` is how an export keeps a spreadsheet from rounding a number.
                decoder.decode_words(cell.strip_prefix('=').unwrap_or(&cell), location)?;
            }
        }
        Ok(())
    }
}

/// Whether `record` is blank, a horizontal rule, or a footer such as `(2 rows)` or `2 rows in set`.
fn is_decoration(record: &ByteRecord) -> bool {
    let text = record.as_slice().trim_ascii();
    let is_footer = || {
        let text = String::from_utf8_lossy(text);
        let (count, rest) = text.trim_start_matches('(').split_once(' ').unwrap_or_default();
        count.parse::<u64>().is_ok()
            && ["row)", "rows)", "row in set", "rows in set"].iter().any(|end| rest.starts_with(end))
    };
    text.iter().all(|byte| b"-+=: \t".contains(byte)) || is_footer()
}
