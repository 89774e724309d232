//! Flickr's ticket tables: independent servers whose auto-increment values never collide.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use super::driver::{Driver, Param, SqlState, Statement, catch_state, parse_number, retry_on_conflict};
use super::mysql::Connection;
use crate::error::{Error, Result, error};
use crate::store::audit::{Backend, Status, Verdict};
use crate::store::traits::{Counter, CounterStore, CountersOnly, Segment};
use crate::store::transport::failover::spawn_thread;
use crate::store::url::StoreUrl;
use crate::sys::random;

/// The most tickets in one transaction, which holds the stub row's lock.
const MAX_BATCH_SIZE: i64 = 256;
/// How long a start waits for the other servers once one has answered, so as to compare their settings.
const STARTUP_GRACE_PERIOD: Duration = Duration::from_secs(1);
/// The delay before reconnecting to a server that failed.
const RECONNECT_DELAY: Duration = Duration::from_secs(2);
const TABLE: &str = "(id bigint unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY, \
                     stub char(1) NOT NULL DEFAULT '', UNIQUE KEY stub (stub)) ENGINE=InnoDB";

enum State {
    Connecting,
    Up(Box<Connection>),
    Down(Instant),
}

struct Server {
    url: StoreUrl,
    /// The value of `tickets=`.
    table: String,
    state: State,
    /// Its increment and offset when last seen.
    series: Option<(u64, u64)>,
}

type ConnectResult = (usize, Result<Connection>);

/// Each server connects on its own thread, so that an unresponsive one does not delay the others.
pub(crate) struct TicketStore {
    servers: Vec<Server>,
    connect_results: (Sender<ConnectResult>, Receiver<ConnectResult>),
    is_started: bool,
    last_index: usize,
    timeout: Duration,
    last_error: Error,
}

impl TicketStore {
    pub(crate) fn connect(url: &StoreUrl, timeout: Duration) -> Result<Self> {
        let mut servers = Vec::new();
        for url in url.iter_urls() {
            let table = url.param("tickets").unwrap_or_default().to_owned();
            servers.extend(url.hosts.iter().map(|host| Server {
                url: StoreUrl { hosts: vec![host.clone()], others: vec![], ..url.clone() },
                table: table.clone(),
                state: State::Connecting,
                series: None,
            }));
        }
        let mut tickets = Self {
            // A server that stops responding must leave time to try the next.
            timeout: timeout / servers.len().min(2) as u32,
            last_index: random::next_u64() as usize % servers.len(),
            servers,
            is_started: false,
            connect_results: channel(),
            last_error: error!(StoreUnavailable, "no ticket server of {url} values"),
        };
        (0..tickets.servers.len()).try_for_each(|index| tickets.start_connecting(index))?;
        tickets.collect_connections(STARTUP_GRACE_PERIOD.min(timeout / 4))?;
        tickets.is_started = true;
        Ok(tickets)
    }

    fn start_connecting(&mut self, index: usize) -> Result<()> {
        let (url, timeout, done) =
            (self.servers[index].url.clone(), self.timeout, self.connect_results.0.clone());
        self.servers[index].state = State::Connecting;
        spawn_thread(move || _ = done.send((index, Connection::open(&url, timeout))))
    }

    /// Collects finished connections until one server is up and the others have had `grace_period` to answer.
    fn collect_connections(&mut self, grace_period: Duration) -> Result<()> {
        let any = |servers: &[Server], is: fn(&State) -> bool| servers.iter().any(|server| is(&server.state));
        let up = |servers: &[Server]| any(servers, |state| matches!(state, State::Up(_)));
        while any(&self.servers, |state| matches!(state, State::Connecting)) {
            let wait = if up(&self.servers) { grace_period } else { self.timeout };
            let Ok((index, connection)) = self.connect_results.1.recv_timeout(wait) else { break };
            match connection {
                Ok(connection) => self.add_connection(index, connection)?,
                Err(error) => self.mark_down(index, error),
            }
        }
        if up(&self.servers) { Ok(()) } else { Err(self.last_error.clone()) }
    }

    fn add_connection(&mut self, index: usize, mut connection: Connection) -> Result<()> {
        let series @ (increment, offset) = connection.get_series();
        let url = &self.servers[index].url;
        let collision_error = |cause: String| {
            error!(
                StoreUnsafe,
                "the ticket server {url} has auto_increment_increment={increment} and \
                 auto_increment_offset={offset}, {cause}: give all of them one increment of at least their \
                 number, and each its own offset from 1 up to it"
            )
        };
        if self.servers.len() > 1
            && connection.is_enabled("wsrep_on")
            && connection.is_enabled("wsrep_auto_increment_control")
        {
            return Err(collision_error(
                "which wsrep_auto_increment_control=ON changes with the cluster's size".into(),
            ));
        }
        // The server ignores an offset that is above its increment.
        if self.servers.len() > 1 && (increment == 1 || offset > increment) {
            return Err(collision_error("which can collide with any other".into()));
        }
        for (_, other) in self.servers.iter().enumerate().filter(|(other_index, _)| *other_index != index) {
            if other.series.is_some_and(|other_series| can_collide(other_series, series)) {
                return Err(collision_error(format!("which can collide with {}", other.url)));
            }
        }
        // The first connections are checked by `check_settings`, and a reconnected server here.
        if self.is_started && url.checks_durability() {
            check_server(&mut connection, &self.servers[index].table)?;
        }
        self.servers[index].series = Some(series);
        self.servers[index].state = State::Up(Box::new(connection));
        Ok(())
    }

