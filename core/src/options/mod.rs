//! Options: the one table, and values given for it as text.

mod builder;
pub(crate) mod environment;
pub(crate) mod values;

use std::fmt::{self, Display};

pub use builder::{Builder, OptionValue};

use crate::Result;
use crate::error::{error, quoted};

/// A kind of object that takes options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is named for its type")]
pub enum Scope {
    Snowflake,
    Pool,
    Sequence,
    OrderNumbers,
}

/// One row of [`OPTIONS`].
#[derive(Debug)]
pub struct OptionInfo {
    /// The name, in snake case.
    pub name: &'static str,
    /// The default as it would be written, or `none` if there is none or `help` describes it.
    pub default: &'static str,
    /// What it means.
    pub help: &'static str,
    /// Whether it is also read from the environment, as `RIMEID_` and the name in upper case.
    pub from_env: bool,
    /// What takes it.
    pub scopes: &'static [Scope],
}

impl OptionInfo {
    /// The name of its environment variable, if it is read from one.
    pub fn variable(&self) -> Option<String> {
        self.from_env.then(|| environment::get_variable_name(self.name))
    }
}

/// Marks the generators whose builders take each group of options.
pub(crate) mod groups {
    macro_rules! groups {
        ($($group:ident = [$($scope:ident),+];)+) => {
            $(pub trait $group {})+

            #[allow(non_upper_case_globals, reason = "each is named for its trait")]
            pub(super) mod scopes {
                use crate::options::Scope;
                $(pub const $group: &[Scope] = &[$(Scope::$scope),+];)+
            }
        };
    }

    groups! {
        ForSnowflake = [Snowflake];
        ForPool = [Pool];
        ForSequence = [Sequence];
        ForOrderNumbers = [OrderNumbers];
        ForCounter = [Sequence, OrderNumbers];
        ForStore = [Snowflake, Sequence, OrderNumbers];
    }
}

macro_rules! options {
    ($($name:ident = $default:literal, env: $from_env:literal, for $group:ident: $help:literal;)+) => {
        /// Every option.
        pub const OPTIONS: &[OptionInfo] = &[$(OptionInfo {
            name: stringify!($name),
            default: $default,
            help: $help,
            from_env: $from_env,
            scopes: groups::scopes::$group,
        }),+];

        $(impl<T: groups::$group> Builder<T> {
            #[doc = concat!($help, " Default: `", $default, "`.")]
            #[must_use]
            pub fn $name(self, value: impl OptionValue) -> Self {
                self.with(stringify!($name), value)
            }
        })+
    };
}

