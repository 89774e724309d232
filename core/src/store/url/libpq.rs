//! What libpq reads besides a URL: keyword/value strings, `PG*` variables and `~/.postgresql`.

use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::model::TlsMode;
use super::query::UrlBuilder;

/// Returns an environment variable.
pub(super) type GetVariable<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Converts `host=db dbname='my ids'` to a URL. Returns `None` for any other text.
pub(super) fn convert_keywords(mut text: &str) -> Option<String> {
    let mut url = String::from("postgres://?");
    while !text.is_empty() {
        let (key, rest) = text.split_once('=')?;
        let (key, rest) = (key.trim(), rest.trim_start());
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') {
            return None;
        }
        let is_quoted = rest.starts_with('\'');
        let (mut chars, mut value) = (rest[usize::from(is_quoted)..].chars(), String::new());
        loop {
            match chars.next() {
                Some('\\') => value.push(chars.next()?),
                Some('\'') if is_quoted => break,
                Some(c) if is_quoted || !c.is_whitespace() => value.push(c),
                None if is_quoted => return None,
                _ => break,
            }
        }
        url += &format!("{key}={}&", utf8_percent_encode(&value, NON_ALPHANUMERIC));
        text = chars.as_str().trim_start();
    }
    url.ends_with('&').then_some(url)
}

/// Fills in what the URL leaves out.
///
/// `PGPORT` applies only without a host in the URL, and `PGOPTIONS` never: a variable must not move a
/// complete URL to other tables, where its counters would restart.
pub(super) fn apply_defaults(builder: &mut UrlBuilder, get_variable: GetVariable) -> Result<(), String> {
    let home = get_variable("HOME").map(|home| format!("{home}/.postgresql"));
    let directory = home.or_else(|| get_variable("APPDATA").map(|data| format!("{data}/postgresql")));
    let find_file = |variable, name| {
        let path = get_variable(variable).or_else(|| Some(format!("{}/{name}", directory.as_ref()?)));
        path.filter(|path| path == "system" || Path::new(path).exists())
    };
    let (url, tls) = (&builder.url, &builder.tls);
    let has_files = url.param("ca").or(url.param("cert")).is_some();
    let legacy_mode = get_variable("PGREQUIRESSL").filter(|value| value.starts_with('1'));
    // A variable does not weaken a URL that implies TLS, or one whose driver does not read it.
    let is_weak = |mode: &String| ["disable", "allow", "prefer"].contains(&mode.as_str());
    let mode = get_variable("PGSSLMODE")
        .or(legacy_mode)
        .filter(|mode| !is_weak(mode) || !has_files && !builder.is_jdbc);
    let identity = find_file("PGSSLCERT", "postgresql.crt").zip(find_file("PGSSLKEY", "postgresql.key"));
    let (cert, key) = identity.filter(|_| url.param("cert").or(url.param("key")).is_none()).unzip();
    let has_no_host = builder.hosts.is_empty();
    let socket_directory =
        if Path::new("/var/run/postgresql").is_dir() { "/var/run/postgresql" } else { "/tmp" };
    let default_host = if cfg!(unix) && !builder.is_jdbc { socket_directory } else { "localhost" };
    let defaults = [
        ("tls", !tls.is_required && tls.optional_mode.is_none(), mode),
        ("ca", !builder.uses_system_roots, find_file("PGSSLROOTCERT", "root.crt")),
        ("cert", true, cert),
        ("key", true, key),
        ("channel_binding", true, get_variable("PGCHANNELBINDING")),
        ("min_tls_version", true, get_variable("PGSSLMINPROTOCOLVERSION")),
        ("port", has_no_host && builder.ports.is_empty(), get_variable("PGPORT")),
        ("host", has_no_host, get_variable("PGHOST").or(Some(default_host.into()))),
        ("db", url.path.is_empty(), get_variable("PGDATABASE")),
        ("user", url.user.is_none(), get_variable("PGUSER")),
        (
            "password",
            url.password.is_none() && url.param("password_file").is_none(),
            get_variable("PGPASSWORD"),
        ),
    ];
    for (key, is_missing, value) in defaults {
        if let Some(value) = value.filter(|_| is_missing && builder.url.param(key).is_none()) {
            builder
                .set_key(key, value)
                .map_err(|message| format!("in a PG* environment variable, {message}"))?;
        }
    }
    if builder.url.param("channel_binding") == Some("require") && !builder.tls.is_required && !has_files {
        // Channel binding needs TLS, and authenticates the server in place of its certificate.
        builder.tls.apply_mode(if builder.url.param("ca").is_some() { "verify-ca" } else { "no-verify" })?;
    }
    builder.tls.is_required |= builder.url.param("channel_binding") == Some("require");

    let may_use_tls = builder.tls.is_required || builder.tls.optional_mode != Some(TlsMode::Disable);
    let unsupported = [
        ("PGSSLCRL or ~/.postgresql/root.crl", may_use_tls && find_file("PGSSLCRL", "root.crl").is_some()),
        ("PGSSLCRLDIR", may_use_tls && get_variable("PGSSLCRLDIR").is_some()),
        ("PGGSSENCMODE=require", get_variable("PGGSSENCMODE").as_deref() == Some("require")),
        ("PGREQUIREAUTH", get_variable("PGREQUIREAUTH").is_some()),
        ("PGREQUIREPEER", get_variable("PGREQUIREPEER").is_some()),
        ("PGSERVICE", has_no_host && get_variable("PGSERVICE").is_some()),
    ];
    match unsupported.iter().find(|(_, is_set)| *is_set) {
        Some((name, _)) => {
            Err(format!("{name} selects the server or the security, and is not supported: unset it"))
        }
        None => Ok(()),
    }
}
