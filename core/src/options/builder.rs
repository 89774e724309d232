//! Options as method calls.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::{Layout, Options, Result};

type Build<T> = Box<dyn FnOnce(&Options) -> Result<T> + Send>;

/// Collects options for a generator. Each generator's `builder` makes one, with a method for each of
/// that generator's options and no others:
///
/// ```compile_fail
/// rimeid::Snowflake::builder().prefix("x");
/// ```
pub struct Builder<T> {
    options: Options,
    build: Build<T>,
}

impl<T> Builder<T> {
    pub(crate) fn new(build: impl FnOnce(&Options) -> Result<T> + Send + 'static) -> Self {
        Self { options: Options::new(), build: Box::new(build) }
    }

    pub(super) fn with(mut self, name: &'static str, value: impl OptionValue) -> Self {
        self.options.insert(name, value.to_option());
        self
    }

    /// Makes the generator.
    ///
    /// # Errors
    /// As the generator's `new`.
    pub fn build(self) -> Result<T> {
        (self.build)(&self.options)
    }
}

/// What a [`Builder`] takes as a value: text, a number, a duration, a path or a layout.
pub trait OptionValue {
    /// The value as it would be written in the environment.
    fn to_option(&self) -> String;
}

macro_rules! option_values {
    (|$value:ident| $text:expr; $($type:ty),+) => {$(
        impl OptionValue for $type {
            fn to_option(&self) -> String {
                let $value = self;
                $text
            }
        }
    )+};
}

option_values!(|value| value.to_string(); str, String, Layout, u8, u16, u32, u64, usize, i32, i64);
option_values!(|path| path.display().to_string(); Path, PathBuf);
option_values!(|time| format!("{}.{:09}s", time.as_secs(), time.subsec_nanos()); Duration);

impl<T: OptionValue + ?Sized> OptionValue for &T {
    fn to_option(&self) -> String {
        (**self).to_option()
    }
}
