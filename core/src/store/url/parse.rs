//! Parses store URLs, in rimeid's own form and in those of other clients.

use super::address::{Address, INVALID_HOST, decode, normalize_path, parse_hosts};
use super::libpq::{self, GetVariable};
use super::model::{MAX_TICKET_SERVERS, Scheme, StoreUrl, TlsMode};
use super::query::UrlBuilder;

const MAX_URL_BYTES: usize = 16_384;
const EXPECTED: &str = "expected a URL that starts with file://, zk://, redis://, rediss://, mysql://, postgres://, etcd:// or consul://";

/// Prefixes that name an API, a pool or a wrapping driver, and not the server.
const WRAPPERS: [&str; 10] = [
    "jdbc:",
    "r2dbc:",
    "vertx-reactive:",
    "pool:",
    "proxy:",
    "p6spy:",
    "log4jdbc:",
    "otel:",
    "tracing:",
    "aws-wrapper:",
];

impl StoreUrl {
    /// Parses a URL. The error says what is wrong and never quotes a credential.
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::parse_in_environment(text, &|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    }

    pub(super) fn parse_in_environment(text: &str, get_variable: GetVariable) -> Result<Self, String> {
        if text.len() > MAX_URL_BYTES {
            return Err(format!("a store URL has at most {MAX_URL_BYTES} bytes"));
        }
        let converted = libpq::convert_keywords(text.trim()).or_else(|| add_missing_scheme(text.trim()));
        let texts = split_urls(converted.as_deref().unwrap_or(text.trim()));
        let mut urls = texts.into_iter().map(|text| parse_url(text, get_variable));
        let mut url = urls.next().ok_or(EXPECTED)??;
        url.others = urls.collect::<Result<_, _>>()?;
        check_tickets(&mut url)?;
        Ok(url)
    }
}

/// Adds the scheme to a ZooKeeper connect string or to a DSN of Go's MySQL driver.
fn add_missing_scheme(text: &str) -> Option<String> {
    if text.contains(":/") {
        return None;
    }
    if text.contains("@tcp(") || text.contains("@unix(") {
        return Some(format!("mysql://{text}"));
    }
    let hosts = parse_hosts(text.split(['/', '?']).next()?).ok()?;
    let is_other_store = |port| [2379, 3306, 5432, 6379, 8500, 8501, 26379].contains(&port);
    let ports: Vec<u16> = hosts.iter().filter_map(|(_, port)| *port).collect();
    (!ports.is_empty() && !ports.into_iter().any(is_other_store)).then(|| format!("zk://{text}"))
}

/// Splits before each word that starts a URL, so that other spaces stay in their password or path.
fn split_urls(text: &str) -> Vec<&str> {
    let starts_url = |rest: &str| {
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"+:-".contains(c)).unwrap_or(0);
        rest[..end].ends_with(':') && rest[end..].starts_with("//")
    };
    let (mut urls, mut start) = (Vec::new(), 0);
    for (index, space) in text.match_indices(char::is_whitespace) {
        if starts_url(&text[index + space.len()..]) {
            urls.push(text[start..index].trim_end());
            start = index + space.len();
        }
    }
    urls.push(&text[start..]);
    urls
}

