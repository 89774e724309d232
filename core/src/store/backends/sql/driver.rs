//! The interface to a SQL server.

use std::str::FromStr;

use crate::error::{Error, Result, error, quoted};
use crate::store::audit::{ProcessCache, Verdict};
use crate::store::key::Key;
use crate::store::traits::Increment;
use crate::store::transport::endpoint::Endpoint;
use crate::store::url::StoreUrl;

/// The maximum number of attempts of a statement that the server rolls back for a conflict.
const MAX_CONFLICT_ATTEMPTS: usize = 8;

/// The SQL that differs between the servers. Parameters are written `?`.
pub(crate) struct Dialect {
    pub quote: char,
    /// What follows the name in `CREATE TABLE`, for each table.
    pub leaf_table: &'static str,
    pub records_table: &'static str,
    /// Whether `biz_tag` is the parameter, byte for byte, whatever the column's collation.
    pub exact_tag: &'static str,
    /// The new value of `max_id`, such that the reply carries it.
    pub add: &'static str,
    /// Selects the server's clock in Unix milliseconds.
    pub now_ms: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) enum Param<'a> {
    Int(i64),
    Text(&'a str),
}

#[derive(Default)]
pub(crate) struct Reply {
    /// Every value is text, and NULL is empty.
    pub rows: Vec<Vec<String>>,
    /// The number of rows written.
    pub row_count: u64,
    /// The value that [`Statement::Add`] wrote.
    pub new_value: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Statement {
    /// A query or a `CREATE TABLE`.
    Plain,
    /// A write that must be durable when it returns.
    Write,
    /// A write that uses [`Dialect::add`].
    Add,
}

/// Errors that leave the data unchanged and the connection usable.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SqlState {
    MissingTable,
    Duplicate,
    OutOfRange,
    Conflict,
    AccessDenied,
    /// A function or feature that a compatible server lacks.
    Unsupported,
}

/// A statement's error, and its state if the caller can act on it.
pub(crate) struct SqlError {
    pub state: Option<SqlState>,
    pub error: Error,
}

pub(crate) type SqlResult<T = Reply> = Result<T, SqlError>;

impl From<SqlError> for Error {
    fn from(sql_error: SqlError) -> Self {
        sql_error.error
    }
}

impl From<Error> for SqlError {
    fn from(error: Error) -> Self {
        Self { state: None, error }
    }
}

/// What the catalog says of a table.
#[derive(Clone)]
pub(crate) struct TableInfo {
    /// The name for statements, quoted.
    pub quoted_name: String,
    /// Whether the catalog lists the table. It may omit one on which the user has no right.
    pub is_listed: bool,
    /// Whether a unique index has no columns but the key columns.
    pub has_unique_key: bool,
    /// `StoreUnsafe`, if the table can lose a committed write.
    pub durability_error: Option<Error>,
    /// Why the table must not be created.
    pub creation_error: Option<Error>,
}

/// One connection to a SQL server.
pub(crate) trait Driver: Send {
    const DIALECT: Dialect;

    fn get_endpoint(&self) -> &Endpoint;

    fn is_encrypted(&self) -> bool;

    fn get_version(&self) -> String;

    /// Returns `StoreUnsafe` if the settings that were read at connection can lose a commit.
    fn check_settings(&self) -> Result<()>;

    fn check_replicas(&mut self) -> Result<Verdict>;

    fn execute(&mut self, kind: Statement, sql: &str, params: &[Param]) -> SqlResult;

    /// Looks up `table` or `schema.table` in the catalog.
    fn describe_table(&mut self, name: &str, key_columns: &[&str]) -> Result<TableInfo>;

    /// Creates a table unless it exists. `definition` follows the name in `CREATE TABLE`.
    fn create_table(&mut self, name: &str, definition: &str) -> Result<()>;

    /// Returns whether the user may create the table `quoted_name`, without creating it.
    fn may_create_table(&mut self, quoted_name: &str) -> Result<bool>;

    /// Implements [`RecordStore::increment`](crate::store::traits::RecordStore::increment) on `table`.
    fn increment(&mut self, table: &str, key: &Key, increment: &Increment) -> SqlResult<Option<i64>>;

    /// Quotes `table` or `schema.table`. The URL parser allows no quote or `?` in either.
    fn quote(table: &str) -> String {
        let quote = Self::DIALECT.quote;
        table.split('.').map(|part| format!("{quote}{part}{quote}")).collect::<Vec<_>>().join(".")
    }

    /// Returns the description of a table that is safe to use. It is cached once it has passed.
    fn resolve_table(&mut self, name: &str, key_columns: &[&str]) -> Result<TableInfo> {
        static TABLES: ProcessCache<TableInfo> = ProcessCache::new();
        let Endpoint { url, .. } = self.get_endpoint();
        let session = (&url.path, &url.user, url.param("search_path"), url.param("options"));
        let key = format!("{} {session:?} {name}", self.get_endpoint().get_cache_key());
        let checks_durability = url.checks_durability();
        let table = match TABLES.get(&key) {
            Some(table) => table,
            None => self.describe_table(name, key_columns)?,
        };
        match &table.durability_error {
            Some(error) if checks_durability => return Err(error.clone()),
            None if table.is_listed => TABLES.insert(key, table.clone()),
            _ => {}
        }
        Ok(table)
    }

    /// Returns whether the user may run `sql`, without running it.
    fn may_execute(&mut self, sql: &str) -> SqlResult<bool> {
        Ok(catch_state(
            SqlState::AccessDenied,
            self.execute(Statement::Plain, &format!("EXPLAIN {sql}"), &[]),
        )?
        .is_some())
    }
}

/// Converts an error with the state `expected` to `None`.
pub(crate) fn catch_state<T>(expected: SqlState, result: SqlResult<T>) -> SqlResult<Option<T>> {
    match result {
        Err(SqlError { state, .. }) if state == Some(expected) => Ok(None),
        other => other.map(Some),
    }
}

/// Repeats `attempt` while the server rolls it back for a deadlock or a serialization failure.
pub(crate) fn retry_on_conflict<T>(mut attempt: impl FnMut() -> SqlResult<T>) -> SqlResult<T> {
    for _ in 1..MAX_CONFLICT_ATTEMPTS {
        if let Some(result) = catch_state(SqlState::Conflict, attempt())? {
            return Ok(result);
        }
    }
    attempt()
}

/// Removes the user name, which is part of a credential, from a server's `message`.
pub(crate) fn redact_user(message: &str, url: &StoreUrl) -> String {
    let Some(user) = &url.user else { return message.to_owned() };
    message.replace(&format!("'{user}'"), "***").replace(&format!("\"{user}\""), "***")
}

pub(crate) fn parse_number<T: FromStr>(row: &[String], column_index: usize) -> Result<T> {
    let text = row.get(column_index).map_or("", String::as_str);
    text.parse().map_err(|_| {
        error!(StoreUnsafe, "the database holds {} where a 64-bit integer is expected", quoted(text))
    })
}