options! {
    worker = "none", env: true, for ForSnowflake:
        "This host's worker ID. With a coordinator, exactly this worker is leased.";
    datacenter = "none", env: true, for ForSnowflake:
        "With it, worker and worker_range are 0 to 31, and an ID's worker field is datacenter * 32 + worker.";
    coordinator = "none", env: true, for ForSnowflake:
        "URL of the store to lease a worker from.";
    worker_range = "none", env: true, for ForSnowflake:
        "The workers that a lease may choose from, such as 512-1000; otherwise all but the highest.";
    width = "1", env: true, for ForSnowflake:
        "How many adjacent workers to use.";
    layout = "default", env: true, for ForSnowflake:
        "A preset, or fields such as time=39,sequence=8,worker=16,tick=10ms,epoch=2014-09-01.";
    above = "none", env: true, for ForSnowflake:
        "An existing ID; refuse to start unless new IDs are greater.";
    namespace = "default", env: true, for ForSnowflake:
        "IDs are unique within one namespace.";
    max_rollback = "10s", env: true, for ForSnowflake:
        "The largest step back of the clock to absorb; 0s refuses any.";
    lease = "5m", env: true, for ForSnowflake:
        "How long a dead host keeps its worker. Nine tenths of it is the outage that a live one survives.";
    timeout = "5s", env: true, for ForStore:
        "The longest wait for a store.";
    fallback = "none", env: true, for ForSnowflake:
        "With random, a call that would fail for clock or store reasons gives a random ID, which may repeat.";
    state_dir = "none", env: true, for ForStore:
        "Where a static worker's record survives a reboot; otherwise rimeid in the user's state directory.";
    runtime_dir = "none", env: true, for ForStore:
        "Where a host's processes share a worker; otherwise /dev/shm.";
    store = "none", env: true, for ForCounter:
        "URL of the store that holds the counter.";
    max_age = "1s", env: false, for ForPool:
        "How old the time in a pooled ID may be.";
    start = "none", env: false, for ForSequence:
        "Create the sequence at this number if it is missing.";
    step = "none", env: false, for ForCounter:
        "The minimum count of numbers to fetch at once; otherwise a sequence's stored step or 1000, and 1 for order numbers.";
    max_step = "10000000", env: false, for ForSequence:
        "The maximum step under load.";
    max = "9223372036854775807", env: false, for ForSequence:
        "The largest number to issue.";
    stride = "1", env: false, for ForCounter:
        "Issue only every so many numbers, so that independent stores can share a range.";
    offset = "0", env: false, for ForCounter:
        "The remainder, modulo stride, of the numbers to issue.";
    prefix = "", env: false, for ForOrderNumbers:
        "Text before the date.";
    pattern = "%Y%m%d", env: false, for ForOrderNumbers:
        "The date, from %Y %y %m %d %H %M %S or as yyyyMMddHHmmss. Its finest field restarts the counter.";
    digits = "6", env: false, for ForOrderNumbers:
        "The width of the counter.";
    zone = "UTC", env: false, for ForOrderNumbers:
        "The date's time zone: a name such as Asia/Shanghai, or an offset such as +08:00.";
}

/// Values for the options in the manual, as text. They are checked when a generator is built from them.
///
/// ```
/// let mut options = rimeid::Options::new();
/// options.set("maxRollback", "2s")?;
/// options.set_pair("worker=7")?;
/// assert!(options.set("wroker", 7).is_err());
/// # Ok::<(), rimeid::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Options(Vec<(&'static str, String)>);

impl Options {
    /// No values: everything comes from the environment or the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets an option, named in snake, camel or kebab case.
    ///
    /// # Errors
    /// `InvalidOption` if there is no such option.
    pub fn set(&mut self, name: &str, value: impl Display) -> Result<()> {
        let normalize_key = |name: &'_ str| -> Vec<u8> {
            name.trim()
                .bytes()
                .filter(|byte| !b"_-".contains(byte))
                .map(|byte| byte.to_ascii_lowercase())
                .collect()
        };
        let exact = OPTIONS.iter().find(|info| info.name == name);
        let Some(info) =
            exact.or_else(|| OPTIONS.iter().find(|info| normalize_key(info.name) == normalize_key(name)))
        else {
            let names: Vec<&str> = OPTIONS.iter().map(|info| info.name).collect();
            return Err(error!(
                InvalidOption,
                "{} is not an option: expected one of {}",
                redact(name),
                names.join(", ")
            ));
        };
        self.insert(info.name, value.to_string());
        Ok(())
    }

    /// Sets an option from `name=value`.
    ///
    /// # Errors
    /// `InvalidOption` if there is no `=` or no such option.
    pub fn set_pair(&mut self, pair: &str) -> Result<()> {
        let Some((name, value)) = pair.split_once('=') else {
            return Err(error!(InvalidOption, "{} is not an option: expected name=value", redact(pair)));
        };
        self.set(name, value)
    }

    /// Each name, in snake case, and its value.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.0.iter().map(|(name, value)| (*name, value.as_str()))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.iter().find_map(|(given, value)| (given == name).then_some(value))
    }

    pub(crate) fn insert(&mut self, name: &'static str, value: String) {
        self.0.retain(|(given, _)| *given != name);
        self.0.push((name, value));
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|(name, value)| format!("{name}={}", redact(value)))).finish()
    }
}

/// Quotes a value for a message, unless it may be a URL with a password in it.
fn redact(text: &str) -> String {
    let lower = text.to_ascii_lowercase();
    let secret = ["://", "@", "password", "token"].iter().any(|mark| lower.contains(mark));
    if secret { "<a URL>".to_owned() } else { quoted(text) }
}
