//! Checks the release of every host of an ensemble, once for each host and process.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::endpoint::Endpoint;
use super::failover::spawn_thread;
use crate::error::{ErrorKind, Result};
use crate::store::audit::ProcessCache;

/// How long a process's first connection waits for the hosts that it does not use.
const GRACE_PERIOD: Duration = Duration::from_millis(250);
/// How long a host that has not answered is skipped, unless it is the connected one.
const RETRY_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Clone)]
enum HostState {
    Passed,
    Refused,
    Unanswered(Instant),
}

static HOSTS: ProcessCache<HostState> = ProcessCache::new();

/// Runs `check` on the `connected` host, which must pass, and in parallel on the URL's other hosts,
/// which must not return `StoreUnsafe`. A refusal after the grace period fails the next connection.
pub(crate) fn check_hosts(
    connected: &Endpoint,
    check_connected: impl FnOnce() -> Result<()>,
    check_other: impl Fn(&Endpoint) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    let (check_other, (sender, results)) = (Arc::new(check_other), mpsc::channel());
    let (mut deadline, connected_key) = (Instant::now(), connected.get_cache_key());
    for endpoint in Endpoint::list(&connected.url, connected.timeout) {
        let key = endpoint.get_cache_key();
        let max_wait = match HOSTS.get(&key) {
            _ if key == connected_key => continue,
            None => GRACE_PERIOD.min(connected.timeout / 2),
            Some(HostState::Refused) => connected.timeout,
            Some(HostState::Unanswered(since)) if since.elapsed() > RETRY_INTERVAL => Duration::ZERO,
            Some(_) => continue,
        };
        deadline = deadline.max(Instant::now() + max_wait);
        if !matches!(HOSTS.get(&key), Some(HostState::Refused)) {
            HOSTS.insert(key.clone(), HostState::Unanswered(Instant::now()));
        }
        let (check_other, sender) = (check_other.clone(), sender.clone());
        spawn_thread(move || match check_other(&endpoint) {
            Ok(()) => HOSTS.insert(key, HostState::Passed),
            Err(error) if error.kind() == ErrorKind::StoreUnsafe => {
                HOSTS.insert(key, HostState::Refused);
                _ = sender.send(error);
            }
            Err(_) => HOSTS.insert(key, HostState::Unanswered(Instant::now())),
        })?;
    }
    drop(sender);
    if !matches!(HOSTS.get(&connected_key), Some(HostState::Passed)) {
        check_connected()?;
        HOSTS.insert(connected_key, HostState::Passed);
    }
    results.recv_timeout(deadline.saturating_duration_since(Instant::now())).map_or(Ok(()), Err)
}
