//! One host of a store, and the errors that name it.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use crate::error::{Error, error};
use crate::store::url::{StoreUrl, TlsMode, format_address};

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub url: StoreUrl,
    pub host: String,
    pub port: u16,
    /// The timeout of one request to this host.
    pub timeout: Duration,
    /// Whether a server, and not the URL, named this host.
    pub is_redirected: bool,
}

impl Endpoint {
    /// Returns an endpoint for each of the URL's hosts.
    pub fn list(url: &StoreUrl, timeout: Duration) -> Vec<Self> {
        let timeout = timeout.max(Duration::from_millis(1));
        url.hosts
            .iter()
            .cloned()
            .map(|(host, port)| Self { url: url.clone(), host, port, timeout, is_redirected: false })
            .collect()
    }

    /// Returns the endpoint that this server has redirected to.
    pub fn redirect(&self, host: &str, port: u16) -> Self {
        Self { host: host.to_owned(), port, is_redirected: true, ..self.clone() }
    }

    pub fn is_unix_socket(&self) -> bool {
        self.host.starts_with('/')
    }

    /// Returns text that identifies the server.
    pub fn get_cache_key(&self) -> String {
        format!("{}://{}", self.url.scheme.get_feature_name(), format_address(&self.host, self.port))
    }

    pub fn transient_error(&self, cause: impl Display) -> Error {
        error!(StoreUnavailable, "cannot use {self}: {cause}; check that server")
    }

    /// An error that persists until the user changes the URL or the server's configuration.
    pub fn permanent_error(&self, cause: impl Display) -> Error {
        error!(StoreUnavailable, "{self} refused: {cause}; check the URL and its user's rights").permanent()
    }

    /// `credential_name` is the kind of credential that the store takes, such as "token".
    pub fn authentication_error(&self, credential_name: &str) -> Error {
        let remedy = format!("check the {credential_name} in the URL, and its rights");
        error!(StoreUnavailable, "{self} denied access (authentication failed): {remedy}").permanent()
    }

    pub fn password_error(&self) -> Error {
        self.authentication_error("user name and password")
    }

    pub fn tls_unsupported_error(&self) -> Error {
        self.permanent_error("it does not offer TLS")
    }

    pub fn read_only_error(&self) -> Error {
        self.transient_error("it is a read-only replica, and the URL must include the primary")
    }

    pub fn durability_error(&self, cause: &str, remedy: &str) -> Error {
        error!(
            StoreUnsafe,
            "{self} can lose an acknowledged write, which would repeat IDs, because {cause}: {remedy}, or \
             accept the risk with ?durability=unchecked"
        )
    }

    /// Describes a failed connection by the I/O error that a client library has wrapped in `cause`.
    pub fn connection_error(&self, cause: &(dyn std::error::Error + 'static)) -> Error {
        let Some(cause) = cause.downcast_ref::<io::Error>() else {
            let shared = cause.downcast_ref::<Arc<dyn std::error::Error + Send + Sync>>();
            let source = shared.map(|inner| &**inner as _).or(cause.source());
            return source
                .map_or_else(|| self.transient_error(cause), |source| self.connection_error(source));
        };
        let tls_error = cause.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>());
        match cause.kind() {
            _ if matches!(tls_error, Some(rustls::Error::InvalidCertificate(_))) => error!(
                StoreUnavailable,
                "TLS with {self} failed ({cause}): name its authority with ca=, skip only the host name with \
                 sslmode=verify-ca, or encrypt without verification with sslmode=no-verify"
            )
            .permanent(),
            _ if tls_error.is_some() && self.url.tls == TlsMode::Prefer => error!(
                StoreUnavailable,
                "TLS with {self} failed ({cause}): enable TLS 1.2 or later on it, or add sslmode=disable"
            )
            .permanent(),
            _ if tls_error.is_some() => error!(
                StoreUnavailable,
                "TLS with {self} failed ({cause}): check the host name, the port and ca=, cert= and key="
            )
            .permanent(),
            ErrorKind::TimedOut | ErrorKind::WouldBlock => {
                error!(StoreUnavailable, "{self} did not answer within the timeout")
            }
            ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => error!(
                StoreUnavailable,
                "{self} closed the connection: check that it is serving, and whether it expects TLS"
            ),
            _ => error!(StoreUnavailable, "cannot reach {self}: {cause}"),
        }
    }
}

impl Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.url.hosts[..] {
            [(host, port)] if (host, port) == (&self.host, &self.port) => write!(f, "{}", self.url),
            _ => write!(f, "{} of {}", format_address(&self.host, self.port), self.url),
        }
    }
}
