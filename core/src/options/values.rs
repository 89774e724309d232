//! Turns the text of options into values, with errors that name the option and what it allows.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;

use super::environment::{self, Variable};
use super::{OPTIONS, Options, Scope, redact};
use crate::error::error;
use crate::text::parse_duration;
use crate::{Error, Result};

/// The longest name of a namespace, sequence or order number: the width of Leaf's `biz_tag`.
const MAX_NAME_LENGTH: usize = 128;
const MAX_VALUE_BYTES: usize = 8192;

/// The options of one object: those given, then the environment's, then the defaults.
pub(crate) struct Values {
    options: Options,
    variables: Vec<Variable>,
}

impl Values {
    pub(crate) fn new(given: &Options, scope: Scope) -> Result<Self> {
        if let Some(info) =
            OPTIONS.iter().find(|info| !info.scopes.contains(&scope) && given.get(info.name).is_some())
        {
            let own = OPTIONS.iter().filter(|info| info.scopes.contains(&scope));
            let own = own.map(|info| info.name).collect::<Vec<_>>().join(", ");
            return Err(error!(
                InvalidOption,
                "{} is not an option of {scope:?}, which takes {own}", info.name
            ));
        }
        let mut variables =
            if scope == Scope::Pool { Vec::new() } else { environment::read_variables(scope)? };
        variables.retain(|variable| given.get(variable.option).is_none());
        variables.sort_by_key(|variable| variable.option);
        let mut values = Self { options: given.clone(), variables };
        for variable in &values.variables {
            values.options.insert(variable.option, variable.value.clone());
        }
        let long = values.options.iter().find(|(_, text)| text.len() > MAX_VALUE_BYTES);
        match long {
            Some((name, _)) => Err(values.invalid(name, format!("expected at most {MAX_VALUE_BYTES} bytes"))),
            None => Ok(values),
        }
    }

    /// What was given, and what the environment added.
    pub(crate) fn into_options(self) -> Options {
        self.options
    }

    pub(crate) fn is_given(&self, name: &str) -> bool {
        self.options.get(name).is_some()
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        let default =
            || OPTIONS.iter().find(|info| info.name == name).expect("the option is in the table").default;
        self.options.get(name).map_or_else(default, str::trim)
    }

    pub(crate) fn invalid(&self, name: &str, reason: impl std::fmt::Display) -> Error {
        let value = redact(self.text(name));
        if let Some(variable) = self.variables.iter().find(|variable| variable.option == name) {
            error!(InvalidOption, "{name}={value} (from {}) is not valid: {reason}", variable.name)
                .mark_from_environment()
        } else {
            error!(InvalidOption, "{name}={value} is not valid: {reason}")
        }
    }

    pub(crate) fn parse<T>(&self, name: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T> {
        parse(self.text(name)).map_err(|reason| self.invalid(name, reason))
    }

    /// Reads an option that may be `none`.
    pub(crate) fn optional<T>(&self, name: &str, read: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        (!self.text(name).eq_ignore_ascii_case("none")).then(|| read(name)).transpose()
    }

    pub(crate) fn number(&self, name: &str, range: RangeInclusive<i64>) -> Result<i64> {
        self.parse(name, |text| {
            let number = text.parse().ok().filter(|number| range.contains(number));
            number.ok_or_else(|| format!("expected a whole number from {} to {}", range.start(), range.end()))
        })
    }

    pub(crate) fn duration(&self, name: &str, range: RangeInclusive<Duration>) -> Result<Duration> {
        self.parse(name, |text| {
            parse_duration(text).filter(|time| range.contains(time)).ok_or_else(|| {
                let [min, max] = [range.start(), range.end()]
                    .map(|time| SignedDuration::try_from(*time).unwrap_or_default());
                format!(
                    "expected a duration with its unit, such as 500ms, 1.5s or 5m, and no comma, from {min:#} to {max:#}"
                )
            })
        })
    }

    pub(crate) fn directory(&self, name: &str) -> Result<Option<PathBuf>> {
        let parse = |text: &str| {
            // No shell expands `~` in a compose file or a properties file.
            let path = match (text.strip_prefix("~/"), std::env::home_dir) {
                (Some(rest), home) => home().ok_or("there is no home directory")?.join(rest),
                (None, _) => text.into(),
            };
            let path = std::path::absolute(path).ok().filter(|_| !text.contains(['\0', '\u{fffd}']));
            path.ok_or_else(|| "expected the path of a directory, in UTF-8".to_owned())
        };
        self.optional(name, |name| self.parse(name, parse))
    }

    pub(crate) fn timeout(&self) -> Result<Duration> {
        self.duration("timeout", Duration::from_millis(1)..=Duration::from_secs(3600))
    }
}

/// Checks the name of a namespace, a sequence or order numbers.
pub(crate) fn parse_name(text: &str) -> Result<String, String> {
    let text = text.trim();
    let fits =
        !text.is_empty() && text.chars().nth(MAX_NAME_LENGTH).is_none() && !text.contains(char::is_control);
    fits.then(|| text.to_owned())
        .ok_or_else(|| format!("expected 1 to {MAX_NAME_LENGTH} characters, and no control characters"))
}

pub(crate) fn parse_counter_name(text: &str) -> Result<String> {
    parse_name(text).map_err(|reason| error!(InvalidOption, "name={} is not valid: {reason}", redact(text)))
}
