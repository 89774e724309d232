//! The rule for query keys.
//!
//! A key that selects the data or the security is honoured or refused, never dropped. A near miss of an
//! honoured key is refused. Any other key configures some other client, and is ignored.

use super::model::Scheme::{self, Consul, Etcd, File, MySql, Postgres, Redis, ZooKeeper};

const ALL: &[Scheme] = &[File, ZooKeeper, Redis, MySql, Postgres, Etcd, Consul];
const SERVERS: &[Scheme] = &[ZooKeeper, Redis, MySql, Postgres, Etcd, Consul];
const SQL: &[Scheme] = &[MySql, Postgres];

/// Each honoured key: its canonical name, its stores, and other clients' normalized names for it.
const HONOURED: &[(&str, &[Scheme], &str)] = &[
    ("durability", ALL, ""),
    ("user", SERVERS, "username"),
    ("password", SERVERS, "passwd"),
    ("password_file", SERVERS, ""),
    ("token", &[Consul], ""),
    ("token_file", &[Consul], ""),
    ("tls", SERVERS, "ssl sslmode usessl secure"),
    ("require_ssl", SERVERS, ""),
    ("ssl_disabled", SERVERS, ""),
    (
        "verify",
        SERVERS,
        "verifyservercertificate sslverifycert sslverifyservercert sslverify sslcertreqs sslaccept rejectunauthorized verifypeer",
    ),
    (
        "skip_verify",
        SERVERS,
        "trustservercertificate insecureskipverify tlsinsecureskipverify tlsskipverify insecure",
    ),
    ("verify_host", SERVERS, "sslverifyidentity sslcheckhostname"),
    ("skip_verify_host", SERVERS, "disablesslhostnameverification"),
    ("ca", SERVERS, "sslca sslrootcert serversslcert sslcacerts cacert cafile tlsca tlscacertfile"),
    ("cert", SERVERS, "sslcert sslcertfile certfile tlscertfile"),
    ("key", SERVERS, "sslkey sslkeyfile keyfile tlskeyfile"),
    (
        "min_tls_version",
        SQL,
        "sslminprotocolversion enabledtlsprotocols enabledsslprotocolsuites tlsversion tlsversions",
    ),
    ("channel_binding", &[Postgres], ""),
    ("allow_public_key_retrieval", &[MySql], ""),
    ("host", &[MySql, Postgres, Redis], "socket unixsocket socketpath localsocket unixsock"),
    ("port", &[MySql, Postgres, Redis], ""),
    ("backup", &[ZooKeeper], ""),
    ("db", &[MySql, Postgres, Redis], "dbname database databasename"),
    ("table", SQL, ""),
    ("tickets", &[MySql], ""),
    ("failover", &[MySql], ""),
    ("schema", &[Postgres], "currentschema searchpath"),
    ("options", &[Postgres], ""),
    ("sentinel", &[Redis], "sentinelmasterid master mastername"),
    ("sentinel_user", &[Redis], "sentinelusername"),
    ("sentinel_password", &[Redis], ""),
    ("dc", &[Consul], "datacenter"),
];

/// Keys that select the data or the security, and that rimeid does not implement.
const UNSUPPORTED: &str = "service servicefile passfile hostaddr pghost pgport pgdbname requireauth requirepeer \
    socketfactory cloudsqlinstance readdefaultfile readdefaultgroup optionfiles propertiestransform \
    serverrsapublickeyfile serverpubkey restrictedauth namespace ns partition chroot prefix keyprefix";

/// Any unknown key that contains one of these configures security.
const SECURITY_TERMS: [&str; 7] = ["ssl", "tls", "cert", "truststore", "keystore", "gssenc", "encrypt"];

/// Security keys that cannot ask for more than rimeid does: it has only forward-secret AEAD ciphers.
const SATISFIED: &str = "sslsni sslcompression sslnegotiation sslmaxprotocolversion sslcipher sslciphers \
    tlsciphersuites enabledsslciphersuites sslresponsetimeout sslhandshaketimeout starttls \
    fallbacktosystemtruststore fallbacktosystemkeystore";

pub(super) enum KeyClass {
    /// With its canonical name.
    Honoured(&'static str),
    /// A Java key store, which the PEM file in the given key replaces.
    ReplacedBy(&'static str),
    Unsupported,
    /// With the key that was probably meant.
    Misspelt(&'static str),
    Ignored,
}

/// Converts to lower case, and removes `_`, `-` and `.`.
pub(super) fn normalize_key(text: &str) -> String {
    text.trim().to_ascii_lowercase().replace(['_', '-', '.'], "")
}

/// Classifies a normalized `key`.
pub(super) fn classify_key(scheme: Scheme, key: &str, value: &str, is_jdbc: bool) -> KeyClass {
    let is_in = |list: &str| list.split_whitespace().any(|listed| listed == key);
    let value = normalize_key(value);
    if let Some((name, schemes, _)) =
        HONOURED.iter().find(|(name, _, aliases)| normalize_key(name) == key || is_in(aliases))
    {
        return match *name {
            // JDBC drivers disagree on these keys, and on whether they override the URL's own parts.
            "host" | "port" | "db" if is_jdbc => KeyClass::Unsupported,
            "schema" if is_jdbc && key == "searchpath" => KeyClass::Ignored,
            _ if schemes.contains(&scheme) => KeyClass::Honoured(name),
            // Prisma's templates have `schema=public` for every database.
            "schema" if is_jdbc || value == "public" => KeyClass::Ignored,
            "options" | "failover" | "allow_public_key_retrieval" => KeyClass::Ignored,
            _ => KeyClass::Unsupported,
        };
    }
    match key {
        _ if scheme == File || is_in(UNSUPPORTED) => return KeyClass::Unsupported,
        _ if is_in(SATISFIED) => return KeyClass::Ignored,
        "gssencmode" if value != "require" => return KeyClass::Ignored,
        "sslfactory" if value == "orgpostgresqlsslnonvalidatingfactory" => {
            return KeyClass::Honoured("skip_verify");
        }
        "sslfactory" if value.starts_with("orgpostgresqlssl") && !value.contains("singlecert") => {
            return KeyClass::Ignored;
        }
        _ if key.contains("truststore") || key.starts_with("trustcertificate") => {
            return KeyClass::ReplacedBy("ca");
        }
        _ if key.contains("keystore") => return KeyClass::ReplacedBy("cert"),
        _ => {}
    }
    let supported = HONOURED.iter().filter(|(_, schemes, _)| schemes.contains(&scheme));
    let mut spellings = supported.flat_map(|(name, _, aliases)| aliases.split_whitespace().chain([*name]));
    let is_near =
        |known: &&str| strsim::osa_distance(key, &normalize_key(known)) <= 1 + usize::from(known.len() >= 10);
    match spellings.find(is_near) {
        Some(known) => KeyClass::Misspelt(known),
        None if SECURITY_TERMS.iter().any(|term| key.contains(term)) => KeyClass::Unsupported,
        None => KeyClass::Ignored,
    }
}
