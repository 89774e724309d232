//! MySQL and MariaDB.
//!
//! No statement starts with `SELECT`: ProxySQL's read/write split sends those to a replica, and every
//! other statement to the writer.

use std::collections::HashMap;
use std::time::Duration;

use super::driver::{
    Dialect, Driver, Param, Reply, SqlError, SqlResult, SqlState, Statement, TableInfo, catch_state,
};
use super::mysql_protocol::Session;
use crate::error::{Error, Result, error};
use crate::store::audit::{Status, Verdict};
use crate::store::key::Key;
use crate::store::record::{BODY_OFFSET, CHECKSUM_OFFSET, JSON_OFFSET};
use crate::store::traits::Increment;
use crate::store::transport::endpoint::Endpoint;
use crate::store::transport::failover::{connect_in_order, get_request_timeout};
use crate::store::url::StoreUrl;

/// `SHOW` omits a variable that the server lacks, where `SELECT @@name` would fail.
const SHOW_VARIABLES: &str = "SHOW VARIABLES WHERE Variable_name IN ('version', 'read_only', 'innodb_read_only', \
    'innodb_flush_log_at_trx_commit', 'log_bin', 'sync_binlog', 'auto_increment_increment', \
    'auto_increment_offset', 'wsrep_on', 'wsrep_auto_increment_control')";

pub(crate) struct Connection {
    session: Session,
    variables: HashMap<String, String>,
}

impl Connection {
    /// Connects to the first host that is not read-only.
    ///
    /// A replica accepts writes unless `read_only` is set, so an unreachable host is skipped only with
    /// `failover=true`.
    pub(crate) fn open(url: &StoreUrl, timeout: Duration) -> Result<Self> {
        let open_writable = |endpoint| {
            let connection = Self::connect(endpoint)?;
            let is_read_only =
                connection.is_enabled("read_only") || connection.is_enabled("innodb_read_only");
            Ok(if is_read_only { Err(connection.session.endpoint.read_only_error()) } else { Ok(connection) })
        };
        if url.param("failover") == Some("true") {
            return connect_in_order(url, timeout, |endpoint| open_writable(endpoint)?);
        }
        let mut result = Err(error!(InvalidOption, "{url} has no host"));
        for (index, endpoint) in
            Endpoint::list(url, get_request_timeout(url, timeout)).into_iter().enumerate()
        {
            result = open_writable(endpoint).map_err(|error: Error| match error.is_retryable() {
                true if index + 1 < url.hosts.len() => error!(
                    StoreUnavailable,
                    "{error}; a later host may be a writable replica, and is tried only with ?failover=true"
                ),
                _ => error,
            })?;
            if result.is_ok() {
                break;
            }
        }
        result
    }

    /// Without autocommit a range is rolled back after use; without strict mode a full column repeats one.
    fn connect(endpoint: Endpoint) -> Result<Self> {
        let lock_wait_s = endpoint.timeout.as_secs().clamp(1, 3600);
        let mut session = Session::open(endpoint)?;
        session.query(&format!(
            "SET NAMES utf8mb4, autocommit = 1, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', \
             innodb_lock_wait_timeout = {lock_wait_s}"
        ))?;
        let variables = to_map(session.query(SHOW_VARIABLES)?);
        let mut connection = Self { session, variables };
        if connection.is_enabled("wsrep_on") {
            // A Galera node otherwise reads rows before it has applied the other nodes' commits.
            connection.session.query("SET wsrep_sync_wait = 7")?;
        }
        Ok(connection)
    }

    fn get_variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub(super) fn is_enabled(&self, name: &str) -> bool {
        !matches!(self.get_variable(name), None | Some("OFF" | "0"))
    }

    /// Returns `auto_increment_increment` and `auto_increment_offset`.
    pub(super) fn get_series(&self) -> (u64, u64) {
        let get_number = |name| self.get_variable(name).and_then(|value| value.parse().ok()).unwrap_or(1);
        (get_number("auto_increment_increment").max(1), get_number("auto_increment_offset"))
    }

    /// Executes `insert` `count` times in one transaction, and returns the ID of each.
    pub(super) fn insert_ids(&mut self, insert: &str, count: usize) -> SqlResult<Vec<u64>> {
        let replies =
            match self.session.query(&format!("START TRANSACTION{}", format!(";{insert}").repeat(count))) {
                Err(error @ SqlError { state: Some(_), .. }) => {
                    return self.session.query("ROLLBACK").and(Err(error));
                }
                result => result?,
            };
        self.session.query("COMMIT")?;
        match Vec::from_iter(replies.iter().filter_map(|reply| reply.new_value)) {
            ids if ids.len() == count => Ok(ids),
            _ => Err(error!(StoreUnsafe, "a ticket table needs an AUTO_INCREMENT id column").into()),
        }
    }
}

