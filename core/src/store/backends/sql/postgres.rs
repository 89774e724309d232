//! PostgreSQL.
//!
//! Statements are unnamed and the session keeps no setting, as PgBouncer's transaction mode requires.

use std::time::Duration;

use super::driver::{Dialect, Driver, Param, Reply, SqlResult, SqlState, Statement, TableInfo, catch_state};
use super::postgres_session::Session;
use crate::error::{Result, error};
use crate::store::audit::{Status, Verdict};
use crate::store::key::Key;
use crate::store::record::{self, BODY_OFFSET, CHECKSUM_OFFSET, JSON_OFFSET};
use crate::store::traits::{Increment, Record};
use crate::store::transport::endpoint::Endpoint;
use crate::store::transport::failover::{connect_in_order, get_request_timeout};
use crate::store::url::StoreUrl;

/// Makes this transaction's commit wait for the disk and the synchronous standbys, and report a
/// cancelled wait.
const COMMIT_DURABLY: &str =
    "set_config('synchronous_commit', 'on', true), set_config('client_min_messages', 'warning', true)";

/// The first key of rimeid's advisory locks: "rime" in ASCII.
const LOCK_CLASS: i32 = 0x7269_6d65;

/// Each relation called `?`: its schema, and whether it is on the search path, is unlogged, and has a
/// unique index on no columns but those in `?`.
const DESCRIBE_TABLE: &str = "SELECT n.nspname::text, pg_table_is_visible(c.oid)::text, \
    (c.relpersistence = 'u' OR EXISTS (SELECT 1 FROM pg_inherits h JOIN pg_class p ON p.oid = h.inhrelid \
        WHERE h.inhparent = c.oid AND p.relpersistence = 'u'))::text, \
    EXISTS (SELECT 1 FROM pg_index i WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid \
        AND i.indpred IS NULL AND i.indnkeyatts = (SELECT count(*) FROM pg_attribute a WHERE a.attrelid = c.oid \
        AND a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1]) AND a.attname::text = ANY (string_to_array(?, ','))))::text \
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace \
    WHERE c.relname = ?::name AND c.relkind IN ('r', 'p', 'v', 'f') AND c.relpersistence <> 't'";

pub(crate) struct Connection {
    session: Session,
    version: String,
    is_fsync_off: bool,
}

impl Connection {
    /// Connects to the first host that is not read-only. A standby is always read-only.
    pub(crate) fn open(url: &StoreUrl, timeout: Duration) -> Result<Self> {
        let mut connection = connect_in_order(url, timeout, |endpoint| {
            let mut session = Session::open(endpoint)?;
            // Neon sets `fsync=off` because its safekeepers make each commit durable.
            let sql = "SELECT current_setting('transaction_read_only'), current_setting('server_version'), \
                       current_setting('fsync', true), current_setting('neon.timeline_id', true)";
            match &session.query(sql, &[])?.concat()[..] {
                [read_only, version, fsync, neon_timeline] if read_only == "off" => Ok(Self {
                    session,
                    version: version.clone(),
                    is_fsync_off: fsync == "off" && neon_timeline.is_empty(),
                }),
                _ => Err(session.endpoint.read_only_error()),
            }
        })?;
        connection.session.endpoint.timeout = get_request_timeout(url, timeout);
        Ok(connection)
    }

    /// Returns the schemas that the URL gives for the table `name`, in search order.
    fn list_schemas(&mut self, name: &str) -> Result<Vec<String>> {
        if let Some((schema, _)) = name.split_once('.') {
            return Ok(vec![schema.to_owned()]);
        }
        let Some(search_path) = self.session.endpoint.url.param("search_path").map(str::to_owned) else {
            return Ok(vec![]);
        };
        // Like a search path, this skips a missing schema and folds an unquoted name to lower case.
        let sql = "SELECT nspname::text FROM unnest(string_to_array(?, ',')) WITH ORDINALITY AS path (entry, position) \
                   JOIN pg_namespace ON nspname::text IN (entry, lower(entry)) OR entry = '$user' AND nspname = current_user \
                   ORDER BY position, nspname::text <> entry";
        let schemas = self.session.query(sql, &[Param::Text(&search_path)])?.concat();
        Ok(if schemas.is_empty() {
            search_path.split(',').take(1).map(str::to_owned).collect()
        } else {
            schemas
        })
    }
}

/// Returns whether `url` names exactly one schema for the table `name`.
fn names_one_schema(url: &StoreUrl, name: &str) -> bool {
    let in_options =
        url.param("options").and_then(|options| options.rsplit_once("search_path=")?.1.split(' ').next());
    name.contains('.')
        || url
            .param("search_path")
            .or(in_options)
            .is_some_and(|path| !path.contains(',') && !path.contains("$user"))
}

