//! One key of JSON objects: an array of them, a stream of them, or an object that wraps such an array.

use std::io::Read;

use serde_json::{Deserializer, Value};

use super::decoder::{Decoder, Location};
use super::format::Column;
use crate::failure::{CommandResult, Failure};

pub(super) fn decode_json(decoder: &mut Decoder, input: impl Read, column: Column) -> CommandResult {
    let mut record_count = 0;
    for document in Deserializer::from_reader(input).into_iter::<Value>() {
        let document = document.map_err(|error| Failure::Input(format!("invalid JSON: {error}")))?;
        for record in get_records(&document, column) {
            record_count += 1;
            let location = Some(("record", record_count));
            match find_value(record, column) {
                Some(value) => decode_value(decoder, value, location)?,
                None => {
                    let keys: Vec<_> =
                        record.as_object().into_iter().flat_map(|object| object.keys()).collect();
                    decoder.report_error(location, column.describe_missing(&keys))?;
                }
            }
        }
        // The next read may wait for a slow writer, such as `tail -f`.
        decoder.flush()?;
    }
    Ok(())
}

fn get_records<'a>(document: &'a Value, column: Column) -> &'a [Value] {
    match document {
        Value::Array(records) => return records,
        Value::Object(object) if find_value(document, column).is_none() => {
            let mut arrays = object
                .values()
                .filter_map(Value::as_array)
                .filter(|array| array.iter().any(Value::is_object));
            if let (Some(records), None) = (arrays.next(), arrays.next()) {
                return records;
            }
        }
        _ => {}
    }
    std::slice::from_ref(document)
}

/// Returns the value of `column`, which is a key or a path such as `order.id`.
fn find_value<'a>(record: &'a Value, column: Column) -> Option<&'a Value> {
    let object = record.as_object()?;
    let keys: Vec<_> = object.keys().collect();
    if let Some(&index) = column.find_indexes(&keys).first() {
        return object.get(keys[index]);
    }
    let (parent, rest) = column.0?.split_once('.')?;
    find_value(object.get(parent)?, Column(Some(rest)))
}

fn decode_value(decoder: &mut Decoder, value: &Value, location: Location) -> std::io::Result<()> {
    match value {
        Value::Null => Ok(()),
        Value::String(text) => decoder.decode_words(text, location),
        Value::Array(values) => values.iter().try_for_each(|value| decode_value(decoder, value, location)),
        // MongoDB's extended JSON wraps a value, as in `{"$oid": "..."}`.
        Value::Object(object) if object.keys().all(|key| key.starts_with('$')) => {
            object.values().try_for_each(|value| decode_value(decoder, value, location))
        }
        Value::Object(_) => {
            decoder.report_error(location, "the value is an object: pass --column PARENT.KEY")
        }
        other => decoder.decode_words(&other.to_string(), location),
    }
}
