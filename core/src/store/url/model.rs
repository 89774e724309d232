//! A parsed store URL.

use std::fmt;
use std::fs::File;
use std::io::Read;

use crate::error::{Result, error, quoted};

/// The maximum number of ticket servers of one sequence.
pub const MAX_TICKET_SERVERS: usize = 16;

/// The keys that select the records of a URL. Only these are ever printed.
const IDENTITY_KEYS: [&str; 5] = ["sentinel", "schema", "table", "tickets", "dc"];

/// More than any bundle of authorities, so that a file of another kind is not read whole.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The kind of server behind a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is named for its server")]
pub enum Scheme {
    File,
    ZooKeeper,
    Redis,
    MySql,
    Postgres,
    Etcd,
    Consul,
}

impl Scheme {
    /// These names are hashed into the names of host files, and must not change.
    pub(crate) fn get_feature_name(self) -> &'static str {
        ["file", "zookeeper", "redis", "mysql", "postgres", "etcd", "consul"][self as usize]
    }

    pub(crate) fn is_sql(self) -> bool {
        matches!(self, Self::MySql | Self::Postgres)
    }
}

/// Whether a connection is encrypted, and how the server's certificate is verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum TlsMode {
    /// Plain text.
    Disable,
    /// TLS if the server offers it, verified only against a `ca=`. The default of the SQL stores.
    Prefer,
    /// TLS with any certificate.
    NoVerify,
    /// TLS with a certificate that `ca=` has signed, for any host name.
    VerifyCa,
    /// TLS with a trusted certificate for the URL's host name.
    VerifyFull,
}

/// A parsed store URL. It prints without credentials.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct StoreUrl {
    /// The kind of server.
    pub scheme: Scheme,
    /// The TLS mode.
    pub tls: TlsMode,
    /// The user name.
    pub user: Option<String>,
    /// The password or token, unless it is in `password_file=`.
    pub password: Option<String>,
    /// Host names and ports. An IPv6 address has no brackets; a Unix socket's path starts with `/`.
    pub hosts: Vec<(String, u16)>,
    /// The directory, chroot, key prefix or database, with its leading slash; or empty.
    pub path: String,
    /// Canonical query keys and their values.
    pub params: Vec<(String, String)>,
    /// The URLs that followed this one: further ticket servers.
    pub others: Vec<StoreUrl>,
}

impl StoreUrl {
    pub(super) fn new(scheme: Scheme) -> Self {
        let (hosts, path, params, others) = Default::default();
        Self { scheme, tls: TlsMode::Disable, user: None, password: None, hosts, path, params, others }
    }

    /// Returns the URL of the file store in `directory`.
    pub fn file(directory: &str) -> Self {
        Self { path: directory.to_owned(), ..Self::new(Scheme::File) }
    }

    /// Returns the value of a canonical query key.
    pub fn param(&self, key: &str) -> Option<&str> {
        self.params.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// Returns text that is equal for URLs that name the same records, whatever their credentials.
    pub fn identity(&self) -> String {
        let mut identities: Vec<String> = (self.iter_urls().cloned())
            .map(|mut url| {
                url.hosts.sort();
                Self { tls: TlsMode::Disable, others: vec![], ..url }.to_string()
            })
            .collect();
        identities.sort();
        identities.join(" ")
    }

    /// Returns `false` for a URL with `durability=unchecked`.
    pub(crate) fn checks_durability(&self) -> bool {
        self.param("durability").is_none()
    }

    /// Returns the password or token. Each call reads `password_file=` again, so that it can be rotated.
    pub(crate) fn read_password(&self) -> Result<Option<String>> {
        let Some(path) = self.param("password_file") else { return Ok(self.password.clone()) };
        let key = if self.scheme == Scheme::Consul { "token_file" } else { "password_file" };
        match String::from_utf8(read_file(key, path)?)
            .as_deref()
            .map(|text| text.trim_end_matches(['\r', '\n']))
        {
            Ok(password) if !password.is_empty() => Ok(Some(password.to_owned())),
            // A file that is being rewritten is empty for a moment, so this error is retried.
            _ => Err(error!(StoreUnavailable, "the file in the store URL's {key}= is empty or is not UTF-8")),
        }
    }

    /// Returns the prefix of every key on ZooKeeper, etcd and Consul.
    pub(crate) fn get_root_path(&self) -> Result<String> {
        // The limit keeps a batch of keys within one request on every server.
        match self.path.len() {
            0 => Ok("/rimeid".into()),
            1..=255 => Ok(self.path.clone()),
            length => {
                Err(error!(InvalidOption, "the store URL's path has {length} bytes; the maximum is 255"))
            }
        }
    }

    /// Returns this URL and those that followed it.
    pub(crate) fn iter_urls(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.others)
    }
}

/// Reads the file at `path`, which is the value of the query key `key`.
pub(crate) fn read_file(key: &str, path: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)).map_err(|cause| {
        // The value may be the secret itself, given in place of its path.
        let shown = if matches!(key, "ca" | "cert") { quoted(path) } else { String::new() };
        error!(InvalidOption, "cannot read the file in the store URL's {key}={shown}: {cause}")
    })?;
    Ok(bytes)
}

/// Formats a host and a port as in a URL.
pub(crate) fn format_address(host: &str, port: u16) -> String {
    match host {
        _ if host.starts_with('/') => format!("{}:{port}", host.replace('/', "%2F")),
        _ if host.contains(':') => format!("[{host}]:{port}"),
        _ => format!("{host}:{port}"),
    }
}

impl fmt::Display for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.scheme {
            Scheme::ZooKeeper => "zk",
            Scheme::Redis if self.tls != TlsMode::Disable => "rediss",
            other => other.get_feature_name(),
        };
        let hosts: Vec<String> = self.hosts.iter().map(|(host, port)| format_address(host, *port)).collect();
        write!(f, "{name}://{}{}", hosts.join(","), self.path)?;
        let shown = IDENTITY_KEYS.iter().filter_map(|key| Some((key, self.param(key)?)));
        for (index, (key, value)) in shown.enumerate() {
            write!(f, "{}{key}={value}", if index == 0 { '?' } else { '&' })?;
        }
        self.others.iter().try_for_each(|other| write!(f, " {other}"))
    }
}

impl fmt::Debug for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
