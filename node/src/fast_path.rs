//! The fast paths, and the memory that they share with JavaScript.
//!
//! Reading an argument or creating a `BigInt` through Node-API costs more than generating the ID. So the
//! functions here take no arguments: JavaScript writes and reads this thread's registers directly.

use std::cell::Cell;
use std::ptr;

use napi::bindgen_prelude::{ArrayBuffer, JsObjectValue, JsValue, Object, i64n};
use napi::sys::{napi_callback_info, napi_env, napi_value};
use napi::{Env, JsError, Result};
use napi_derive::napi;
use rimeid::Pool;
use rimeid::binding::{self, Cursor, Generator, IdSource, NativeObject, PoolCursors, Wait};

use crate::calls::call_core;
use crate::formats::find_layout;
use crate::handles::{self, invalid_handle_error};

/// `lib/native.js` creates typed-array views of these fields.
#[repr(C)]
struct Registers {
    id: Cell<u64>,
    /// Out: the time, worker and sequence of `id`.
    results: Cell<[f64; 3]>,
    /// In: the object to call. Out: `ID_READY`, if `id` holds its next ID.
    handle: Cell<i32>,
}

/// The contents of a `BigInt64Array`. `#[napi]` would interpret `&mut [i64]` as a reference to a class.
pub type Words<'a> = &'a mut [i64];

const ID_READY: i32 = -1;
const UNDEFINED: napi_value = ptr::null_mut();

thread_local! {
    static REGISTERS: Registers =
        const { Registers { id: Cell::new(0), results: Cell::new([0.0; 3]), handle: Cell::new(0) } };
}

fn read_id_register() -> u64 {
    REGISTERS.with(|registers| registers.id.get())
}

#[inline(always)]
fn get_ready_id(registers: &Registers) -> Option<i64> {
    handles::with_object(registers.handle.get() as u32, |object| match object {
        NativeObject::Generator(generator) => generator.next_ready(),
        NativeObject::Default => binding::next_id_ready(),
        _ => None,
    })
}

extern "C" fn next_fast(_: napi_env, _: napi_callback_info) -> napi_value {
    REGISTERS.with(|registers| {
        if let Some(id) = get_ready_id(registers) {
            registers.id.set(id as u64);
            registers.handle.set(ID_READY);
        }
    });
    UNDEFINED
}

fn next_fast_string(env: &Env) -> Result<napi_value> {
    let Some(id) = REGISTERS.with(get_ready_id) else { return Ok(UNDEFINED) };
    Ok(env.create_string_latin1(id.format_into(&mut core::fmt::NumBuffer::new()))?.raw())
}

fn decode(env: &Env) -> Result<napi_value> {
    REGISTERS.with(|registers| {
        let parts =
            call_core(env, || find_layout(registers.handle.get() as u32)?.decode(registers.id.get()))?;
        registers.results.set([parts.unix_ms as f64, parts.worker as f64, parts.sequence as f64]);
        Ok(UNDEFINED)
    })
}

#[inline(always)]
fn create_ascii_string<const N: usize>(env: &Env, generate: impl FnOnce() -> [u8; N]) -> Result<napi_value> {
    Ok(env.create_string_latin1(call_core(env, || Ok(generate()))?)?.raw())
}

/// Defines a Node-API callback with no arguments from a function of `&Env` that does not panic.
macro_rules! raw_callback {
    ($body:expr) => {{
        extern "C" fn callback(env: napi_env, _: napi_callback_info) -> napi_value {
            $body(&Env::from_raw(env)).unwrap_or_else(|error| {
                // SAFETY: Node has just passed `env` to this callback.
                unsafe { JsError::from(error).throw_into(env) };
                UNDEFINED
            })
        }
        callback
    }};
}

/// Exposes `*memory` to JavaScript, and keeps `owner` until the view is collected.
///
/// # Safety
/// `memory` must stay valid as long as both `owner` and this thread live.
unsafe fn create_external_buffer<'env, T, Owner: 'env>(
    env: &'env Env,
    memory: *const T,
    owner: Owner,
) -> Result<ArrayBuffer<'env>> {
    let start = memory.cast_mut().cast();
    // SAFETY: The caller guarantees that `memory` stays valid.
    let buffer = unsafe { ArrayBuffer::from_external(env, start, size_of::<T>(), owner, |_, _| ()) }?;
    // Where external buffers are forbidden, napi-rs returns a copy, which would never change.
    if buffer.as_ptr() != start {
        return Err(napi::Error::from_reason(
            "rimeid needs external array buffers, which this runtime forbids",
        ));
    }
    Ok(buffer)
}

/// Adds the functions that bypass napi-rs's conversions, and the registers.
#[napi(module_exports)]
pub fn export_fast_paths(mut exports: Object, env: Env) -> Result<()> {
    let functions: [(&str, extern "C" fn(napi_env, napi_callback_info) -> napi_value); _] = [
        ("nextFast", next_fast),
        ("nextFastString", raw_callback!(next_fast_string)),
        ("decode", raw_callback!(decode)),
        (
            "toText",
            raw_callback!(|env| create_ascii_string(env, || binding::to_text_bytes(read_id_register()))),
        ),
        ("uuid4", raw_callback!(|env| create_ascii_string(env, || binding::uuid_text(&rimeid::uuid4())))),
        ("uuid7", raw_callback!(|env| create_ascii_string(env, || binding::uuid_text(&rimeid::uuid7())))),
        ("objectId", raw_callback!(|env| create_ascii_string(env, || rimeid::object_id().text()))),
    ];
    for (name, function) in functions {
        exports.set_named_property(name, env.create_function::<(), ()>(name, function)?)?;
    }
    // SAFETY: The registers have no destructor, so they last until the thread is gone.
    let registers = unsafe { create_external_buffer(&env, REGISTERS.with(ptr::from_ref), ()) }?;
    exports.set_named_property("registers", registers)
}

fn get_pool(handle: u32) -> rimeid::Result<Pool> {
    match handles::get(handle)? {
        NativeObject::Generator(Generator::Pool(pool)) => Ok(pool),
        _ => Err(invalid_handle_error()),
    }
}

/// Returns a view of the pool's generation, which changes when its blocks expire.
#[napi]
pub fn get_pool_generation(env: &Env, handle: u32) -> Result<ArrayBuffer<'_>> {
    let pool = call_core(env, || get_pool(handle))?;
    // SAFETY: The generation keeps its address while any clone of the pool lives.
    unsafe { create_external_buffer(env, ptr::from_ref(pool.generation()), pool) }
}

/// Stores a new block in `cursor` and returns one ID, or `null` if that requires a wait and `wait` is false.
#[napi]
pub fn refill_cursor(env: &Env, handle: u32, cursor: Words<'_>, wait: bool) -> Result<Option<i64n>> {
    call_core(env, || {
        if size_of_val(cursor) != size_of::<Cursor>() {
            return Err(invalid_handle_error());
        }
        // SAFETY: A cursor is this many 8-byte integers, and any bit pattern is valid.
        let cursor = unsafe { &mut *cursor.as_mut_ptr().cast::<Cursor>() };
        let wait = if wait { Wait::Yes } else { Wait::No };
        Ok(get_pool(handle)?.refill(cursor, wait)?.map(i64n))
    })
}
