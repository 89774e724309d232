//! Applies query keys to a URL.

use super::address::{AMBIGUOUS, Host, INVALID_PORT, decode, parse_hosts};
use super::keys::{KeyClass, classify_key, normalize_key};
use super::model::{Scheme, StoreUrl, TlsMode};
use super::tls_keys::{TlsKeys, parse_bool};

/// A URL while it is being parsed.
pub(super) struct UrlBuilder {
    pub url: StoreUrl,
    pub hosts: Vec<Host>,
    /// The value of `port=`: one port for all hosts, or one for each.
    pub ports: Vec<u16>,
    pub tls: TlsKeys,
    /// Whether `ca=system` was given.
    pub uses_system_roots: bool,
    pub is_jdbc: bool,
    /// Whether `+` encodes a space, as it does for Java's `URLDecoder`.
    pub plus_is_space: bool,
}

impl UrlBuilder {
    pub fn new(scheme: Scheme) -> Self {
        let (hosts, ports, tls, uses_system_roots, is_jdbc, plus_is_space) = Default::default();
        Self { url: StoreUrl::new(scheme), hosts, ports, tls, uses_system_roots, is_jdbc, plus_is_space }
    }

    pub fn decode_value(&self, text: &str) -> String {
        if self.plus_is_space { decode(&text.replace('+', " ")) } else { decode(text) }
    }

    pub fn apply_query(&mut self, query: &str) -> Result<(), String> {
        let query = query.replace("&amp;", "&");
        let pairs: Vec<&str> = query.split('&').filter(|pair| !pair.trim().is_empty()).collect();
        let (mut follows_secret, mut required_keys) = (false, Vec::new());
        for (index, pair) in pairs.iter().enumerate() {
            let Some((written_key, raw_value)) = pair.split_once('=') else {
                return Err("each part of the query is key=value; write an & in a value as %26".into());
            };
            let value = self.decode_value(raw_value.trim());
            let class = classify_key(self.url.scheme, &normalize_key(written_key), &value, self.is_jdbc);
            let key = if let KeyClass::Honoured(key) = class { key } else { "" };
            let is_secret = matches!(key, "password" | "token" | "sentinel_password");
            let is_user_or_file =
                key.ends_with("user") || key.ends_with("_file") || matches!(key, "ca" | "cert" | "key");
            if raw_value.contains('@') && !is_secret && !is_user_or_file {
                return Err(AMBIGUOUS.into());
            }
            // An unescaped password may continue into what looks like the next key.
            let may_be_secret = follows_secret || pairs[index..].iter().any(|later| later.contains('@'));
            let is_plain = written_key.len() <= 40
                && written_key.chars().all(|c| c.is_ascii_alphanumeric() || "_-. ".contains(c));
            let is_safe = is_plain
                && (!may_be_secret || !matches!(class, KeyClass::Unsupported) || is_known_term(written_key));
            let shown = if is_safe {
                format!("{:?}", written_key.trim())
            } else {
                "(write an & in a password as %26)".into()
            };
            follows_secret |= is_secret;
            match class {
                KeyClass::Honoured(key) => self.set_key(key, value)?,
                KeyClass::ReplacedBy(key) => required_keys.push((key, shown)),
                KeyClass::Misspelt(known) => {
                    return Err(format!("unknown query key {shown}: did you mean {known}?"));
                }
                KeyClass::Unsupported => {
                    return Err(format!(
                        "the query key {shown} selects the data or the security, and the {} store does not support \
                         it: remove it, and use the keys that the manual lists for this store",
                        self.url.scheme.get_feature_name()
                    ));
                }
                KeyClass::Ignored => {}
            }
        }
        // In a Prisma URL, `sslcert` is the authority.
        if query.contains("sslaccept=") && self.url.param("key").or(self.url.param("ca")).is_none() {
            self.url
                .params
                .iter_mut()
                .filter(|(key, _)| key == "cert")
                .for_each(|(key, _)| *key = "ca".into());
        }
        let may_use_tls = self.tls.is_required || self.tls.optional_mode != Some(TlsMode::Disable);
        match required_keys.into_iter().find(|(key, _)| may_use_tls && self.url.param(key).is_none()) {
            Some((key, shown)) => {
                Err(format!("the query key {shown} configures a Java key store: add {key}= with a PEM file"))
            }
            None => Ok(()),
        }
    }

