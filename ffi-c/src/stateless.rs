//! Stateless functions: text forms, UUIDs and ObjectIds.

use std::ffi::c_char;

use rimeid::binding::{to_text_bytes, uuid_text};
use rimeid::{Error, ErrorKind, object_id, uuid4, uuid7};

use crate::call::run_call;
use crate::convert::{Buffer, read_string, required};
use crate::status::{Failure, rimeid_status};

/// The size of a buffer for an ID's text form and its terminator.
pub const RIMEID_TEXT_SIZE: usize = 14;
/// The bytes in a UUID.
pub const RIMEID_UUID_SIZE: usize = 16;
/// The size of a buffer for a UUID's text and its terminator.
pub const RIMEID_UUID_TEXT_SIZE: usize = 37;
/// The bytes in an ObjectId.
pub const RIMEID_OBJECT_ID_SIZE: usize = 12;
/// The size of a buffer for an ObjectId's text and its terminator.
pub const RIMEID_OBJECT_ID_TEXT_SIZE: usize = 25;

/// Writes an ID as 13 Crockford base-32 characters, which sort as the IDs do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_to_text(id: u64, buffer: *mut c_char, size: usize) -> rimeid_status {
    // SAFETY: the header's contract for buffers.
    run_call(|| unsafe { Buffer::new(buffer, size) }.write_text(&to_text_bytes(id)))
}

/// Reads the text form, in either letter case.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_from_text(text: *const c_char, id: Option<&mut u64>) -> rimeid_status {
    // SAFETY: the header's contract for strings.
    unsafe { parse_with(text, id, rimeid::from_text) }
}

/// Reads a decimal ID. Unlike strtoull, it rejects a sign, an overflow and digits lost to a spreadsheet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_parse_id(text: *const c_char, id: Option<&mut u64>) -> rimeid_status {
    // SAFETY: the header's contract for strings.
    unsafe { parse_with(text, id, rimeid::parse_id) }
}

unsafe fn parse_with(
    text: *const c_char,
    id: Option<&mut u64>,
    read: fn(&str) -> rimeid::Result<u64>,
) -> rimeid_status {
    run_call(|| {
        required!(id);
        // SAFETY: `text` is NULL or a C string.
        *id = match unsafe { read_string(text, "text") } {
            Err(Failure::Core(not_utf8)) => Err(Error::new(ErrorKind::InvalidId, not_utf8.message())),
            text => read(text?),
        }?;
        Ok(())
    })
}

/// Writes the 16 bytes of a random UUID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_uuid4(buffer: *mut u8, size: usize) -> rimeid_status {
    // SAFETY: the header's contract for buffers.
    run_call(|| unsafe { Buffer::new(buffer, size) }.write_bytes(uuid4().as_bytes()))
}

/// Writes a random UUID as 36 characters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_uuid4_text(buffer: *mut c_char, size: usize) -> rimeid_status {
    // SAFETY: the header's contract for buffers.
    run_call(|| unsafe { Buffer::new(buffer, size) }.write_text(&uuid_text(&uuid4())))
}

/// Writes the 16 bytes of a time-ordered UUID. They increase strictly within a process.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_uuid7(buffer: *mut u8, size: usize) -> rimeid_status {
    // SAFETY: the header's contract for buffers.
    run_call(|| unsafe { Buffer::new(buffer, size) }.write_bytes(uuid7().as_bytes()))
}

/// Writes a time-ordered UUID as 36 characters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_uuid7_text(buffer: *mut c_char, size: usize) -> rimeid_status {
    // SAFETY: the header's contract for buffers.
    run_call(|| unsafe { Buffer::new(buffer, size) }.write_text(&uuid_text(&uuid7())))
}

/// Writes the 12 bytes of a MongoDB ObjectId.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_object_id(buffer: *mut u8, size: usize) -> rimeid_status {
    // SAFETY: the header's contract for buffers.
    run_call(|| unsafe { Buffer::new(buffer, size) }.write_bytes(&object_id().bytes()))
}

/// Writes a MongoDB ObjectId as 24 hexadecimal digits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rimeid_object_id_text(buffer: *mut c_char, size: usize) -> rimeid_status {
    // SAFETY: the header's contract for buffers.
    run_call(|| unsafe { Buffer::new(buffer, size) }.write_text(&object_id().text()))
}
