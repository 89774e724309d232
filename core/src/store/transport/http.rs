//! The JSON-over-HTTP client of the etcd and Consul stores.

use std::io;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderValue, Method, Request};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::endpoint::Endpoint;
use super::failover::{connect_to_any, get_request_timeout};
use super::tls;
use crate::error::{Error, Result, error, quoted};
use crate::store::url::{StoreUrl, TlsMode, format_address};

/// Room for a list of the 65,536 workers of the widest preset.
const MAX_REPLY_BYTES: u64 = 64 << 20;

/// A connection to one host.
#[derive(Clone)]
pub(crate) struct HttpClient {
    pub(crate) endpoint: Endpoint,
    agent: Agent,
    origin: String,
    probe: String,
    pub(crate) credential: Option<Credential>,
}

/// A header and the token in it.
pub(crate) type Credential = (&'static str, HeaderValue);

/// A whole reply, whatever its status.
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) body: String,
    date: Option<HeaderValue>,
}

impl HttpClient {
    /// Selects the first host that answers a GET of `probe`, which must fail on one that has no leader.
    pub(crate) fn open(
        url: &StoreUrl,
        probe: String,
        credential: Option<Credential>,
        timeout: Duration,
    ) -> Result<Self> {
        let timeout = get_request_timeout(url, timeout);
        // A proxy variable or a redirect would send credentials to a host that is not in the URL.
        let mut config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .user_agent(concat!("rimeid/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(timeout));
        let uses_tls = url.tls != TlsMode::Disable;
        if uses_tls {
            config = config.tls_config(build_tls_config(url)?);
        }
        let (config, scheme) = (config.build(), if uses_tls { "https" } else { "http" });
        connect_to_any(Endpoint::list(url, timeout), move |endpoint| {
            let origin = format!("{scheme}://{}", format_address(&endpoint.host, endpoint.port));
            let http = Self {
                endpoint,
                agent: config.new_agent(),
                origin,
                probe: probe.clone(),
                credential: credential.clone(),
            };
            match http.call(Method::GET, &http.probe, None)? {
                reply @ Reply { status: 429 | 500.., .. } => Err(http.status_error(&reply)),
                _ => Ok(http),
            }
        })
    }

    /// Returns a client for another host of the same URL, with no credential.
    pub(crate) fn clone_for(&self, endpoint: &Endpoint) -> Self {
        let scheme = self.origin.split(':').next().unwrap_or_default();
        let origin = format!("{scheme}://{}", format_address(&endpoint.host, endpoint.port));
        Self { endpoint: endpoint.clone(), origin, credential: None, ..self.clone() }
    }

    pub(crate) fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        let exchange = || {
            let mut request = Request::builder().method(method).uri(format!("{}{path}", self.origin));
            if let Some((header, value)) = &self.credential {
                request = request.header(*header, value);
            }
            let (head, body) = match body {
                Some(json) => self.agent.run(request.body(json.to_string())?),
                None => self.agent.run(request.body(())?),
            }?
            .into_parts();
            let body = body.into_with_config().limit(MAX_REPLY_BYTES).read_to_string()?;
            Ok(Reply { status: head.status.as_u16(), body, date: head.headers.get("date").cloned() })
        };
        exchange().map_err(|cause| {
            let cause = match cause {
                ureq::Error::Timeout(_) => io::ErrorKind::TimedOut.into(),
                ureq::Error::Rustls(cause) => io::Error::other(cause),
                other => other.into_io(),
            };
            self.endpoint.connection_error(&cause)
        })
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T> {
        serde_json::from_str(&reply.body).map_err(|_| self.status_error(reply))
    }

    /// The `Date` header, which has a resolution of one second.
    pub(crate) fn now_ms(&self) -> Result<i64> {
        let reply = self.call(Method::GET, &self.probe, None)?;
        let parser = jiff::fmt::rfc2822::DateTimeParser::new();
        let time = reply.date.and_then(|date| parser.parse_timestamp(date.as_bytes()).ok());
        let missing = || error!(StoreUnavailable, "{} sent no Date header", self.endpoint);
        time.map(jiff::Timestamp::as_millisecond).ok_or_else(missing)
    }

    pub(crate) fn status_error(&self, reply: &Reply) -> Error {
        let Reply { status, body, .. } = reply;
        let message = format!("{} answered HTTP {status}, {}", self.endpoint, quoted(body.trim()));
        match status {
            408 | 429 | 500.. => error!(StoreUnavailable, "{message}"),
            _ => {
                error!(StoreUnavailable, "{message}: check the port, and whether it expects TLS").permanent()
            }
        }
    }
}

pub(crate) fn build_credential(header: &'static str, token: &str) -> Result<Credential> {
    let mut value = HeaderValue::from_str(token.trim()).map_err(|_| {
        error!(InvalidOption, "the store's token has a control character: check how it was copied")
    })?;
    value.set_sensitive(true);
    Ok((header, value))
}

fn build_tls_config(url: &StoreUrl) -> Result<TlsConfig> {
    let files = tls::TlsFiles::load(url)?;
    // ureq panics on a key that does not go with its certificate.
    files.build_config(url, Vec::new())?;
    let convert = |certificates: &[rustls::pki_types::CertificateDer]| -> Vec<Certificate<'static>> {
        certificates.iter().map(|der| Certificate::from_der(der).to_owned()).collect()
    };
    let identity = (files.identity.as_ref())
        .map(|(chain, key)| {
            PrivateKey::from_pem(key).map(|key| ClientCert::new_with_certs(&convert(chain), key))
        })
        .transpose()
        .map_err(|_| error!(InvalidOption, "the store URL's key= is not a private key in PEM form"))?;
    Ok(TlsConfig::builder()
        .unversioned_rustls_crypto_provider(tls::build_provider())
        .disable_verification(files.roots.is_none())
        .root_certs(RootCerts::new_with_certs(&convert(&files.roots.unwrap_or_default())))
        .client_cert(identity)
        .build())
}

pub(crate) fn to_base64(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

/// Reads a JSON field that holds text as base 64, or null for none.
pub(crate) fn from_base64<'de, D: Deserializer<'de>>(field: D) -> Result<String, D::Error> {
    let encoded = Option::<String>::deserialize(field)?.unwrap_or_default();
    let bytes = BASE64_STANDARD.decode(encoded).map_err(serde::de::Error::custom)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The name of `key` if it lies directly under `prefix`, which ends in a slash.
pub(crate) fn get_child_name(prefix: &str, key: &str) -> Option<String> {
    key.strip_prefix(prefix).filter(|name| !name.is_empty() && !name.contains('/')).map(str::to_owned)
}