/// Collects the rows of `SHOW VARIABLES` or `SHOW STATUS`.
fn to_map(replies: Vec<Reply>) -> HashMap<String, String> {
    let rows =
        replies.into_iter().flat_map(|reply| reply.rows).filter_map(|row| <[String; 2]>::try_from(row).ok());
    rows.map(|[name, value]| (name.to_ascii_lowercase(), value)).collect()
}

/// Replaces each `?` with a literal. The session's character set is UTF-8 and its `sql_mode` has
/// backslash escapes; in any other mode the doubled characters would still stay inside the literal.
fn interpolate(sql: &str, params: &[Param]) -> String {
    let literals = params.iter().map(|param| match param {
        Param::Int(number) => number.to_string(),
        Param::Text(text) => {
            format!("'{}'", text.replace('\\', r"\\").replace('\'', "''").replace('\0', r"\0"))
        }
    });
    sql.split('?')
        .zip(literals.chain([String::new()]))
        .map(|(text, literal)| format!("{text}{literal}"))
        .collect()
}

impl Driver for Connection {
    const DIALECT: Dialect = Dialect {
        quote: '`',
        leaf_table: "(biz_tag varchar(128) COLLATE utf8mb4_bin NOT NULL PRIMARY KEY, \
                     max_id bigint NOT NULL DEFAULT 1, step int NOT NULL, description varchar(256), \
                     update_time timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP) \
                     ENGINE=InnoDB DEFAULT CHARSET=utf8mb4",
        records_table: "(dir varchar(160) NOT NULL, name varchar(120) NOT NULL, \
                        value varbinary(2048) NOT NULL, PRIMARY KEY (dir, name)) \
                        ENGINE=InnoDB DEFAULT CHARSET=ascii",
        exact_tag: "CAST(CONVERT(biz_tag USING utf8mb4) AS BINARY) = CAST(? AS BINARY)",
        add: "LAST_INSERT_ID(max_id + ?)",
        now_ms: "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000",
    };

    fn get_endpoint(&self) -> &Endpoint {
        &self.session.endpoint
    }

    fn is_encrypted(&self) -> bool {
        self.session.is_encrypted
    }

    fn get_version(&self) -> String {
        let version = self.get_variable("version").unwrap_or("of an unknown release");
        format!("{} {version}", if version.contains("MariaDB") { "MariaDB" } else { "MySQL" })
    }

    fn check_settings(&self) -> Result<()> {
        // MariaDB's value 3 also syncs at each commit.
        let cause =
            match (self.get_variable("innodb_flush_log_at_trx_commit"), self.get_variable("sync_binlog")) {
                (Some(value @ ("0" | "2")), _) => format!("innodb_flush_log_at_trx_commit={value}"),
                // Crash recovery rolls back a transaction that the binary log has lost.
                (_, Some(value)) if value != "1" && self.is_enabled("log_bin") => {
                    format!("the binary log is on and sync_binlog={value}")
                }
                _ => return Ok(()),
            };
        Err(self.session.endpoint.durability_error(&cause, "set it to 1"))
    }

    fn check_replicas(&mut self) -> Result<Verdict> {
        let status = to_map(self.session.query(
            "SHOW GLOBAL STATUS WHERE Variable_name IN ('Rpl_semi_sync_master_status', 'Rpl_semi_sync_source_status', 'Slaves_connected')",
        )?);
        let remedy = "a failover to one can repeat IDs: use lossless semi-synchronous replication";
        // MySQL shows its replicas only to a user with REPLICATION SLAVE.
        let replica_count = match status.get("slaves_connected") {
            Some(count) => count.parse().ok(),
            None => self
                .session
                .query("SHOW REPLICAS")
                .ok()
                .map(|replies| replies.iter().map(|reply| reply.rows.len()).sum()),
        };
        Ok(match replica_count {
            _ if status.values().any(|value| value == "ON") => {
                (Status::Ok, "semi-synchronous replication is active".into())
            }
            Some(count @ 1_usize..) => (Status::Warning, format!("{count} asynchronous replicas; {remedy}")),
            _ if self.is_enabled("wsrep_on") => {
                (Status::Ok, "Galera replicates each commit before acknowledging it".into())
            }
            None if self.is_enabled("log_bin") => (
                Status::Warning,
                format!("this user cannot list the replicas, and any would be asynchronous; {remedy}"),
            ),
            _ => (Status::Ok, "no replicas".into()),
        })
    }

