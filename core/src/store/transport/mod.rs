//! Connections to servers, and the choice among a URL's hosts.

pub(super) mod endpoint;
pub(super) mod failover;
#[cfg(any(feature = "etcd", feature = "consul"))]
pub(super) mod http;
pub(super) mod release_check;
pub(super) mod tcp;
pub(super) mod tls;