fn parse_url(text: &str, get_variable: GetVariable) -> Result<StoreUrl, String> {
    let (prefix, rest) = text.split_once(":/").ok_or(EXPECTED)?;
    let prefix = prefix.to_ascii_lowercase();
    let name =
        WRAPPERS.iter().fold(prefix.as_str(), |name, wrapper| name.strip_prefix(wrapper).unwrap_or(name));
    // The words after the first name a driver or a mode: `mysql+pymysql`, `jdbc:mysql:loadbalance`.
    let (name, mode) = name.split_once(['+', ':', '-']).unwrap_or((name, ""));
    let mut builder = UrlBuilder::new(match (name, mode) {
        ("file", "") => return parse_file_url(rest),
        ("zk" | "zookeeper", "") => Scheme::ZooKeeper,
        ("redis" | "rediss" | "valkey" | "valkeys", "" | "sentinel" | "cluster" | "unix" | "socket")
        | ("unix", "") => Scheme::Redis,
        ("mysql" | "mariadb" | "mysql2" | "mysqlgis" | "trilogy", _) => Scheme::MySql,
        (
            "postgres" | "postgresql" | "postgis" | "pgsql" | "psql" | "pg" | "timescale" | "timescalegis",
            _,
        ) => Scheme::Postgres,
        ("etcd" | "etcd3", "" | "http" | "https") => Scheme::Etcd,
        ("consul", "" | "http" | "https") => Scheme::Consul,
        _ => return Err(EXPECTED.into()),
    });
    let scheme = builder.url.scheme;
    builder.tls.is_required = matches!(name, "rediss" | "valkeys") || mode == "https";
    builder.is_jdbc = prefix.starts_with("jdbc:");
    // MariaDB's JDBC driver does not decode its URL.
    builder.plus_is_space = builder.is_jdbc && scheme.is_sql() && name != "mariadb";

    let mut rest = rest.strip_prefix('/').ok_or(EXPECTED)?;
    // Lettuce names the master in the fragment.
    if let Some((before, master)) =
        rest.rsplit_once('#').filter(|(_, master)| mode == "sentinel" && !master.contains('@'))
        && !before.contains("password=")
    {
        builder.set_key("sentinel", decode(master))?;
        rest = before;
    }
    // A `?` with an `@` after it is part of the password, unless it stands between a host and a key.
    let mut splits = rest.match_indices('?').map(|(index, _)| (&rest[..index], &rest[index + 1..]));
    let (address, query) = splits
        .find(|(address, query)| match query.split_once('@') {
            Some((before, _)) => before.contains('=') && Address::parse(address).is_ok(),
            None => true,
        })
        .unwrap_or((rest, ""));
    let Address { credentials, hosts, path } = Address::parse(address)?;
    if path.contains(['&', ';']) && path.contains('=') {
        return Err("query keys go after a ?, with & between them".into());
    }
    if path.contains(',') || path.contains(';') && path.contains(':') {
        let name = if scheme == Scheme::ZooKeeper { "zk" } else { scheme.get_feature_name() };
        return Err(format!(
            "the path goes once, after the last host: {name}://a:1,b:2/path (write a comma in a path as %2C)"
        ));
    }
    let (user, password) = match credentials.split_once(':') {
        Some(both) => both,
        None if matches!(scheme, Scheme::Redis | Scheme::Consul) => ("", credentials),
        None => (credentials, ""),
    };
    builder.set_key("user", builder.decode_value(user))?;
    builder.set_key("password", builder.decode_value(password))?;
    (builder.hosts, builder.url.path) = (hosts, normalize_path(&decode(path)));
    if scheme == Scheme::Redis
        && (name == "unix" || matches!(mode, "unix" | "socket"))
        && builder.hosts.is_empty()
    {
        let socket_path = std::mem::take(&mut builder.url.path);
        builder.set_key("host", socket_path)?;
    }
    builder.apply_query(query)?;
    let has_files = builder.url.param("ca").or(builder.url.param("cert")).is_some();
    if scheme == Scheme::Postgres {
        libpq::apply_defaults(&mut builder, get_variable)?;
    }
    builder.url.tls = builder.tls.resolve_mode(&builder.url, has_files);
    check_path(&mut builder.url, mode == "sentinel")?;
    finish_url(builder)
}

fn parse_file_url(rest: &str) -> Result<StoreUrl, String> {
    let path = rest.strip_prefix("/localhost/").or(rest.strip_prefix("//"));
    let path = path.or((!rest.starts_with('/')).then_some(rest));
    let path = path.ok_or("a file URL needs an absolute path, with three slashes: file:///var/lib/ids")?;
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let mut builder = UrlBuilder::new(Scheme::File);
    builder
        .apply_query(query)
        .map_err(|_| "the only query of a file URL is durability=unchecked; write a ? in its path as %3F")?;
    builder.url.path = match normalize_path(&decode(path)).as_str() {
        "" => return Err("a file URL needs a directory: file:///var/lib/ids".into()),
        path => path[usize::from(cfg!(windows))..].to_owned(),
    };
    Ok(builder.url)
}

