//! The `long` by which Java refers to an object of the core.

use jni::sys::jlong;
use rimeid::binding::{Generator, NativeObject};
use rimeid::{Layout, OrderNumbers, Pool, Sequences, Snowflake};

/// The address of a boxed [`NativeObject`]. One Java object owns it, stays reachable during each call that is given
/// it, and has it freed once, by a `Cleaner`. The default is returned only along with an exception.
#[repr(transparent)]
#[derive(Default)]
pub struct Handle(jlong);

macro_rules! accessors {
    ($($name:ident -> $type:ty: $pattern:pat => $value:ident,)+) => {$(
        pub fn $name(&self) -> &$type {
            match self.get_object() {
                $pattern => $value,
                _ => panic!(concat!("the handle is not a ", stringify!($type))),
            }
        }
    )+};
}

impl Handle {
    pub fn new(object: NativeObject) -> Self {
        Self(Box::into_raw(Box::new(object)) as jlong)
    }

    pub fn from_generator(generator: impl Into<Generator>) -> Self {
        Self::new(NativeObject::Generator(generator.into()))
    }

    #[inline]
    pub fn get_object(&self) -> &NativeObject {
        // SAFETY: the address came from `new`, and its owner is reachable, so it has not been freed.
        unsafe { &*(self.0 as *const NativeObject) }
    }

    /// Whether this is `Native.DEFAULT_GENERATOR`, which points to no object.
    pub fn is_default_generator(&self) -> bool {
        self.0 == 0
    }

    pub fn free(self) {
        // SAFETY: the address came from `new`, and the `Cleaner` runs once, after the owner's last call.
        drop(unsafe { Box::from_raw(self.0 as *mut NativeObject) });
    }

    accessors! {
        as_generator -> Generator: NativeObject::Generator(value) => value,
        as_snowflake -> Snowflake: NativeObject::Generator(Generator::Snowflake(value)) => value,
        as_pool -> Pool: NativeObject::Generator(Generator::Pool(value)) => value,
        as_order_numbers -> OrderNumbers: NativeObject::OrderNumbers(value) => value,
        as_sequences -> Sequences: NativeObject::Sequences(value) => value,
        as_layout -> Layout: NativeObject::Layout(value) => value,
    }
}
