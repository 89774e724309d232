//! `rimeid check`: whether generators with these options would work. It writes nothing.

use std::sync::Arc;

use crate::counter::segment_buffer::create_client;
use crate::error::{Result, error};
use crate::options::values::Values;
use crate::options::{OPTIONS, Options, Scope};
use crate::snowflake::config::Config;
use crate::snowflake::lease::LeaseManager;
use crate::snowflake::lease::maintenance::{count_free_workers, verify_layout};
use crate::snowflake::registry::get_engine;
use crate::store::client::clock_skew::{Clocks, MAX_SKEW_MS};
use crate::store::client::retry::StoreTask;
use crate::store::client::{Services, StoreClient};
use crate::store::{Finding, Status, inspect};
use crate::time::UnixMs;

/// The findings on one store.
pub struct Report {
    /// The option that names the store: `coordinator`, `state_dir` or `store`.
    pub option: &'static str,
    /// Its URL, without credentials.
    pub url: String,
    /// One for each check, or only `connection` if that failed.
    pub findings: Vec<Finding>,
}

/// Checks the coordinator or state directory of a Snowflake, and the `store` of counters, whichever are set.
///
/// # Errors
/// `InvalidOption`, also if no store is set.
pub fn check(options: &Options) -> Result<Vec<Report>> {
    let config = Config::read(&read_values(options, Scope::Snowflake)?)?;
    let counter_values = read_values(options, Scope::Sequence)?;
    let mut reports = Vec::new();
    if config.require_worker().is_ok() {
        let option = if config.is_leased() { "coordinator" } else { "state_dir" };
        let engine = get_engine(config)?;
        let mut report = check_store(option, engine.lease().client())?;
        if report.findings.iter().all(|finding| finding.status != Status::Failed) {
            report.findings.extend(check_namespace(engine.lease()));
        }
        reports.push(report);
    }
    if counter_values.optional("store", |_| Ok(()))?.is_some() {
        reports.push(check_store("store", &create_client(&counter_values, Services::from_os())?)?);
    }
    if reports.is_empty() {
        return Err(error!(InvalidOption, "there is nothing to check: set coordinator, worker or store"));
    }
    Ok(reports)
}

fn read_values(options: &Options, scope: Scope) -> Result<Values> {
    let is_in_scope = |name| OPTIONS.iter().any(|info| info.name == name && info.scopes.contains(&scope));
    let mut selected = Options::new();
    options
        .iter()
        .filter(|(name, _)| is_in_scope(*name))
        .try_for_each(|(name, value)| selected.set(name, value))?;
    Values::new(&selected, scope)
}

fn check_store(option: &'static str, client: &StoreClient) -> Result<Report> {
    let (url, timeout, (sender, receiver)) =
        (Arc::clone(&client.url), client.timeout, std::sync::mpsc::channel());
    client.submit(0, Box::new(move || _ = sender.send(inspect(&url, timeout))))?;
    let mut findings = receiver
        .recv()
        .map_err(|_| error!(Internal, "the check of {} panicked; please report this", client.url))?;
    if findings.iter().all(|finding| finding.status != Status::Failed) {
        findings.push(create_finding("clock_skew", check_clock(client)));
    }
    Ok(Report { option, url: client.url.to_string(), findings })
}

fn check_clock(client: &StoreClient) -> Result<(Status, String)> {
    let runtime = Arc::clone(client.runtime());
    let (clock, store_ms) =
        client.execute_with_timeout(move |store| Ok((runtime.read_boot_time(), store.peek_now_ms()?)))?;
    let Some(store_ms) = store_ms else {
        return Ok((
            Status::Warning,
            "not measured, because this server shows its clock only in the reply to a write".into(),
        ));
    };
    let clocks = Clocks { host: clock.now, store: UnixMs(store_ms), boot_time: clock.latest };
    clocks.check_skew()?;
    let skew_ms = clocks.host - clocks.store;
    let status = if skew_ms < -MAX_SKEW_MS { Status::Warning } else { Status::Ok };
    Ok((status, format!("this host's clock differs from the store's by {skew_ms:+} ms")))
}

fn check_namespace(manager: &Arc<LeaseManager>) -> [Finding; 2] {
    let describe_layout = |layout| match layout {
        Some(layout) => (Status::Ok, format!("the namespace uses {layout}")),
        None => (Status::Ok, "the namespace is new, and its first worker will set the layout".into()),
    };
    let describe_workers =
        |(free_count, total_count)| (Status::Ok, format!("{free_count} of {total_count} workers are free"));
    [
        create_finding("layout", verify_layout(manager).map(describe_layout)),
        create_finding("free_workers", count_free_workers(manager).map(describe_workers)),
    ]
}

fn create_finding(name: &'static str, verdict: Result<(Status, String)>) -> Finding {
    let (status, detail) =
        verdict.unwrap_or_else(|error| (Status::Failed, format!("{}: {error}", error.kind())));
    Finding { name, status, detail }
}