/// Lists, for each XOR of two digits, how a CRC-32 changes if `suffix_length` bytes follow the digit.
fn list_checksum_deltas(suffix_length: usize) -> String {
    let hash = |byte: u8| crc32fast::hash(&[vec![byte], vec![0; suffix_length]].concat());
    (0..16).map(|difference| (hash(difference) ^ hash(0)).to_string()).collect::<Vec<_>>().join(",")
}

impl Driver for Connection {
    const DIALECT: Dialect = Dialect {
        quote: '"',
        leaf_table: "(biz_tag varchar(128) PRIMARY KEY, max_id bigint NOT NULL DEFAULT 1, step int NOT NULL, \
                     description varchar(256), update_time timestamp NOT NULL DEFAULT now())",
        records_table: "(dir text, name text, value text NOT NULL, PRIMARY KEY (dir, name))",
        exact_tag: "biz_tag::text COLLATE \"C\" = ?",
        add: "max_id + ?",
        now_ms: "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint::text",
    };

    fn get_endpoint(&self) -> &Endpoint {
        &self.session.endpoint
    }

    fn is_encrypted(&self) -> bool {
        self.session.is_encrypted
    }

    fn get_version(&self) -> String {
        format!("PostgreSQL {}", self.version)
    }

    fn check_settings(&self) -> Result<()> {
        if self.is_fsync_off {
            Err(self.session.endpoint.durability_error("fsync=off", "set it to on"))
        } else {
            Ok(())
        }
    }

    /// A plain user sees that a replica exists, but not its state.
    fn check_replicas(&mut self) -> Result<Verdict> {
        let sql =
            "SELECT current_setting('synchronous_standby_names'), count(*)::text FROM pg_stat_replication";
        Ok(match &self.session.query(sql, &[])?.concat()[..] {
            [names, _] if !names.is_empty() => {
                (Status::Ok, format!("commits wait for synchronous_standby_names={names}"))
            }
            [_, count] if count != "0" => (
                Status::Warning,
                format!(
                    "{count} asynchronous replicas; a failover to one can repeat IDs: set synchronous_standby_names"
                ),
            ),
            _ => (Status::Ok, "no replicas".into()),
        })
    }

    fn execute(&mut self, kind: Statement, sql: &str, params: &[Param]) -> SqlResult {
        let rows = match kind {
            Statement::Plain => self.session.query(sql, params),
            Statement::Write => self.session.query(&format!("{sql} RETURNING {COMMIT_DURABLY}"), params),
            Statement::Add => {
                self.session.query(&format!("{sql} RETURNING max_id::text, {COMMIT_DURABLY}"), params)
            }
        }?;
        let new_value = rows.first().and_then(|row| row.first()?.parse().ok());
        Ok(Reply { row_count: rows.len() as u64, new_value, rows })
    }

    fn describe_table(&mut self, name: &str, key_columns: &[&str]) -> Result<TableInfo> {
        let (schemas, table) = (self.list_schemas(name)?, name.rsplit('.').next().unwrap_or(name));
        let result =
            self.session.query(DESCRIBE_TABLE, &[Param::Text(&key_columns.join(",")), Param::Text(table)]);
        let rows = catch_state(SqlState::Unsupported, result)?.unwrap_or_default();
        let rows: Vec<[String; 4]> = rows.into_iter().filter_map(|row| row.try_into().ok()).collect();
        let found = match schemas.is_empty() {
            true => rows.iter().find(|[_, is_visible, ..]| is_visible == "true"),
            false => {
                schemas.iter().find_map(|schema| rows.iter().find(|[row_schema, ..]| row_schema == schema))
            }
        };
        let quoted_name = match schemas.first().map(|first| found.map_or(first, |[schema, ..]| schema)) {
            Some(schema) => format!("\"{}\".\"{table}\"", schema.replace('"', "\"\"")),
            None => Self::quote(table),
        };
        let endpoint = &self.session.endpoint;
        let durability_error = found.filter(|[_, _, is_unlogged, _]| is_unlogged == "true").map(|_| {
            endpoint.durability_error(
                &format!("the table {quoted_name} is UNLOGGED"),
                &format!("run ALTER TABLE {quoted_name} SET LOGGED"),
            )
        });
        let creation_error = rows.first().filter(|_| found.is_none() && !names_one_schema(&endpoint.url, name)).map(|[schema, ..]| {
            error!(
                StoreUnsafe,
                "the table {table} exists in the schema {schema} of {endpoint}, which is not on this user's \
                 search path, and a second one would repeat its IDs: share it with ?schema={schema}, or name \
                 one other schema to keep separate IDs"
            )
        });
        let has_unique_key = found.is_some_and(|[.., has_unique_key]| has_unique_key == "true");
        Ok(TableInfo {
            quoted_name,
            is_listed: found.is_some(),
            has_unique_key,
            durability_error,
            creation_error,
        })
    }