/// Checks the combination of keys, and gives every host its port.
fn finish_url(UrlBuilder { mut url, hosts, ports, .. }: UrlBuilder) -> Result<StoreUrl, String> {
    let has = |key| url.param(key).is_some();
    let is_socket = |(host, _): &(String, _)| host.starts_with('/');
    let conflicts = [
        (hosts.is_empty(), INVALID_HOST),
        (hosts.iter().any(is_socket) && !url.scheme.is_sql() && url.scheme != Scheme::Redis, INVALID_HOST),
        (ports.len() > 1 && ports.len() != hosts.len(), "port= has one port, or one for each host"),
        (
            has("cert") != has("key"),
            "a client certificate needs both cert= and key=; an authority goes in ca=",
        ),
        (has("table") && has("tickets"), "give table= or tickets=, not both"),
        (has("password_file") && url.password.is_some(), "give a password or token, or its file, not both"),
    ];
    if let Some((_, message)) = conflicts.into_iter().find(|(is_conflict, _)| *is_conflict) {
        return Err(message.into());
    }
    let default_port = match url.scheme {
        Scheme::File => 0,
        Scheme::ZooKeeper => 2181,
        Scheme::Redis if has("sentinel") => 26379,
        Scheme::Redis => 6379,
        Scheme::MySql => 3306,
        Scheme::Postgres => 5432,
        Scheme::Etcd => 2379,
        Scheme::Consul if url.tls != TlsMode::Disable => 8501,
        Scheme::Consul => 8500,
    };
    let mut ports = ports.into_iter().cycle();
    url.hosts =
        hosts.into_iter().map(|(host, port)| (host, port.or(ports.next()).unwrap_or(default_port))).collect();
    url.params
        .retain(|(key, value)| key != "host" && (key.as_str(), value.as_str()) != ("table", "leaf_alloc"));
    Ok(url)
}

fn check_path(url: &mut StoreUrl, is_sentinel: bool) -> Result<(), String> {
    if is_sentinel && url.param("sentinel").is_none() {
        let path = std::mem::take(&mut url.path);
        let (numbers, names): (Vec<_>, Vec<_>) =
            path.split('/').skip(1).partition(|part| part.parse::<u16>().is_ok());
        let [master] = names[..] else {
            return Err("a Sentinel URL names its master: redis://host:26379?sentinel=mymaster".into());
        };
        url.params.push(("sentinel".into(), master.into()));
        url.path = normalize_path(&numbers.join("/"));
    }
    let path = url.path.strip_prefix('/').unwrap_or_default();
    match url.scheme {
        Scheme::MySql | Scheme::Postgres if path.is_empty() || path.contains('/') => {
            return Err(format!(
                "name one database after the host: {}://host/ids",
                url.scheme.get_feature_name()
            ));
        }
        Scheme::Redis if !path.is_empty() => match path.parse::<u16>() {
            Ok(0) => url.path.clear(),
            Ok(database) => url.path = format!("/{database}"),
            Err(_) => return Err("the path of a Redis URL is a database number: redis://host/0".into()),
        },
        _ if path.contains(char::is_control)
            || path.split('/').any(|segment| matches!(segment, "." | "..")) =>
        {
            return Err("the path may not contain control characters, or . or .. as a segment".into());
        }
        _ => {}
    }
    Ok(())
}

/// Copies `tickets=` to every URL of a list in which one has it.
fn check_tickets(url: &mut StoreUrl) -> Result<(), String> {
    let table = url.iter_urls().find_map(|url| url.param("tickets")).map(str::to_owned);
    let Some(table) = table.filter(|_| url.iter_urls().all(|url| url.scheme == Scheme::MySql)) else {
        let message = "only MySQL ticket servers (tickets=) take several URLs; separate other hosts with commas in one URL";
        return if url.others.is_empty() { Ok(()) } else { Err(message.into()) };
    };
    if url.iter_urls().map(|url| url.hosts.len()).sum::<usize>() > MAX_TICKET_SERVERS {
        return Err(format!("at most {MAX_TICKET_SERVERS} ticket servers may be given"));
    }
    for params in url.others.iter_mut().map(|url| &mut url.params).chain([&mut url.params]) {
        if params.iter().all(|(key, _)| key != "tickets") {
            params.push(("tickets".into(), table.clone()));
        }
    }
    Ok(())
}
