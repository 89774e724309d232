//! The fast path: C functions that bypass PyO3's trampolines.
//!
//! A fast path returns an ID if the core has one ready. Otherwise it calls the PyO3 function that it
//! replaces, which waits, raises and logs. It is declared `METH_FASTCALL` although it takes no
//! arguments, because the interpreter calls such functions directly from its evaluation loop.

use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use once_cell::race::OnceBox;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyCFunction;
use rimeid::binding::catch_panic;

/// The fast path of a call that takes no arguments.
pub trait FastPath {
    /// The class of `self`, or `PyModule` for a function.
    type Receiver;

    /// Returns the result, or `None` if the call would wait, fail or log.
    fn try_call<'py>(receiver: &Bound<'py, Self::Receiver>) -> Option<Bound<'py, PyAny>>;

    /// Returns the cell that holds the PyO3 function.
    fn get_slow_path() -> &'static OnceBox<Py<PyAny>>;
}

/// Declares a type that implements [`FastPath`].
macro_rules! fast_path {
    ($name:ident, |$receiver:ident: $class:ty| $body:expr) => {
        struct $name;
        impl $crate::fast_path::FastPath for $name {
            type Receiver = $class;

            #[inline(always)]
            fn try_call<'py>($receiver: &Bound<'py, $class>) -> Option<Bound<'py, PyAny>> {
                $body
            }

            fn get_slow_path() -> &'static once_cell::race::OnceBox<Py<PyAny>> {
                static SLOW_PATH: once_cell::race::OnceBox<Py<PyAny>> = once_cell::race::OnceBox::new();
                &SLOW_PATH
            }
        }
    };
}
pub(crate) use fast_path;

/// Exports `S` under the name and the docstring of the function `slow_path`. That must not be bound to a
/// module, because every interpreter calls the first one.
pub fn add_function<S>(module: &Bound<'_, PyModule>, slow_path: Bound<'_, PyCFunction>) -> PyResult<()>
where
    S: FastPath<Receiver = PyModule>,
{
    let definition = create_definition::<S>(slow_path.into_any(), "$module")?;
    // SAFETY: The definition is never freed, and the result is a new reference or null.
    let function = unsafe {
        let function = ffi::PyCFunction_NewEx(definition, module.as_ptr(), null_mut());
        Bound::from_owned_ptr_or_err(module.py(), function)
    }?;
    crate::export_function(module, function.cast_into()?)
}

/// Overrides the inherited `next` method of `S::Receiver` with `S`.
pub fn override_next<S: FastPath<Receiver: pyo3::PyClass>>(py: Python<'_>) -> PyResult<()> {
    if S::get_slow_path().get().is_some() {
        // An earlier import has done it: every interpreter uses the same class.
        return Ok(());
    }
    let class = py.get_type::<S::Receiver>();
    let definition = create_definition::<S>(class.getattr("next")?, "$self")?;
    // SAFETY: The definition is never freed, and the result is a new reference or null.
    let method =
        unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyDescr_NewMethod(class.as_type_ptr(), definition)) };
    class.setattr("next", method?)
}

fn create_definition<S: FastPath>(
    slow_path: Bound<'_, PyAny>,
    receiver: &str,
) -> PyResult<*mut ffi::PyMethodDef> {
    let (name, doc) = (slow_path.getattr("__name__")?, slow_path.getattr("__doc__")?);
    S::get_slow_path().get_or_init(|| Box::new(slow_path.unbind()));
    Ok(Box::into_raw(Box::new(ffi::PyMethodDef {
        ml_name: CString::new(name.to_string())?.into_raw(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFast: call_fast_path::<S> },
        ml_flags: ffi::METH_FASTCALL,
        ml_doc: CString::new(format!("{name}({receiver}, /)\n--\n\n{doc}"))?.into_raw(),
    })))
}

/// # Safety
///
/// Only the interpreter calls this, through the definition that `create_definition` returned.
unsafe extern "C" fn call_fast_path<S: FastPath>(
    receiver: *mut PyObject,
    args: *mut *mut PyObject,
    argument_count: ffi::Py_ssize_t,
) -> *mut PyObject {
    if argument_count != 0 {
        // SAFETY: `args` holds `argument_count` objects.
        return unsafe { call_slow_path(S::get_slow_path(), receiver, *args) };
    }
    // SAFETY: The interpreter calls from an attached thread, with a live receiver whose class it has checked.
    // The reference is the caller's, so it is not dropped.
    let typed = ManuallyDrop::new(unsafe {
        Bound::from_owned_ptr(Python::assume_attached(), receiver).cast_into_unchecked()
    });
    match catch_panic(|| Ok::<_, rimeid::Error>(S::try_call(&typed))) {
        Ok(Some(result)) => result.into_ptr(),
        // SAFETY: As above.
        _ => unsafe { call_slow_path(S::get_slow_path(), receiver, null_mut()) },
    }
}

/// Forwards `extra_argument`, if any, so that `slow_path` raises the `TypeError`.
///
/// # Safety
///
/// The thread is attached, `receiver` is alive, and `extra_argument` is alive or null.
#[cold]
#[inline(never)]
unsafe fn call_slow_path(
    slow_path: &OnceBox<Py<PyAny>>,
    receiver: *mut PyObject,
    extra_argument: *mut PyObject,
) -> *mut PyObject {
    let slow_path = slow_path.get().expect("set before the fast path is exported").as_ptr();
    let sentinel = null_mut::<PyObject>();
    // SAFETY: Every argument is a live object, up to the null that ends the list.
    unsafe {
        if ffi::PyModule_Check(receiver) != 0 {
            ffi::PyObject_CallFunctionObjArgs(slow_path, extra_argument, sentinel)
        } else {
            ffi::PyObject_CallFunctionObjArgs(slow_path, receiver, extra_argument, sentinel)
        }
    }
}