    /// The advisory lock keeps two users from creating the table in two schemas concurrently.
    fn create_table(&mut self, name: &str, definition: &str) -> Result<()> {
        self.session.query("BEGIN ISOLATION LEVEL READ COMMITTED", &[])?;
        let lock = format!("SELECT pg_advisory_xact_lock({LOCK_CLASS}, 0)::text");
        if catch_state(SqlState::Unsupported, self.session.query(&lock, &[]))?.is_none() {
            self.session.query("ROLLBACK", &[])?;
        }
        let table = self.describe_table(name, &[])?;
        table.creation_error.map_or(Ok(()), Err)?;
        if !table.is_listed {
            // A client that takes no lock can still cause a duplicate, despite IF NOT EXISTS.
            let create = format!("CREATE TABLE IF NOT EXISTS {} {definition}", table.quoted_name);
            catch_state(SqlState::Duplicate, self.session.query(&create, &[]))?;
        }
        self.session.query("COMMIT", &[])?;
        Ok(())
    }

    fn may_create_table(&mut self, quoted_name: &str) -> Result<bool> {
        let schema = quoted_name.split_once("\".\"").map_or("", |(schema, _)| &schema[1..]);
        let sql = "SELECT has_schema_privilege(oid, 'CREATE')::text FROM pg_namespace \
                   WHERE nspname::text = coalesce(nullif(?, ''), current_schema()::text)";
        Ok(self.session.query(sql, &[Param::Text(schema)])?.concat() == ["true"])
    }

    /// Releases before 18 have no `crc32()`. A CRC is linear, so each digit that changes contributes a
    /// constant to the checksum. A damaged record stays damaged, and is refused when the result is decoded.
    ///
    /// The new value must be a scalar expression: after waiting for a concurrent update, the server
    /// re-evaluates that on the new row, but can reuse the result of a recursive CTE.
    ///
    /// The advisory lock is a FIFO queue; all waiters for a row lock would wake at every commit.
    fn increment(&mut self, table: &str, key: &Key, increment: &Increment) -> SqlResult<Option<i64>> {
        let Increment { json_prefix, count, max_value } = increment;
        // SQL positions start at 1, and count characters.
        let prefix_length = JSON_OFFSET + json_prefix.chars().count();
        let old_tail = format!("substr(value, {})", prefix_length + 1);
        let number = format!("rtrim({old_tail}, '}}')::bigint");
        let sum = format!("({number} + {count})");
        let mut checksum = format!("('x' || substr(value, {}, 8))::bit(32)::bigint", CHECKSUM_OFFSET + 1);
        // The sum is below `max_value`, so these are all of its digits.
        for exponent in 0..=(max_value - 1).max(1).ilog10() {
            let (deltas, power) = (list_checksum_deltas(exponent as usize + 1), 10_i64.pow(exponent));
            checksum += &format!(
                " # ('{{{deltas}}}'::bigint[])[1 + (({number} / {power} % 10) # ({sum} / {power} % 10))]"
            );
        }
        let sql = format!(
            "UPDATE {table} SET value = 'rimeid 1 ' || lpad(to_hex({checksum}), 8, '0') \
                || substr(value, {BODY_OFFSET}, {}) || {sum} || '}}' \
             WHERE dir = ? AND name = ? AND (SELECT pg_advisory_xact_lock({LOCK_CLASS}, {})::text) = '' \
             AND CASE WHEN left(value, {CHECKSUM_OFFSET}) = 'rimeid 1 ' AND substr(value, {}, {}) = ? \
                AND {old_tail} ~ '^[0-9]{{1,18}}[}}]$' \
                THEN {sum} < {max_value} AND length({sum} || '}}') = length({old_tail}) ELSE false END \
             RETURNING value, {COMMIT_DURABLY}",
            prefix_length + 1 - BODY_OFFSET,
            (crc32fast::hash(format!("{table} {key}").as_bytes()) >> 1) | 1,
            JSON_OFFSET + 1,
            prefix_length - JSON_OFFSET,
        );
        let rows =
            self.session.query(&sql, &[&key.dir, &key.name, json_prefix].map(|text| Param::Text(text)))?;
        let record = rows.into_iter().flatten().next().map(|value| Record { value, revision: 0 });
        Ok(record.map(|record| record::decode_incremented(key, &record)).transpose()?)
    }
}
