//! State that belongs to one interpreter.
//!
//! A process can have several interpreters, and can destroy any but the main one. A cached object from one
//! of them has the wrong type in the others, and is invalid once its interpreter is destroyed.

use once_cell::race::OnceBox;
use pyo3::exceptions::PyBaseException;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyType};

use crate::convert::DatetimeObjects;
use crate::uuids::UuidClass;

/// Objects that are created at first use. `OnceBox` has no lock that a fork could leave held.
#[pyclass(frozen, immutable_type)]
pub struct InterpreterCache {
    pub exception_classes: OnceBox<Py<PyDict>>,
    pub datetime_objects: OnceBox<DatetimeObjects>,
    pub uuid_class: OnceBox<UuidClass>,
    pub gevent: Integration,
    pub django: Integration,
}

impl InterpreterCache {
    const fn new() -> Self {
        Self {
            exception_classes: OnceBox::new(),
            datetime_objects: OnceBox::new(),
            uuid_class: OnceBox::new(),
            gevent: Integration::new("gevent.hub", "rimeid._gevent"),
            django: Integration::new("django.conf", "rimeid._django"),
        }
    }

    /// Returns the current interpreter's cache.
    #[inline]
    pub fn get(py: Python<'_>) -> PyResult<&Self> {
        static MAIN_CACHE: InterpreterCache = InterpreterCache::new();
        if is_main_interpreter(py) { Ok(&MAIN_CACHE) } else { Self::get_for_subinterpreter(py) }
    }

    #[cold]
    fn get_for_subinterpreter(py: Python<'_>) -> PyResult<&Self> {
        // SAFETY: The thread is attached, and the result is a borrowed `dict` or null.
        let interpreter_dict: Bound<'_, PyDict> = unsafe {
            let dict = ffi::PyInterpreterState_GetDict(ffi::PyInterpreterState_Get());
            Bound::from_borrowed_ptr_or_err(py, dict)?.cast_into_unchecked()
        };
        let key = py.get_type::<Self>();
        let cache = match interpreter_dict.get_item(&key)? {
            Some(cache) => cache,
            None => interpreter_dict.call_method1("setdefault", (key, Self::new()))?,
        };
        let cache: *const Self = cache.cast::<Self>()?.get();
        // SAFETY: `interpreter_dict` owns the cache until the interpreter is destroyed, which cannot happen
        // during a call into this module.
        Ok(unsafe { &*cache })
    }
}

/// A module of this package that adapts it to an optional library.
pub struct Integration {
    library_name: &'static str,
    library_key: OnceBox<Py<PyString>>,
    module_name: &'static str,
    module: OnceBox<Py<PyModule>>,
}

impl Integration {
    const fn new(library_name: &'static str, module_name: &'static str) -> Self {
        Self { library_name, library_key: OnceBox::new(), module_name, module: OnceBox::new() }
    }

    /// Imports and returns the adapter module, but only if the application has imported the library.
    pub fn load<'py>(&self, py: Python<'py>) -> PyResult<Option<&Bound<'py, PyModule>>> {
        if self.module.get().is_none() {
            let key =
                self.library_key.get_or_init(|| Box::new(PyString::new(py, self.library_name).unbind()));
            // SAFETY: `key` is alive, and the result is a new reference or null.
            let library = unsafe { Bound::from_owned_ptr_or_opt(py, ffi::PyImport_GetModule(key.as_ptr())) };
            // SAFETY: The thread is attached. Imports fail during finalization, and so does the lookup above.
            if unsafe { library.is_none() || ffi::Py_IsFinalizing() != 0 } {
                drop(PyErr::take(py));
                return Ok(None);
            }
        }
        let module = self
            .module
            .get_or_try_init(|| py.import(self.module_name).map(|module| Box::new(module.unbind())))?;
        Ok(Some(module.bind(py)))
    }
}

#[inline]
fn is_main_interpreter(_: Python<'_>) -> bool {
    // SAFETY: The thread is attached.
    unsafe { ffi::PyInterpreterState_GetID(ffi::PyInterpreterState_Get()) == 0 }
}

/// In a subinterpreter, makes the native classes of `module` immutable.
///
/// PyO3 creates each class once for the process. CPython keys its method caches by a version tag, which is
/// unique across interpreters only for an immutable class. With one interpreter the classes stay mutable,
/// so that `unittest.mock` can patch them.
pub fn freeze_shared_classes(module: &Bound<'_, PyModule>) -> PyResult<()> {
    if is_main_interpreter(module.py()) {
        return Ok(());
    }
    // `PyType_Freeze` requires immutable bases, and each base is registered before its subclasses.
    for class in module.dict().values().iter().filter_map(|value| value.cast_into::<PyType>().ok()) {
        let is_shared = !class.is_subclass_of::<PyBaseException>()?;
        // SAFETY: `class` is a live type.
        if is_shared && unsafe { ffi::PyType_Freeze(class.as_type_ptr()) } != 0 {
            return Err(PyErr::fetch(module.py()));
        }
    }
    Ok(())
}
