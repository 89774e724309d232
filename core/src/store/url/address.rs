//! The part of a URL between `://` and the query.

use std::net::Ipv6Addr;

use percent_encoding::percent_decode_str;

pub(super) const AMBIGUOUS: &str = "it is unclear where the credentials end: in a password write / as %2F and ? \
                                    as %3F, and elsewhere write @ as %40";
pub(super) const INVALID_HOST: &str =
    "a host is missing or malformed: write name:port, or [::1]:port for IPv6";
pub(super) const INVALID_PORT: &str =
    "a port is not a number from 1 to 65535; credentials go before the host: user:password@host";

/// A host name, IP address or socket path, and its port if one is given.
pub(super) type Host = (String, Option<u16>);

pub(super) struct Address<'a> {
    pub credentials: &'a str,
    /// Empty if the query must give the host.
    pub hosts: Vec<Host>,
    pub path: &'a str,
}

impl<'a> Address<'a> {
    pub fn parse(text: &'a str) -> Result<Self, &'static str> {
        let (credentials, rest) = text.rsplit_once('@').unwrap_or(("", text));
        if let Some((before, _)) = credentials.split_once('/')
            && !before.contains('@')
            && parse_hosts(before).is_ok()
        {
            return Err(AMBIGUOUS);
        }
        // Go's MySQL driver writes `tcp(host:port)` or `unix(/path)`.
        let go_form = ["tcp(", "unix("].iter().find_map(|prefix| rest.strip_prefix(prefix)?.split_once(')'));
        let (hosts, path) = go_form.or(rest.split_once('/')).unwrap_or((rest, ""));
        let hosts = if hosts.is_empty() { Vec::new() } else { parse_hosts(hosts)? };
        Ok(Self { credentials, hosts, path })
    }
}

pub(super) fn parse_hosts(text: &str) -> Result<Vec<Host>, &'static str> {
    text.split(',').map(parse_host).collect()
}

fn parse_host(text: &str) -> Result<Host, &'static str> {
    let text = text.trim();
    if let Ok(address) = text.parse::<Ipv6Addr>()
        && address.is_loopback()
    {
        return Ok((address.to_string(), None));
    }
    let (host, port) = match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, port)) => (address.parse::<Ipv6Addr>().map_err(|_| INVALID_HOST)?.to_string(), port),
        // A socket's path may contain colons, as Cloud SQL's do.
        None if text.starts_with('/') => (text.to_owned(), ""),
        None => {
            let (name, port) = text.split_at(text.find(':').unwrap_or(text.len()));
            let is_name =
                !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b));
            match decode(name) {
                _ if is_name => (name.to_ascii_lowercase(), port),
                path if path.starts_with('/') => (path, port),
                _ => return Err(INVALID_HOST),
            }
        }
    };
    match port.strip_prefix(':').map(str::parse) {
        None if port.is_empty() => Ok((host, None)),
        Some(Ok(port @ 1..)) => Ok((host, Some(port))),
        _ => Err(INVALID_PORT),
    }
}

/// Decodes percent-encoding. Text that does not decode to UTF-8 was not encoded, and is returned unchanged.
pub(super) fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8().map_or_else(|_| text.to_owned(), Into::into)
}

/// Puts one slash before each segment of `path`, and none after the last.
pub(super) fn normalize_path(path: &str) -> String {
    path.split('/').filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect()
}
