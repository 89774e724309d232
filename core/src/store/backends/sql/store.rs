//! Sequences in Meituan Leaf's table, and records in `rimeid_records`.
//!
//! Every write is one autocommit statement, so a paused client holds no lock.

use super::driver::{
    Driver, Param, Reply, SqlResult, SqlState, Statement, TableInfo, catch_state, parse_number,
    retry_on_conflict,
};
use crate::error::{Result, error, quoted};
use crate::store::audit::{Backend, Status, Verdict};
use crate::store::counter::{AddResult, take_by_adding};
use crate::store::key::Key;
use crate::store::traits::{Counter, CounterStore, Increment, Record, RecordStore, Segment};

/// Stands for the table's quoted name in a statement.
const TABLE: &str = "$table";

#[derive(Clone, Copy)]
enum Table {
    Counters,
    Records,
}

impl Table {
    fn get_key_columns(self) -> &'static [&'static str] {
        match self {
            Self::Counters => &["biz_tag"],
            Self::Records => &["dir", "name"],
        }
    }
}

pub(crate) struct SqlStore<D> {
    driver: D,
    /// The quoted name of each [`Table`], once it is known to exist.
    quoted_names: [Option<String>; 2],
    /// Selects one sequence's row, given its name twice. The first comparison can use the index.
    tag_condition: String,
}

impl<D: Driver> SqlStore<D> {
    pub(crate) fn new(driver: D) -> Self {
        Self {
            driver,
            quoted_names: [None, None],
            tag_condition: format!("biz_tag = ? AND {}", D::DIALECT.exact_tag),
        }
    }

    fn get_name(&self, table: Table) -> String {
        match table {
            Table::Counters => {
                self.driver.get_endpoint().url.param("table").unwrap_or("leaf_alloc").to_owned()
            }
            Table::Records => "rimeid_records".to_owned(),
        }
    }

    fn resolve_name(&mut self, table: Table) -> Result<String> {
        if let Some(quoted_name) = &self.quoted_names[table as usize] {
            return Ok(quoted_name.clone());
        }
        let info = self.driver.resolve_table(&self.get_name(table), table.get_key_columns())?;
        self.quoted_names[table as usize] = info.is_listed.then(|| info.quoted_name.clone());
        Ok(info.quoted_name)
    }

    fn describe_table(&mut self, table: Table) -> Result<TableInfo> {
        self.driver.describe_table(&self.get_name(table), table.get_key_columns())
    }

    /// Executes `sql` on `table`. A missing table is treated as an empty one.
    fn execute(&mut self, table: Table, kind: Statement, sql: &str, params: &[Param]) -> SqlResult {
        let sql = sql.replacen(TABLE, &self.resolve_name(table)?, 1);
        let result = retry_on_conflict(|| self.driver.execute(kind, &sql, params));
        Ok(catch_state(SqlState::MissingTable, result)?.unwrap_or_default())
    }

    /// Inserts a row, creating `table` if it is missing. Returns `false` if the row's key exists.
    fn insert(&mut self, table: Table, values: &str, params: &[Param]) -> Result<bool> {
        let (name, key_columns) = (self.get_name(table), table.get_key_columns());
        let mut info = self.driver.resolve_table(&name, key_columns)?;
        let mut may_create = true;
        loop {
            if info.is_listed && !info.has_unique_key {
                // The cached description may predate the index.
                info = self.describe_table(table)?;
            }
            if info.is_listed && !info.has_unique_key {
                let (name, columns) = (info.quoted_name, key_columns.join(", "));
                return Err(error!(
                    StoreUnsafe,
                    "the table {name} has no unique index on {columns}, so concurrent inserts could create \
                     duplicate rows: run ALTER TABLE {name} ADD UNIQUE ({columns})"
                ));
            }
            let sql = format!("INSERT INTO {} {values}", info.quoted_name);
            let result = retry_on_conflict(|| self.driver.execute(Statement::Write, &sql, params));
            match catch_state(SqlState::Duplicate, result) {
                Err(error) if may_create && error.state == Some(SqlState::MissingTable) => may_create = false,
                result => return Ok(result?.is_some()),
            }
            let definition = [D::DIALECT.leaf_table, D::DIALECT.records_table][table as usize];
            self.driver.create_table(&name, definition)?;
            info = self.describe_table(table)?;
            self.quoted_names[table as usize] = Some(info.quoted_name.clone());
        }
    }

