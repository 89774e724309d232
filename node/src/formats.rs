//! Layouts and text forms.

use napi::bindgen_prelude::i64n;
use napi::{Env, Result};
use napi_derive::napi;
use rimeid::Layout;
use rimeid::binding::NativeObject;

use crate::calls::call_core;
use crate::handles::{self, invalid_handle_error};

pub(crate) fn find_layout(handle: u32) -> rimeid::Result<Layout> {
    handles::with_object(
        handle,
        |object| if let NativeObject::Layout(layout) = object { Some(*layout) } else { None },
    )
    .ok_or_else(invalid_handle_error)
}

/// Parses a preset's name or a description.
#[napi]
pub fn create_layout(env: &Env, text: String) -> Result<u32> {
    call_core(env, || Ok(handles::insert(NativeObject::Layout(text.parse()?))))
}

/// Returns a layout's name, epoch, end, tick, time bits, worker bits, sequence bits and largest ID.
#[napi]
#[allow(clippy::type_complexity, reason = "JavaScript destructures the tuple at once")]
pub fn describe_layout(env: &Env, handle: u32) -> Result<(String, i64, i64, i64, u32, u32, u32, i64n)> {
    let layout = call_core(env, || find_layout(handle))?;
    let (time, worker, sequence) = (layout.time_bits(), layout.worker_bits(), layout.sequence_bits());
    Ok((
        layout.to_string(),
        layout.epoch_ms(),
        layout.ends_at_ms(),
        layout.tick_ms(),
        time,
        worker,
        sequence,
        i64n(layout.max_id()),
    ))
}

/// Returns the ID with these parts.
#[napi]
pub fn compose_id(env: &Env, handle: u32, unix_ms: i64, worker: i64, sequence: i64) -> Result<i64n> {
    call_core(env, || find_layout(handle)?.compose(unix_ms, worker as u64, sequence as u64).map(i64n))
}

/// Returns the range of IDs for a range of times.
#[napi]
pub fn get_bounds(env: &Env, handle: u32, start_ms: i64, end_ms: i64) -> Result<(i64n, i64n)> {
    call_core(env, || {
        find_layout(handle)?.bounds(start_ms, end_ms).map(|(low, high)| (i64n(low), i64n(high)))
    })
}

/// Parses a decimal ID.
#[napi]
pub fn parse_id(env: &Env, text: String) -> Result<u64> {
    call_core(env, || rimeid::parse_id(&text))
}

/// Parses a time into Unix milliseconds.
#[napi]
pub fn parse_time(env: &Env, text: String) -> Result<i64> {
    call_core(env, || rimeid::parse_time(&text))
}

/// Parses the 13-character text form.
#[napi]
pub fn from_text(env: &Env, text: String) -> Result<u64> {
    call_core(env, || rimeid::from_text(&text))
}