    fn execute(&mut self, _: Statement, sql: &str, params: &[Param]) -> SqlResult {
        let sql = interpolate(sql, params);
        let sql = if sql.starts_with("SELECT") { format!("({sql})") } else { sql };
        Ok(self.session.query(&sql)?.pop().unwrap_or_default())
    }

    fn describe_table(&mut self, name: &str, key_columns: &[&str]) -> Result<TableInfo> {
        let database = self.session.endpoint.url.path[1..].to_owned();
        let (schema, table) = name.split_once('.').unwrap_or((&database, name));
        let sql = format!(
            "SELECT ENGINE, (SELECT TRANSACTIONS FROM information_schema.ENGINES e WHERE e.ENGINE = t.ENGINE), \
             (SELECT COUNT(*) FROM (SELECT 1 FROM information_schema.STATISTICS \
              WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND NON_UNIQUE = 0 GROUP BY INDEX_NAME \
              HAVING COUNT(*) = SUM(LOWER(COLUMN_NAME) IN ('{}'))) unique_indexes) \
             FROM information_schema.TABLES t WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?",
            key_columns.join("', '")
        );
        let result = self.execute(Statement::Plain, &sql, &[schema, table, schema, table].map(Param::Text));
        let row = catch_state(SqlState::Unsupported, result)?.unwrap_or_default().rows.concat();
        let quoted_name = Self::quote(name);
        let durability_error = match &row[..] {
            [engine, has_transactions, _] if has_transactions == "NO" => {
                Some(self.session.endpoint.durability_error(
                    &format!("the table {quoted_name} has ENGINE={engine}"),
                    &format!("run ALTER TABLE {quoted_name} ENGINE=InnoDB"),
                ))
            }
            _ => None,
        };
        let has_unique_key = row.last().is_some_and(|index_count| index_count != "0");
        Ok(TableInfo {
            quoted_name,
            is_listed: !row.is_empty(),
            has_unique_key,
            durability_error,
            creation_error: None,
        })
    }

    fn create_table(&mut self, name: &str, definition: &str) -> Result<()> {
        self.session.query(&format!("CREATE TABLE IF NOT EXISTS {} {definition}", Self::quote(name)))?;
        Ok(())
    }

    /// Preparing a statement checks its rights.
    fn may_create_table(&mut self, quoted_name: &str) -> Result<bool> {
        let result =
            self.session.query(&format!("PREPARE rights FROM 'CREATE TABLE {quoted_name} (id int)'"));
        Ok(catch_state(SqlState::AccessDenied, result)?.is_some())
    }

    fn increment(&mut self, table: &str, key: &Key, increment: &Increment) -> SqlResult<Option<i64>> {
        let Increment { json_prefix, count, max_value } = increment;
        // SQL positions start at 1.
        let number_position = JSON_OFFSET + json_prefix.len() + 1;
        let sum = format!(
            "CAST(TRIM(TRAILING '}}' FROM SUBSTRING(value, {number_position})) AS UNSIGNED) + {count}"
        );
        let format_checksum = |body: &str| format!("LPAD(LOWER(HEX(CRC32({body}))), 8, '0')");
        let old_checksum = format_checksum(&format!("SUBSTRING(value, {})", BODY_OFFSET + 1));
        let new_body = format!(
            "CONCAT(SUBSTRING(value, {}, {}), LAST_INSERT_ID({sum}), '}}')",
            BODY_OFFSET + 1,
            number_position - BODY_OFFSET - 1
        );
        let sql = format!(
            "UPDATE {table} SET value = CONCAT(LEFT(value, {CHECKSUM_OFFSET}), {}, ' ', {new_body}) \
             WHERE dir = ? AND name = ? AND IF(LEFT(value, {BODY_OFFSET}) = CONCAT('rimeid 1 ', {old_checksum}, ' ') \
             AND SUBSTRING(value, {}, {}) = CAST(? AS BINARY), {sum} <= {max_value}, FALSE)",
            format_checksum(&new_body),
            JSON_OFFSET + 1,
            json_prefix.len()
        );
        let reply = self.execute(
            Statement::Add,
            &sql,
            &[&key.dir, &key.name, json_prefix].map(|text| Param::Text(text)),
        )?;
        Ok(reply.new_value.filter(|_| reply.row_count == 1).and_then(|value| value.try_into().ok()))
    }
}