    /// Returns the rights on `table` that the user lacks.
    fn list_missing_rights(&mut self, table: Table) -> Result<Vec<&'static str>> {
        let name = self.describe_table(table)?.quoted_name;
        let (column, values) = match table {
            Table::Counters => ("max_id", "(biz_tag, max_id, step) VALUES ('', 1, 1)"),
            Table::Records => ("value", "(value, dir, name) VALUES ('', '', '')"),
        };
        let mut missing_rights = Vec::new();
        for (right, sql) in [
            ("SELECT", format!("SELECT {column} FROM {name}")),
            ("UPDATE", format!("UPDATE {name} SET {column} = '1'")),
            ("INSERT", format!("INSERT INTO {name} {values}")),
        ] {
            match catch_state(SqlState::MissingTable, self.driver.may_execute(&sql))? {
                None => {
                    return Ok(if self.driver.may_create_table(&name)? { vec![] } else { vec!["CREATE"] });
                }
                Some(false) => missing_rights.push(right),
                Some(true) => {}
            }
        }
        Ok(missing_rights)
    }
}

impl<D: Driver> Backend for SqlStore<D> {
    fn read_version(&mut self) -> Result<String> {
        Ok(self.driver.get_version())
    }

    fn check_settings(&mut self) -> Result<()> {
        self.driver.check_settings()
    }

