//! The choice among a URL's hosts.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::endpoint::Endpoint;
use crate::error::{Error, Result, error};
use crate::store::url::StoreUrl;
use crate::sys::{self, random};

/// The delay between the starts of two parallel connection attempts.
const ATTEMPT_DELAY: Duration = Duration::from_millis(100);

/// Returns the timeout of one request. With several hosts, half of `timeout` is left to try another.
pub(crate) fn get_request_timeout(url: &StoreUrl, timeout: Duration) -> Duration {
    (timeout / url.hosts.len().clamp(1, 2) as u32).max(Duration::from_millis(1))
}

pub(crate) fn spawn_thread(job: impl FnOnce() + Send + 'static) -> Result<()> {
    sys::thread::spawn(job).map_err(|cause| error!(Internal, "cannot start a thread: {cause}"))
}

/// Tries the hosts in the URL's order, so that all clients choose the same one. Each gets an equal
/// share of `timeout`, so that an unresponsive host leaves time for the next.
pub(crate) fn connect_in_order<T>(
    url: &StoreUrl,
    timeout: Duration,
    mut open: impl FnMut(Endpoint) -> Result<T>,
) -> Result<T> {
    let mut errors = Vec::new();
    for endpoint in Endpoint::list(url, timeout / url.hosts.len().max(1) as u32) {
        match open(endpoint) {
            Ok(connection) => return Ok(connection),
            Err(error) => errors.push(error),
        }
    }
    // A permanent error, such as a wrong password, is the most informative.
    let error = errors.into_iter().min_by_key(Error::is_retryable);
    Err(error.unwrap_or_else(|| error!(InvalidOption, "{url} has no host")))
}

/// Returns the first connection to any of `targets`, which are equivalent. `open` must bound its waits.
///
/// Attempts overlap, because a stopped server accepts connections and would use the whole timeout.
/// The first target is random, to balance the load.
pub(crate) fn connect_to_any<H: Send + 'static, T: Send + 'static>(
    mut targets: Vec<H>,
    open: impl Fn(H) -> Result<T> + Send + Sync + 'static,
) -> Result<T> {
    if targets.len() == 1 {
        return open(targets.remove(0));
    }
    let first_index = random::next_u64().checked_rem(targets.len() as u64).unwrap_or(0);
    targets.rotate_left(first_index as usize);
    let (open, (sender, results), mut errors) = (Arc::new(open), mpsc::channel(), Vec::new());
    for target in targets {
        let (open, sender) = (open.clone(), sender.clone());
        // A surplus connection is dropped by its thread.
        spawn_thread(move || drop(sender.send(open(target))))?;
        match results.recv_timeout(ATTEMPT_DELAY) {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(error)) => errors.push(error),
            Err(_) => {}
        }
    }
    drop(sender);
    for result in results {
        match result {
            Ok(connection) => return Ok(connection),
            Err(error) => errors.push(error),
        }
    }
    let messages: Vec<&str> = errors.iter().map(Error::message).collect();
    let error = error!(StoreUnavailable, "no host answered: {}", messages.join("; "));
    Err(if errors.iter().any(Error::is_retryable) { error } else { error.permanent() })
}
