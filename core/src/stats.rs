//! A generator's state, for health checks and metrics.

use serde::Serialize;

/// One value of [`Stats`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Stat {
    /// There is no value now, such as `last_error` when all is well.
    None,
    /// Yes or no.
    Bool(bool),
    /// A count, or a time in the unit that ends its name.
    Int(i64),
    /// A name or a message.
    Text(String),
}

macro_rules! stat_from {
    ($($from:ty => |$value:ident| $stat:expr,)+) => {$(
        impl From<$from> for Stat {
            fn from($value: $from) -> Self {
                $stat
            }
        }
    )+};
}

stat_from! {
    bool => |value| Self::Bool(value),
    i64 => |value| Self::Int(value),
    u64 => |value| Self::Int(value as i64),
    String => |value| Self::Text(value),
    crate::Error => |value| Self::Text(format!("{}: {value}", value.kind())),
}

impl<T: Into<Stat>> From<Option<T>> for Stat {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}

/// Named values, in a fixed order. Counts are this process's, and nothing here holds a credential.
///
/// ```
/// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/doctest.rs"));
/// let stats = rimeid::Snowflake::builder().worker(7).build()?.stats();
/// assert_eq!(stats.get("worker"), Some(&rimeid::Stat::Int(7)));
/// # Ok::<(), rimeid::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Stats(Vec<(&'static str, Stat)>);

impl Stats {
    pub(crate) fn with(mut self, name: &'static str, value: impl Into<Stat>) -> Self {
        self.0.push((name, value.into()));
        self
    }

    /// The value with this name.
    pub fn get(&self, name: &str) -> Option<&Stat> {
        self.iter().find_map(|(key, value)| (key == name).then_some(value))
    }

    /// Every name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &Stat)> {
        self.0.iter().map(|(name, value)| (*name, value))
    }

    /// The values as one JSON object.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("stats hold only numbers and text")
    }
}

impl Serialize for Stats {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