    fn mark_down(&mut self, index: usize, error: Error) {
        self.servers[index].state = State::Down(Instant::now());
        self.last_error = error;
    }

    /// Runs `work` on one server. `None` if it is not up, or fails and is marked down.
    fn run_on_server<T>(
        &mut self,
        index: usize,
        work: impl FnOnce(&mut Connection, &str) -> Result<T>,
    ) -> Option<T> {
        let Server { state: State::Up(connection), table, .. } = &mut self.servers[index] else {
            return None;
        };
        work(connection, &Connection::quote(table)).map_err(|error| self.mark_down(index, error)).ok()
    }

    /// Runs `check` on each connected server and its unquoted table name.
    fn check_servers<T>(&mut self, check: impl Fn(&mut Connection, &str) -> Result<T>) -> Result<Vec<T>> {
        let results = self.servers.iter_mut().filter_map(|server| match &mut server.state {
            State::Up(connection) => Some(check(connection, &server.table)),
            _ => None,
        });
        results.collect()
    }

    /// Runs `work` on every server, all of which must answer.
    fn run_on_all_servers<T>(&mut self, work: impl Fn(&mut Connection, &str) -> Result<T>) -> Result<Vec<T>> {
        self.collect_connections(self.timeout)?;
        (0..self.servers.len())
            .map(|index| self.run_on_server(index, &work).ok_or_else(|| self.last_error.clone()))
            .collect()
    }
}

/// Whether two series of `offset + n * increment` have a number in common.
fn can_collide((mut a, first): (u64, u64), (mut b, second): (u64, u64)) -> bool {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    first.abs_diff(second).is_multiple_of(a)
}

/// The number after a table's last ticket, or `None` if there is no table.
fn read_next_ticket(connection: &mut Connection, table: &str) -> Result<Option<i64>> {
    let sql = format!("SELECT CONCAT(COALESCE(MAX(id), 0)) FROM {table}");
    let reply = catch_state(SqlState::MissingTable, connection.execute(Statement::Plain, &sql, &[]))?;
    reply.map(|reply| Ok(parse_number::<i64>(&reply.rows.concat(), 0)?.saturating_add(1))).transpose()
}

/// Writing an ID moves the table's auto-increment value past it.
fn raise_table(connection: &mut Connection, table: &str, min_next: i64) -> Result<bool> {
    let Some(next) = read_next_ticket(connection, table)? else { return Ok(false) };
    if next < min_next {
        let sql = format!("REPLACE INTO {table} (id, stub) VALUES (?, 'a')");
        retry_on_conflict(|| connection.execute(Statement::Write, &sql, &[Param::Int(min_next - 1)]))?;
    }
    Ok(true)
}

fn insert_tickets(
    connection: &mut Connection,
    table: &str,
    count: i64,
    index: usize,
) -> Result<Option<Vec<Segment>>> {
    let replace = format!("REPLACE INTO {table} (stub) VALUES ('a')");
    let exhausted = || error!(Exhausted, "the ticket table {table} is full: widen its id, or use another");
    let mut count = count.clamp(1, MAX_BATCH_SIZE) as usize;
    let ids = loop {
        let inserted = retry_on_conflict(|| connection.insert_ids(&replace, count));
        match catch_state(SqlState::OutOfRange, catch_state(SqlState::MissingTable, inserted))? {
            Some(Some(ids)) => break ids,
            Some(None) => return Ok(None),
            None if count > 1 => count = 1,
            None => return Err(exhausted()),
        }
    };
    let mut segments: Vec<Segment> = Vec::new();
    for id in ids.into_iter().filter_map(|id| i64::try_from(id).ok()).filter(|id| *id < i64::MAX) {
        match segments.last_mut() {
            Some(last) if last.numbers.end == id => last.numbers.end += 1,
            _ => segments.push(Segment { numbers: id..id + 1, server_index: index }),
        }
    }
    if segments.is_empty() { Err(exhausted()) } else { Ok(Some(segments)) }
}

fn check_server(connection: &mut Connection, table: &str) -> Result<()> {
    connection.check_settings()?;
    connection.resolve_table(table, &[])?.durability_error.map_or(Ok(()), Err)
}

