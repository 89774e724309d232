//! Batches of IDs, written directly into Python lists and buffers.

use std::ffi::CStr;
use std::mem::MaybeUninit;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use rimeid::binding::{Block, Generator, IdSource, Wait};

use crate::blocking::try_call_or_wait;
use crate::convert;

/// The maximum number of IDs between two signal checks: about a millisecond of work.
const MAX_CHUNK_SIZE: usize = 65_536;

/// Reserves `count` IDs and passes them to `consume`, a block at a time.
fn reserve_blocks(
    py: Python<'_>,
    source: &Generator,
    count: usize,
    mut consume: impl FnMut(Block),
) -> PyResult<()> {
    let mut remaining_count = count;
    while remaining_count > 0 {
        let mut block = try_call_or_wait(
            py,
            source,
            |source| source.reserve(remaining_count, Wait::No),
            move |source| Ok(source.reserve(remaining_count, Wait::Yes)?.expect("Wait::Yes returns a block")),
        )?;
        while block.count > 0 {
            let chunk = block.split(MAX_CHUNK_SIZE);
            remaining_count -= chunk.count;
            consume(chunk);
            if remaining_count > 0 {
                py.check_signals()?;
            }
        }
    }
    Ok(())
}

/// Returns a new list of `count` IDs.
pub fn create_list<'py>(py: Python<'py>, source: &Generator, count: usize) -> PyResult<Bound<'py, PyAny>> {
    // Reserve before allocating the list, so that no other thread can observe its null items during a wait.
    let mut blocks = Vec::new();
    reserve_blocks(py, source, count, |block| blocks.push(block))?;

    // SAFETY: The result is a new reference or null.
    let list = unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyList_New(count as _)) }?;
    let mut index = 0;
    for block in blocks {
        if index > 0 {
            py.check_signals()?;
        }
        for id in block {
            let id = convert::create_int(py, id)?;
            // SAFETY: The list steals the reference, and checks `index`.
            unsafe { ffi::PyList_SetItem(list.as_ptr(), index, id.into_ptr()) };
            index += 1;
        }
    }
    Ok(list)
}

/// Overwrites every item of a buffer with an ID.
pub fn fill_buffer(source: &Generator, buffer: &Bound<'_, PyAny>) -> PyResult<()> {
    let py = buffer.py();
    let mut storage = MaybeUninit::uninit();
    let view = BufferView::acquire(buffer, &mut storage)?;
    let mut destination = view.0.buf.cast::<i64>();
    reserve_blocks(py, source, view.0.len as usize / size_of::<i64>(), |block| {
        // SAFETY: `view` pins the memory, and the block counts sum to its length. Python code may access it
        // concurrently, so no Rust reference to it is created.
        unsafe {
            for offset in 0..block.count {
                destination.add(offset).write_unaligned(block.first + offset as i64 * block.step);
            }
            destination = destination.add(block.count);
        }
    })
}

/// A writable, contiguous buffer of 64-bit integers in this machine's byte order.
///
/// PyO3's `PyBuffer` treats big-endian items as native, and rejects `ctypes` arrays.
struct BufferView<'a>(&'a mut ffi::Py_buffer);

impl<'a> BufferView<'a> {
    fn acquire(buffer: &'a Bound<'_, PyAny>, storage: &'a mut MaybeUninit<ffi::Py_buffer>) -> PyResult<Self> {
        const REQUIREMENT: &str = "fill needs a writable, contiguous buffer of 64-bit integers, \
                              such as array('q') or a NumPy int64 array";
        const NATIVE_ORDER: u8 = if cfg!(target_endian = "little") { b'<' } else { b'>' };

        let flags = ffi::PyBUF_WRITABLE | ffi::PyBUF_FORMAT | ffi::PyBUF_C_CONTIGUOUS;
        // SAFETY: The object is alive, and `storage` is valid for writes.
        if unsafe { ffi::PyObject_GetBuffer(buffer.as_ptr(), storage.as_mut_ptr(), flags) } != 0 {
            let cause = PyErr::fetch(buffer.py());
            return Err(PyTypeError::new_err(format!("{REQUIREMENT}: {}", cause.value(buffer.py()))));
        }
        // SAFETY: The call succeeded, so it initialized the view.
        let view = Self(unsafe { storage.assume_init_mut() });
        // SAFETY: A format is a C string that lives as long as its view. Null means unsigned bytes.
        let format = if view.0.format.is_null() { c"B" } else { unsafe { CStr::from_ptr(view.0.format) } };
        match format.to_bytes() {
            [code] | [b'@' | b'=' | NATIVE_ORDER, code]
                if b"qQlLnN".contains(code) && view.0.itemsize == 8 =>
            {
                Ok(view)
            }
            _ => Err(PyTypeError::new_err(format!("{REQUIREMENT}: got item format {format:?}"))),
        }
    }
}

impl Drop for BufferView<'_> {
    fn drop(&mut self) {
        // SAFETY: The view is initialized, and it borrows a `Bound`, so this thread is attached.
        unsafe { ffi::PyBuffer_Release(self.0) }
    }
}