    fn check_tables(&mut self) -> Result<()> {
        for table in [Table::Counters, Table::Records] {
            let info = self.describe_table(table)?;
            info.durability_error.or(info.creation_error).map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// An application may use one table only, so the rights fail only if neither table is usable.
    fn check_rights(&mut self) -> Result<Verdict> {
        let (mut problems, mut usable_count) = (Vec::new(), 0);
        for (table, purpose) in [(Table::Counters, "sequences"), (Table::Records, "leases and order numbers")]
        {
            let missing_rights = self.list_missing_rights(table)?;
            let is_optional = matches!((table, &missing_rights[..]), (Table::Counters, ["INSERT"]));
            usable_count += usize::from(missing_rights.is_empty() || is_optional);
            if !missing_rights.is_empty() {
                let purpose = if is_optional { "new sequences" } else { purpose };
                problems.push(format!(
                    "{purpose} need {} on {}",
                    missing_rights.join(", "),
                    self.get_name(table)
                ));
            }
        }
        Ok(match usable_count {
            _ if problems.is_empty() => {
                (Status::Ok, "both tables can be read and written, or created".into())
            }
            0 => (Status::Failed, problems.join("; ")),
            _ => (Status::Warning, problems.join("; ")),
        })
    }

    fn check_replicas(&mut self) -> Result<Verdict> {
        self.driver.check_replicas()
    }

    fn is_encrypted(&self) -> bool {
        self.driver.is_encrypted()
    }
}

impl<D: Driver> RecordStore for SqlStore<D> {
    fn read(&mut self, key: &Key) -> Result<Option<Record>> {
        let sql = format!("SELECT value FROM {TABLE} WHERE dir = ? AND name = ?");
        let reply = self.execute(
            Table::Records,
            Statement::Plain,
            &sql,
            &[Param::Text(&key.dir), Param::Text(&key.name)],
        )?;
        Ok(reply.rows.into_iter().flatten().next().map(|value| Record { value, revision: 0 }))
    }

    fn swap(&mut self, key: &Key, expected: Option<&Record>, value: &str) -> Result<Option<Record>> {
        let [new_value, dir, name] = [value, &key.dir, &key.name].map(Param::Text);
        let succeeded = match expected {
            Some(old) => {
                let sql = format!("UPDATE {TABLE} SET value = ? WHERE dir = ? AND name = ? AND value = ?");
                let params = [new_value, dir, name, Param::Text(&old.value)];
                self.execute(Table::Records, Statement::Write, &sql, &params)?.row_count == 1
            }
            None => {
                self.insert(Table::Records, "(value, dir, name) VALUES (?, ?, ?)", &[new_value, dir, name])?
            }
        };
        Ok(succeeded.then(|| Record { value: value.to_owned(), revision: 0 }))
    }

    fn increment(&mut self, key: &Key, increment: &Increment) -> Result<Option<i64>> {
        let table = self.resolve_name(Table::Records)?;
        match retry_on_conflict(|| self.driver.increment(&table, key, increment)) {
            Err(error) if error.state.is_some() => Ok(None),
            result => Ok(result?),
        }
    }

    fn list(&mut self, directory: &str) -> Result<Vec<(String, Record)>> {
        let sql = format!("SELECT name, value FROM {TABLE} WHERE dir = ?");
        let Reply { rows, .. } =
            self.execute(Table::Records, Statement::Plain, &sql, &[Param::Text(directory)])?;
        let pairs = rows.into_iter().filter_map(|row| <[String; 2]>::try_from(row).ok());
        Ok(pairs.map(|[name, value]| (name, Record { value, revision: 0 })).collect())
    }

    fn now_ms(&mut self) -> Result<i64> {
        parse_number(&self.driver.execute(Statement::Plain, D::DIALECT.now_ms, &[])?.rows.concat(), 0)
    }
}

/// CONCAT converts any column type to text, on both servers.
const COUNTER_COLUMNS: &str = "CONCAT(max_id), CONCAT(step)";

fn parse_counter(row: &[String]) -> Result<Counter> {
    Ok(Counter { next: parse_number(row, 0)?, step: Some(parse_number::<i64>(row, 1)?.max(1)) })
}

impl<D: Driver> CounterStore for SqlStore<D> {
    fn counter(&mut self, name: &str) -> Result<Option<Counter>> {
        let sql = format!("SELECT {COUNTER_COLUMNS} FROM {TABLE} WHERE {}", self.tag_condition);
        let reply = self.execute(Table::Counters, Statement::Plain, &sql, &[Param::Text(name); 2])?;
        reply.rows.first().map(|row| parse_counter(row)).transpose()
    }

    fn list_counters(&mut self) -> Result<Vec<(String, Counter)>> {
        let sql = format!("SELECT {COUNTER_COLUMNS}, CONCAT(biz_tag) FROM {TABLE}");
        let Reply { rows, .. } = self.execute(Table::Counters, Statement::Plain, &sql, &[])?;
        rows.iter().map(|row| Ok((row.last().cloned().unwrap_or_default(), parse_counter(row)?))).collect()
    }

    fn create_counter(&mut self, name: &str, start: i64, step: i64) -> Result<bool> {
        // Reading first means that an existing row needs no INSERT right.
        if self.counter(name)?.is_some() {
            return Ok(false);
        }
        let params = [Param::Text(name), Param::Int(start), Param::Int(step.min(i32::MAX.into()))];
        let created = self.insert(Table::Counters, "(biz_tag, max_id, step) VALUES (?, ?, ?)", &params)?;
        if !created && self.counter(name)?.is_none() {
            return Err(error!(
                InvalidOption,
                "the name {} equals another biz_tag in the table {}, whose collation ignores letter case, \
                 accents or trailing spaces: use that row's spelling, or another name",
                quoted(name),
                self.get_name(Table::Counters)
            ));
        }
        Ok(created)
    }

    fn take(&mut self, name: &str, count: i64) -> Result<Option<Vec<Segment>>> {
        let sql = format!("UPDATE {TABLE} SET max_id = {} WHERE {}", D::DIALECT.add, self.tag_condition);
        take_by_adding(name, count, |count| {
            let params = [Param::Int(count), Param::Text(name), Param::Text(name)];
            match catch_state(
                SqlState::OutOfRange,
                self.execute(Table::Counters, Statement::Add, &sql, &params),
            )? {
                None => Ok(AddResult::Overflow),
                Some(Reply { row_count: 0, .. }) => Ok(AddResult::MissingCounter),
                Some(Reply { row_count: 1, new_value: Some(end), .. }) => Ok(AddResult::NewValue(end)),
                Some(_) => Err(error!(
                    StoreUnsafe,
                    "the table {} must have one row for {}, with a max_id of 0 or more",
                    self.get_name(Table::Counters),
                    quoted(name)
                )),
            }
        })
    }

    fn raise_counter(&mut self, name: &str, min_next: i64) -> Result<bool> {
        let sql = format!("UPDATE {TABLE} SET max_id = ? WHERE max_id < ? AND {}", self.tag_condition);
        let params = [Param::Int(min_next), Param::Int(min_next), Param::Text(name), Param::Text(name)];
        Ok(self.execute(Table::Counters, Statement::Write, &sql, &params)?.row_count > 0
            || self.counter(name)?.is_some())
    }
}