fn check_server_rights(connection: &mut Connection, table: &str) -> Result<Verdict> {
    let name = Connection::quote(table);
    let mut has_rights = true;
    for sql in [format!("SELECT id FROM {name}"), format!("REPLACE INTO {name} (stub) VALUES ('a')")] {
        match catch_state(SqlState::MissingTable, connection.may_execute(&sql))? {
            Some(is_allowed) => has_rights &= is_allowed,
            None => has_rights &= connection.may_create_table(&name)?,
        }
    }
    Ok(match has_rights {
        true => (Status::Ok, format!("{table} can be read and written, or created")),
        false => (
            Status::Failed,
            format!(
                "{} needs SELECT, INSERT and DELETE on {table}, and CREATE if it is missing",
                connection.get_endpoint()
            ),
        ),
    })
}

/// Each check covers the connected servers, and reports the most severe result.
impl Backend for TicketStore {
    fn read_version(&mut self) -> Result<String> {
        Ok(self.check_servers(|connection, _| Ok(connection.get_version()))?.join(", "))
    }

    fn check_settings(&mut self) -> Result<()> {
        self.check_servers(check_server).map(drop)
    }

    fn check_rights(&mut self) -> Result<Verdict> {
        let mut verdicts = self.check_servers(check_server_rights)?;
        let unreachable = self.servers.iter().filter(|server| !matches!(server.state, State::Up(_)));
        verdicts.extend(
            unreachable.map(|server| {
                (Status::Warning, format!("{} is unreachable, and was not checked", server.url))
            }),
        );
        verdicts.into_iter().max().ok_or_else(|| self.last_error.clone())
    }

    fn check_replicas(&mut self) -> Result<Verdict> {
        let verdicts = self.check_servers(|connection, _| connection.check_replicas())?;
        verdicts.into_iter().max().ok_or_else(|| self.last_error.clone())
    }

    fn is_encrypted(&self) -> bool {
        self.servers
            .iter()
            .all(|server| !matches!(&server.state, State::Up(connection) if !connection.is_encrypted()))
    }
}

impl CountersOnly for TicketStore {}

/// The table is the sequence, so the name is not used.
impl CounterStore for TicketStore {
    fn counter(&mut self, _: &str) -> Result<Option<Counter>> {
        let values = (0..self.servers.len()).filter_map(|index| self.run_on_server(index, read_next_ticket));
        let highest = values.max().ok_or_else(|| self.last_error.clone())?;
        Ok(highest.map(|next| Counter { next, step: None }))
    }

    fn list_counters(&mut self) -> Result<Vec<(String, Counter)>> {
        Ok(Vec::from_iter(self.counter("")?.map(|counter| (self.servers[0].table.clone(), counter))))
    }

    fn create_counter(&mut self, name: &str, start: i64, _: i64) -> Result<bool> {
        if self.counter(name)?.is_some() {
            return Ok(false);
        }
        // The start is part of the definition, so that nobody gets a lower ticket in between.
        let first = start.max(1);
        self.run_on_all_servers(|connection, table| {
            let create = format!("CREATE TABLE IF NOT EXISTS {table} {TABLE} AUTO_INCREMENT={first}");
            connection.execute(Statement::Plain, &create, &[])?;
            raise_table(connection, table, first)
        })?;
        Ok(true)
    }

    fn take(&mut self, _: &str, count: i64) -> Result<Option<Vec<Segment>>> {
        let server_count = self.servers.len();
        for index in 0..server_count {
            if matches!(self.servers[index].state, State::Down(since) if since.elapsed() > RECONNECT_DELAY) {
                self.start_connecting(index)?;
            }
        }
        self.collect_connections(Duration::ZERO)?;
        let mut missing_count = 0;
        for _ in 0..server_count {
            self.last_index = (self.last_index + 1) % server_count;
            let index = self.last_index;
            match self
                .run_on_server(index, |connection, table| insert_tickets(connection, table, count, index))
            {
                Some(Some(segments)) => return Ok(Some(segments)),
                Some(None) => missing_count += 1,
                None => {}
            }
        }
        if missing_count == server_count { Ok(None) } else { Err(self.last_error.clone()) }
    }

    fn raise_counter(&mut self, _: &str, min_next: i64) -> Result<bool> {
        Ok(self
            .run_on_all_servers(|connection, table| raise_table(connection, table, min_next))?
            .contains(&true))
    }
}

#[cfg(test)]
mod tests {
    use super::can_collide;

    #[test]
    fn series_collide_exactly_when_they_share_a_number() {
        let all: Vec<(u64, u64)> = (1..=8).flat_map(|step| (1..=step).map(move |at| (step, at))).collect();
        for (&a, &b) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            let shared = (1..200).any(|n| n % a.0 == a.1 % a.0 && n % b.0 == b.1 % b.0);
            assert_eq!(can_collide(a, b), shared, "{a:?} {b:?}");
        }
    }
}
