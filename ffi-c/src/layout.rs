//! Layouts: decoding, composing and ranges of IDs.

use std::ffi::c_char;

use rimeid::{Layout, Parts};

use crate::call::run_call;
use crate::convert::{Buffer, create_object, read_string, required};
use crate::generator::rimeid_generator;
use crate::status::rimeid_status;

/// How an ID's bits are divided among time, worker and sequence.
pub struct rimeid_layout(Layout);

/// The fields of an ID.
#[repr(C)]
pub struct rimeid_parts {
    /// The start of its tick, in Unix milliseconds.
    pub unix_ms: i64,
    /// The worker that made it.
    pub worker: u64,
    /// Its index within the tick.
    pub sequence: u64,
}

/// The dimensions of a layout.
#[repr(C)]
pub struct rimeid_layout_info {
    /// When its time starts, in Unix milliseconds.
    pub epoch_ms: i64,
    /// When its time field overflows, in Unix milliseconds.
    pub ends_at_ms: i64,
    /// The length of a tick.
    pub tick_ms: i64,
    /// The largest ID that it generates.
    pub max_id: i64,
    /// The width of the time field.
    pub time_bits: u32,
    /// The width of the worker field.
    pub worker_bits: u32,
    /// The width of the sequence field.
    pub sequence_bits: u32,
}

/// Makes a layout from a preset such as "default" or "twitter", or from a description such as
/// "time=39,sequence=8,worker=16,tick=10ms,epoch=2014-09-01".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_layout_new(
    text: *const c_char,
    out: Option<&mut *mut rimeid_layout>,
) -> rimeid_status {
    // SAFETY: the header's contract for strings.
    run_call(|| create_object(out, || Ok(rimeid_layout(unsafe { read_string(text, "text") }?.parse()?))))
}

/// Makes a copy of the layout of a Snowflake, or of a pool of one.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_layout_of(
    generator: Option<&rimeid_generator>,
    out: Option<&mut *mut rimeid_layout>,
) -> rimeid_status {
    run_call(|| {
        required!(generator);
        create_object(out, || Ok(rimeid_layout(generator.get_snowflake()?.layout())))
    })
}

/// Writes the preset's name, or else the description.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_layout_name(
    layout: Option<&rimeid_layout>,
    buffer: *mut c_char,
    size: usize,
    needed: Option<&mut usize>,
) -> rimeid_status {
    run_call(|| {
        required!(layout);
        // SAFETY: the header's contract for buffers.
        unsafe { Buffer::new(buffer, size) }.write_sized(&layout.0.to_string(), needed)
    })
}

/// Writes a layout's dimensions.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_layout_describe(
    layout: Option<&rimeid_layout>,
    info: Option<&mut rimeid_layout_info>,
) -> rimeid_status {
    run_call(|| {
        required!(layout, info);
        *info = rimeid_layout_info {
            epoch_ms: layout.0.epoch_ms(),
            ends_at_ms: layout.0.ends_at_ms(),
            tick_ms: layout.0.tick_ms(),
            max_id: layout.0.max_id(),
            time_bits: layout.0.time_bits(),
            worker_bits: layout.0.worker_bits(),
            sequence_bits: layout.0.sequence_bits(),
        };
        Ok(())
    })
}

/// Splits an ID into its fields. It is unsigned, since some other systems use all 64 bits.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_decode(
    layout: Option<&rimeid_layout>,
    id: u64,
    parts: Option<&mut rimeid_parts>,
) -> rimeid_status {
    run_call(|| {
        required!(layout, parts);
        let Parts { unix_ms, worker, sequence, .. } = layout.0.decode(id)?;
        *parts = rimeid_parts { unix_ms, worker, sequence };
        Ok(())
    })
}

/// Builds an ID from its fields, for backfills and fixtures. It is not guaranteed unique.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_compose(
    layout: Option<&rimeid_layout>,
    unix_ms: i64,
    worker: u64,
    sequence: u64,
    id: Option<&mut i64>,
) -> rimeid_status {
    run_call(|| {
        required!(layout, id);
        *id = layout.0.compose(unix_ms, worker, sequence)?;
        Ok(())
    })
}

/// Finds the range low <= id < high of the IDs made at start_ms <= time < end_ms.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_bounds(
    layout: Option<&rimeid_layout>,
    start_ms: i64,
    end_ms: i64,
    low: Option<&mut i64>,
    high: Option<&mut i64>,
) -> rimeid_status {
    run_call(|| {
        required!(layout, low, high);
        (*low, *high) = layout.0.bounds(start_ms, end_ms)?;
        Ok(())
    })
}

/// Frees a layout.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_layout_free(layout: Option<Box<rimeid_layout>>) {
    drop(layout);
}
