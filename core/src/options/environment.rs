//! Options that come from `RIMEID_*` variables.

use std::cell::RefCell;
use std::ffi::OsString;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{OPTIONS, Scope};
use crate::error::{Result, error, quoted};
use crate::logging::{self, Level};

const PREFIX: &str = "RIMEID_";
/// An unknown variable with one of these in its name was probably meant to keep two hosts apart.
const IDENTITY_WORDS: [&str; 5] = ["WORKER", "MACHINE", "NODE", "DATACENTER", "EPOCH"];

pub(super) struct Variable {
    pub(super) name: String,
    pub(super) option: &'static str,
    pub(super) value: String,
}

pub(super) fn get_variable_name(option: &str) -> String {
    [PREFIX, option].concat().to_ascii_uppercase()
}

thread_local! {
    static OVERRIDE: RefCell<Option<Vec<(OsString, OsString)>>> = const { RefCell::new(None) };
}

/// Runs `work` with `variables`, if any, in place of the process's environment. It is for a host language that
/// keeps its own copy of the environment.
///
/// # Errors
/// Those of `work`.
pub fn with_environment<T>(
    variables: Option<Vec<(String, String)>>,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(variables) = variables else { return work() };
    OVERRIDE.set(Some(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()));
    let result = crate::error::catch_panic(work);
    OVERRIDE.set(None);
    result
}

/// The variables that set an option of `scope`.
pub(super) fn read_variables(scope: Scope) -> Result<Vec<Variable>> {
    let overridden = OVERRIDE.try_with(|variables| variables.borrow().clone()).ok().flatten();
    let (mut variables, mut unknown_names) = (Vec::<Variable>::new(), Vec::new());
    for (name, value) in overridden.unwrap_or_else(|| std::env::vars_os().collect()) {
        if !name
            .as_encoded_bytes()
            .get(..PREFIX.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(PREFIX.as_bytes()))
        {
            continue;
        }
        let (name, value) =
            (name.to_string_lossy().into_owned(), trim_value(&value.to_string_lossy()).to_owned());
        let key = normalize_key(&name[PREFIX.len()..]);
        let key = key.strip_suffix("ID").filter(|key| ["WORKER", "DATACENTER"].contains(key)).unwrap_or(&key);
        match OPTIONS.iter().find(|info| {
            info.from_env
                && info
                    .name
                    .bytes()
                    .filter(|byte| *byte != b'_')
                    .map(|byte| byte.to_ascii_uppercase())
                    .eq(key.bytes())
        }) {
            _ if value.is_empty() => {}
            Some(info) if info.scopes.contains(&scope) => {
                let variable = Variable { name, option: info.name, value };
                variables.iter().try_for_each(|earlier| check_agreement(earlier, &variable))?;
                variables.push(variable);
            }
            None if !is_foreign(&name) => unknown_names.push(name),
            _ => {}
        }
    }
    report_unknown(&unknown_names, scope).map(|()| variables)
}

/// Drops a pair of quotes, because `docker run --env-file` and a compose file's list of variables pass them on
/// where a shell would not.
fn trim_value(text: &str) -> &str {
    let text = text.trim();
    ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
        .trim()
}

/// Spring Boot's own spelling of `rimeid.max-rollback` is `RIMEID_MAXROLLBACK`.
fn normalize_key(key: &str) -> String {
    key.replace('_', "").to_ascii_uppercase()
}

fn check_agreement(first: &Variable, second: &Variable) -> Result<()> {
    let are_equal_numbers = first.value.parse::<i64>().is_ok_and(|number| second.value.parse() == Ok(number));
    if first.option != second.option || first.value == second.value || are_equal_numbers {
        return Ok(());
    }
    let [first, second] =
        [first, second].map(|variable| format!("{}={}", variable.name, super::redact(&variable.value)));
    Err(error!(InvalidOption, "{first} and {second} set one option to different values: unset one")
        .mark_from_environment())
}

/// Whether Kubernetes injects the variable for a Service whose name starts with `rimeid`, or Spring reads it.
fn is_foreign(name: &str) -> bool {
    let is_service_link =
        name.contains("_SERVICE_HOST") || name.ends_with("_PORT") || name.contains("_PORT_");
    is_service_link
        || ["RIMEID_USERNAME", "RIMEID_PASSWORD"].contains(&name)
        || name.starts_with("RIMEID_SEQUENCE_")
}

/// Refuses a variable that seems to set a Snowflake's identity, and warns of the others once.
fn report_unknown(names: &[String], scope: Scope) -> Result<()> {
    static REPORTED_HASH: AtomicU32 = AtomicU32::new(0);
    let seems_identity = |name: &&String| {
        let key = normalize_key(&name[PREFIX.len()..]).replace("CENTRE", "CENTER");
        let stem = key.strip_suffix("ID").unwrap_or(&key);
        stem == "DC"
            || IDENTITY_WORDS
                .iter()
                .any(|word| key.contains(word) || strsim::osa_distance(stem, word) <= word.len() / 5)
    };
    if let Some(name) = names.iter().find(seems_identity).filter(|_| scope == Scope::Snowflake) {
        let error = error!(
            InvalidOption,
            "the variable {} is not an option, and ignoring it could repeat IDs: unset it, or use RIMEID_WORKER, \
             RIMEID_DATACENTER, RIMEID_WORKER_RANGE or an epoch in RIMEID_LAYOUT",
            quoted(name)
        );
        return Err(error.mark_from_environment());
    }
    let hash = crc32fast::hash(names.concat().as_bytes());
    if !names.is_empty() && REPORTED_HASH.swap(hash, Relaxed) != hash {
        for name in names {
            let known = OPTIONS.iter().filter_map(|info| info.variable());
            let nearest = known
                .map(|known| (strsim::osa_distance(name, &known), known))
                .min()
                .filter(|(distance, _)| *distance <= 2);
            let advice =
                nearest.map_or("it is not an option".into(), |(_, known)| format!("did you mean {known}?"));
            logging::emit(Level::Warn, format!("the variable {name} is ignored: {advice}"));
        }
    }
    Ok(())
}
