//! A PostgreSQL connection with a timeout on every request.
//!
//! The blocking client waits indefinitely for a stopped server, so this runs the asynchronous one on a
//! runtime that the connection owns.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::config::{ChannelBinding, SslMode};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Config, NoTls, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::driver::{Param, SqlError, SqlResult, SqlState, redact_user};
use crate::error::{Result, error};
use crate::store::transport::endpoint::Endpoint;
use crate::store::transport::tcp::resolve_addresses;
use crate::store::transport::tls;
use crate::store::url::TlsMode;

pub(super) struct Session {
    pub endpoint: Endpoint,
    pub is_encrypted: bool,
    client: Client,
    runtime: Runtime,
    tls: Option<MakeRustlsConnect>,
    /// Set when the server has cancelled a commit's wait for its synchronous standbys.
    is_unreplicated: Arc<AtomicBool>,
}

impl Session {
    pub fn open(endpoint: Endpoint) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| error!(Internal, "cannot create an I/O runtime: {cause}"))?;
        let (mut config, is_unreplicated) = (build_config(&endpoint)?, Arc::new(AtomicBool::new(false)));
        let mut tls = tls::build_config(&endpoint)?.map(MakeRustlsConnect::new);
        let client = block_on(&runtime, endpoint.timeout, async {
            let Some(connector) = tls.clone() else {
                return connect(config.ssl_mode(SslMode::Disable), NoTls, &is_unreplicated).await;
            };
            match connect(config.ssl_mode(SslMode::Require), connector, &is_unreplicated).await {
                // As in libpq, `prefer` also falls back when pg_hba.conf has only `hostnossl`.
                Err(cause)
                    if endpoint.url.tls == TlsMode::Prefer
                        && (is_tls_unsupported(&cause) || is_hba_rejection(&cause)) =>
                {
                    tls = None;
                    let result = connect(config.ssl_mode(SslMode::Disable), NoTls, &is_unreplicated).await;
                    result.map_err(|plain_cause| if is_hba_rejection(&cause) { cause } else { plain_cause })
                }
                result => result,
            }
        });
        let client = client
            .ok_or_else(|| timeout_error(&endpoint))?
            .map_err(|cause| convert_error(&endpoint, &cause))?;
        Ok(Self { endpoint, is_encrypted: tls.is_some(), client, runtime, tls, is_unreplicated })
    }

    /// Executes one statement whose columns are all text, and returns its rows after the commit.
    pub fn query(&mut self, sql: &str, params: &[Param]) -> SqlResult<Vec<Vec<String>>> {
        let sql = (1..=params.len())
            .fold(sql.to_owned(), |sql, number| sql.replacen('?', &format!("${number}"), 1));
        let params: Vec<(&(dyn ToSql + Sync), Type)> = (params.iter())
            .map(|param| match param {
                Param::Int(number) => (number as _, Type::INT8),
                Param::Text(text) => (text as _, Type::TEXT),
            })
            .collect();
        let result = block_on(&self.runtime, self.endpoint.timeout, async {
            let rows = self.client.query_typed(&sql, &params).await?;
            let get_text = |row: &tokio_postgres::Row, index| {
                row.try_get::<_, Option<String>>(index).map(Option::unwrap_or_default)
            };
            rows.iter().map(|row| (0..row.len()).map(|index| get_text(row, index)).collect()).collect()
        });
        let result: Result<_, tokio_postgres::Error> = result.ok_or_else(|| self.cancel_statement())?;
        if self.is_unreplicated.load(Relaxed) {
            let cause =
                "the wait for its synchronous standby was cancelled, so a failover could lose the write";
            return Err(self.endpoint.transient_error(cause).into());
        }
        result.map_err(|cause| convert_error(&self.endpoint, &cause))
    }

    /// A backend that waits for a lock does not detect a closed connection, so without this, retries
    /// would exhaust the server's connections.
    fn cancel_statement(&self) -> SqlError {
        let token = self.client.cancel_token();
        _ = block_on(&self.runtime, self.endpoint.timeout / 4, async {
            match self.tls.clone() {
                Some(tls) => token.cancel_query(tls).await,
                None => token.cancel_query(NoTls).await,
            }
        });
        timeout_error(&self.endpoint)
    }
}