    /// Sets a canonical `key`.
    pub fn set_key(&mut self, key: &str, value: String) -> Result<(), String> {
        match key {
            _ if self.tls.apply(key, &value)? => {}
            "user" => self.url.user = Some(value).filter(|user| !user.is_empty()),
            "password" | "token" => self.url.password = Some(value).filter(|password| !password.is_empty()),
            "token_file" => self.set_key("password_file", value)?,
            "db" => self.url.path = format!("/{value}"),
            "host" => {
                // SQLAlchemy repeats the key for each host. The first replaces the hosts before the path.
                if self.url.param("host").is_none() {
                    self.ports.extend(self.hosts.iter().filter_map(|(_, port)| *port).take(1));
                    self.hosts.clear();
                    self.url.params.push(("host".into(), String::new()));
                }
                self.hosts.extend(parse_hosts(&value)?);
            }
            "backup" => self.hosts.extend(parse_hosts(&value)?),
            "port" => {
                let ports = value.split(',').map(|port| port.trim().parse().ok().filter(|port| *port > 0));
                self.ports = ports.collect::<Option<_>>().ok_or(INVALID_PORT)?;
                if self.url.param("host").is_none() {
                    self.hosts.iter_mut().for_each(|(_, port)| *port = None);
                }
            }
            "ca" if value == "system" => {
                self.uses_system_roots = true;
                self.tls.apply_mode("verify-full")?;
            }
            _ if self.url.param(key).is_some() => return Err(format!("the query key {key} is given twice")),
            "schema" => {
                // The value is a search path. Its first entry is part of the URL's identity.
                let schemas: Vec<&str> =
                    value.split(',').map(|schema| schema.trim().trim_matches('"')).collect();
                if !schemas.iter().all(|schema| is_sql_name(schema)) {
                    return Err("schema= is one or more names of up to 63 letters, digits, _, - or $".into());
                }
                self.url.params.extend([
                    ("schema".into(), schemas[0].into()),
                    ("search_path".into(), schemas.join(",")),
                ]);
            }
            _ => self.url.params.push((key.to_owned(), validate_value(key, value)?)),
        }
        Ok(())
    }
}

/// Returns whether `key` starts like a driver's TLS key, and so is unlikely to be part of a password.
fn is_known_term(key: &str) -> bool {
    ["ssl", "tls", "gssenc"].iter().any(|prefix| normalize_key(key).starts_with(prefix))
}

fn is_sql_name(name: &str) -> bool {
    (1..=63).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || "_-$".contains(c))
}

fn validate_value(key: &str, value: String) -> Result<String, String> {
    match key {
        "durability" if value.eq_ignore_ascii_case("unchecked") => Ok("unchecked".into()),
        "durability" => Err("the only value of durability= is unchecked".into()),
        "failover" | "allow_public_key_retrieval" => Ok(parse_bool(key, &value)?.to_string()),
        "channel_binding" if ["disable", "prefer", "require"].contains(&&*normalize_key(&value)) => {
            Ok(normalize_key(&value))
        }
        "channel_binding" => Err("channel_binding= is disable, prefer or require".into()),
        // The value is a minimum or a list. Nothing older than 1.2 is ever offered.
        "min_tls_version" => {
            Ok(if value.contains("1.3") && !value.contains("1.2") { "1.3" } else { "1.2" }.into())
        }
        "table" | "tickets" if !value.splitn(2, '.').all(is_sql_name) => {
            Err(format!("{key}= is a table or schema.table: up to 63 letters, digits, _, - or $ each"))
        }
        "sentinel" | "dc" if !value.split(['.', ':']).all(is_sql_name) => {
            Err(format!("{key}= is a name of letters, digits, _, - and ."))
        }
        _ if value.is_empty() => Err(format!("the query key {key} has no value")),
        _ => Ok(value),
    }
}
