//! Order numbers.

use std::ffi::c_char;

use rimeid::OrderNumbers;
use rimeid::binding::OrderNumberBatches;

use crate::call::run_blocking_call;
use crate::convert::{Buffer, create_object, get_numeric_stat, read_options, read_string, required};
use crate::generator::free_object;
use crate::status::{Failure, rimeid_status};

/// A generator of dated numbers such as SO20270102000001. Any number of threads may share one.
pub struct rimeid_order_numbers(OrderNumbers);

/// Opens the order numbers called `name` in `store`, and creates them if they are missing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_order_numbers_new(
    name: *const c_char,
    options: *const *const c_char,
    out: Option<&mut *mut rimeid_order_numbers>,
) -> rimeid_status {
    run_blocking_call(|| {
        // SAFETY: the header's contract for strings and options.
        let (name, options) = unsafe { (read_string(name, "name")?, read_options(options)?) };
        create_object(out, || Ok(rimeid_order_numbers(OrderNumbers::new(name, &options)?)))
    })
}

/// The size of a buffer that holds any of these numbers and its terminator; 0 if `numbers` is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_order_numbers_size(numbers: Option<&rimeid_order_numbers>) -> usize {
    numbers.map_or(0, |numbers| numbers.0.get_text_length() + 1)
}

fn write_order_number(
    numbers: Option<&rimeid_order_numbers>,
    buffer: Buffer,
    next: impl FnOnce(&OrderNumbers) -> rimeid::Result<Option<String>>,
) -> rimeid_status {
    run_blocking_call(|| {
        required!(numbers);
        // Checked first, so that a short buffer leaves no gap in the numbers.
        buffer.require_size(numbers.0.get_text_length() + 1)?;
        buffer.write_text(next(&numbers.0)?.ok_or(Failure::WouldBlock)?.as_bytes())
    })
}

/// Takes an order number. It may wait up to `timeout` for the store.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_order_numbers_next(
    numbers: Option<&rimeid_order_numbers>,
    buffer: *mut c_char,
    size: usize,
) -> rimeid_status {
    // SAFETY: the header's contract for buffers.
    write_order_number(numbers, unsafe { Buffer::new(buffer, size) }, |numbers| numbers.next().map(Some))
}

/// As rimeid_order_numbers_next, but gives RIMEID_WOULD_BLOCK instead of waiting.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_order_numbers_try_next(
    numbers: Option<&rimeid_order_numbers>,
    buffer: *mut c_char,
    size: usize,
) -> rimeid_status {
    // SAFETY: the header's contract for buffers.
    write_order_number(numbers, unsafe { Buffer::new(buffer, size) }, OrderNumbers::try_next)
}

/// As rimeid_stats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_order_numbers_stats(
    numbers: Option<&rimeid_order_numbers>,
    buffer: *mut c_char,
    size: usize,
    needed: Option<&mut usize>,
) -> rimeid_status {
    run_blocking_call(|| {
        required!(numbers);
        // SAFETY: the header's contract for buffers.
        unsafe { Buffer::new(buffer, size) }.write_sized(&numbers.0.stats().to_json(), needed)
    })
}

/// As rimeid_stat.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_order_numbers_stat(
    numbers: Option<&rimeid_order_numbers>,
    name: *const c_char,
    value: Option<&mut i64>,
) -> rimeid_status {
    run_blocking_call(|| {
        required!(numbers, value);
        // SAFETY: the header's contract for strings.
        *value = get_numeric_stat(&numbers.0.stats(), unsafe { read_string(name, "name") }?)?;
        Ok(())
    })
}

/// Frees a generator of order numbers.
#[unsafe(no_mangle)]
pub extern "C" fn rimeid_order_numbers_free(numbers: Option<Box<rimeid_order_numbers>>) {
    free_object(numbers);
}
