//! A read-only report on a store.

use std::time::Duration;

use super::audit::{Backend, Finding, Status, Verdict};
use super::backends::open_backend;
use super::url::{Scheme, StoreUrl, TlsMode};
use crate::error::{ErrorKind, Result};

/// Checks `connection`, `tls`, `rights`, `durability`, `server_version` and `replicas`, in that order,
/// with the code that [`connect`](super::connect) runs. If the connection fails, that is the only finding.
///
/// It creates and changes nothing, and neither do `read`, `list`, `counter`, `list_counters` and
/// `peek_now_ms`. On ZooKeeper `now_ms` does write. Call it on a thread that blocks `SIGPIPE`.
pub fn inspect(url: &StoreUrl, timeout: Duration) -> Vec<Finding> {
    let mut backend = match open_backend(url, timeout) {
        Ok(backend) => backend,
        Err(error) => {
            return vec![Finding {
                name: "connection",
                status: Status::Failed,
                detail: error.message().into(),
            }];
        }
    };
    let accept_if_unchecked = |result: Result<Verdict>| match result {
        Err(error) if error.kind() == ErrorKind::StoreUnsafe && !url.checks_durability() => {
            Ok((Status::Warning, format!("accepted by durability=unchecked: {}", error.message())))
        }
        other => other,
    };
    let version = backend.check_version().and_then(|()| backend.read_version());
    let durability = backend.check_settings().and_then(|()| backend.check_tables());
    let results = [
        ("connection", Ok((Status::Ok, format!("connected to {url}")))),
        ("tls", Ok(describe_tls(url, &*backend))),
        ("rights", backend.check_rights()),
        (
            "durability",
            accept_if_unchecked(
                durability.map(|()| (Status::Ok, "no visible setting can lose an acknowledged write".into())),
            ),
        ),
        ("server_version", accept_if_unchecked(version.map(|version| (Status::Ok, version)))),
        ("replicas", backend.check_replicas()),
    ];
    let to_finding = |(name, result): (_, Result<Verdict>)| {
        let (status, detail) = result.unwrap_or_else(|error| (Status::Failed, error.message().into()));
        Finding { name, status, detail }
    };
    results.into_iter().map(to_finding).collect()
}

fn describe_tls(url: &StoreUrl, backend: &dyn Backend) -> Verdict {
    let is_local = |(host, _): &(String, u16)| {
        host.starts_with('/')
            || host == "localhost"
            || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
    };
    let is_encrypted = if url.scheme.is_sql() { backend.is_encrypted() } else { url.tls != TlsMode::Disable };
    let (status, detail) = match url.tls {
        _ if url.scheme == Scheme::File => (Status::Ok, "the file store uses no network"),
        _ if !is_encrypted && url.hosts.iter().all(is_local) => {
            (Status::Ok, "not encrypted; every host is local")
        }
        _ if !is_encrypted => (Status::Warning, "not encrypted: enable TLS on the server, and add tls=true"),
        TlsMode::VerifyFull => (Status::Ok, "encrypted; the certificate and the host name are verified"),
        TlsMode::VerifyCa => (Status::Ok, "encrypted; the certificate is verified against ca="),
        TlsMode::Prefer if url.param("ca").is_some() => {
            (Status::Ok, "encrypted; the certificate is verified against ca=")
        }
        _ => (
            Status::Warning,
            "encrypted, but the certificate is not verified: add ca= or sslmode=verify-full",
        ),
    };
    (status, detail.into())
}