fn build_config(endpoint: &Endpoint) -> Result<Config> {
    let (url, mut config) = (&endpoint.url, Config::new());
    if endpoint.is_unix_socket() {
        config.host(&endpoint.host);
    } else {
        // The runtime would resolve the name on a thread that it waits for when it is dropped.
        for address in resolve_addresses(endpoint)? {
            config.host(&endpoint.host).hostaddr(address.ip());
        }
    }
    config.port(endpoint.port).dbname(&url.path[1..]).application_name("rimeid");
    config.password(url.read_password()?.unwrap_or_default());
    config.channel_binding(match url.param("channel_binding") {
        Some("require") => ChannelBinding::Require,
        Some("disable") => ChannelBinding::Disable,
        _ => ChannelBinding::Prefer,
    });
    if let Some(user) = &url.user {
        config.user(user);
    }
    if let Some(options) = url.param("options") {
        config.options(options);
    }
    Ok(config)
}

/// Connects, and spawns the task that drives the socket whenever the client waits.
async fn connect<T: MakeTlsConnect<Socket, Stream: Send + 'static>>(
    config: &Config,
    tls: T,
    is_unreplicated: &Arc<AtomicBool>,
) -> Result<Client, tokio_postgres::Error> {
    let (client, mut connection) = config.connect(tls).await?;
    let is_unreplicated = is_unreplicated.clone();
    tokio::spawn(async move {
        while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
            // A cancelled wait is only a warning before a successful reply. Its text may be translated.
            if let AsyncMessage::Notice(notice) = message
                && (notice.file() == Some("syncrep.c")
                    || notice.message().contains("synchronous replication"))
            {
                is_unreplicated.store(true, Relaxed);
            }
        }
    });
    Ok(client)
}

/// Returns `None` if `future` has not completed within `timeout`.
fn block_on<T>(runtime: &Runtime, timeout: Duration, future: impl Future<Output = T>) -> Option<T> {
    runtime.block_on(async { tokio::time::timeout(timeout, future).await }).ok()
}

fn timeout_error(endpoint: &Endpoint) -> SqlError {
    endpoint.connection_error(&io::Error::from(io::ErrorKind::TimedOut)).into()
}

/// The client gives this error no type of its own.
fn is_tls_unsupported(cause: &tokio_postgres::Error) -> bool {
    format!("{cause:?}").contains("server does not support TLS")
}

fn is_hba_rejection(cause: &tokio_postgres::Error) -> bool {
    cause
        .as_db_error()
        .is_some_and(|error| error.code().code() == "28000" && error.message().contains("pg_hba.conf"))
}

fn convert_error(endpoint: &Endpoint, cause: &tokio_postgres::Error) -> SqlError {
    let Some(db_error) = cause.as_db_error() else {
        return SqlError::from(match format!("{cause:?}") {
            _ if is_tls_unsupported(cause) => endpoint.tls_unsupported_error(),
            text if text.contains("channel binding") => endpoint.permanent_error(
                "channel_binding=require needs a SCRAM-SHA-256-PLUS login, which it did not offer",
            ),
            _ => endpoint.connection_error(cause),
        });
    };
    let (code, message) = (db_error.code().code(), redact_user(db_error.message(), &endpoint.url));
    let state = match code {
        "42P01" => Some(SqlState::MissingTable),
        "23505" | "42P07" | "42710" => Some(SqlState::Duplicate),
        "22003" => Some(SqlState::OutOfRange),
        "40001" | "40P01" => Some(SqlState::Conflict),
        "42501" => Some(SqlState::AccessDenied),
        "0A000" | "42883" => Some(SqlState::Unsupported),
        _ => None,
    };
    let error = match code.get(..2) {
        // PgBouncer reports a wrong password as a protocol violation.
        _ if code == "28P01" || message.contains("authentication failed") => endpoint.password_error(),
        Some("22" | "23" | "28" | "3D" | "3F" | "42") => endpoint.permanent_error(message),
        _ => endpoint.transient_error(message),
    };
    SqlError { state, error }
}
