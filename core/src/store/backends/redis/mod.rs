//! Redis: alone, behind Sentinel, or as a cluster.
//!
//! A directory of records is a hash, and so is each sequence. Numbers travel as text, since Lua
//! rounds them above 2^53.

mod durability;
mod node;
mod sentinel;

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use redis::{Cmd, FromRedisValue, InfoDict, Value, cmd};

use self::durability::{Durability, check_master};
use self::node::{Node, PREFIX};
use crate::error::{Result, error};
use crate::store::audit::{Backend, Status, Verdict};
use crate::store::counter::{self, AddResult, take_by_adding};
use crate::store::key::Key;
use crate::store::record::{self, JSON_OFFSET};
use crate::store::traits::{Counter, CounterStore, Increment, Record, RecordStore, Segment};
use crate::store::transport::endpoint::Endpoint;
use crate::store::transport::failover::{connect_in_order, get_request_timeout};
use crate::store::url::StoreUrl;

// Each script returns nil when it has written nothing.
const SWAP: &str = "if redis.call('HGET', KEYS[1], ARGV[1]) ~= (ARGV[3] or false) then return nil end \
                    return redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])";
const CREATE: &str = "if redis.call('HEXISTS', KEYS[1], 'next') == 1 then return nil end \
                      return redis.call('HSET', KEYS[1], 'next', ARGV[1], 'step', ARGV[2])";
const ADD: &str = "if redis.call('HEXISTS', KEYS[1], 'next') == 0 then return nil end \
                   redis.call('HINCRBY', KEYS[1], 'next', ARGV[1]) \
                   return redis.call('HGET', KEYS[1], 'next')";
// Whole numbers without leading zeros compare by length, then as text.
const RAISE: &str = "local old, new = redis.call('HGET', KEYS[1], 'next'), ARGV[1] \
                     if not old then return nil end \
                     if #old > #new or #old == #new and old > new then new = old end \
                     return redis.call('HSET', KEYS[1], 'next', new)";
// A CRC is linear, so the checksum changes by the CRC of the bytes that change. A damaged record stays
// damaged, and is refused when the result is decoded.
const INCREMENT: &str = "local value, start = redis.call('HGET', KEYS[1], ARGV[1]), ARGV[5] + #ARGV[2] \
    if not value or value:sub(1, 9) ~= 'rimeid 1 ' or value:sub(ARGV[5] + 1, start) ~= ARGV[2] then return nil end \
    local old, checksum = value:sub(start + 1), tonumber(value:sub(10, 17), 16) \
    local sum = checksum and old:find('^%d+}$') and old:sub(1, -2) + ARGV[3] \
    if not sum or sum > tonumber(ARGV[4]) then return nil end \
    local new, crc = string.format('%.0f}', sum), 0 \
    if #new ~= #old then return nil end \
    for index = 1, #old do \
        crc = bit.bxor(crc, old:byte(index), new:byte(index)) \
        for _ = 1, 8 do crc = bit.bxor(bit.rshift(crc, 1), bit.band(crc, 1) * 0xedb88320) end \
    end \
    value = value:sub(1, 9) .. bit.tohex(bit.bxor(checksum, crc)) .. value:sub(18, start) .. new \
    redis.call('HSET', KEYS[1], ARGV[1], value) \
    return value";
// Returns the commands that the user may not run. `acl_check_cmd` came with Redis 7.0.
const LIST_DENIED: &str = "local denied, key = {}, KEYS[1] \
    if not pcall(function() return assert(redis.acl_check_cmd) end) then return denied end \
    for _, call in ipairs({{'hget', key, 'f'}, {'hmget', key, 'f'}, {'hgetall', key}, {'hset', key, 'f', '1'}, \
            {'hincrby', key, 'f', '1'}, {'time'}, {'wait', '0', '0'}}) do \
        if not redis.acl_check_cmd(unpack(call)) then table.insert(denied, '+' .. call[1]) end \
    end \
    return denied";

/// The largest sum that Lua's floating-point numbers hold exactly, with a margin.
const MAX_LUA_INTEGER: i64 = 1 << 52;

pub(super) struct Redis {
    node: Node,
    durability: Durability,
}

impl Redis {
    pub(super) fn connect(url: &StoreUrl, timeout: Duration) -> Result<Self> {
        let mut store = connect_in_order(url, timeout, |endpoint| match url.param("sentinel") {
            Some(name) => sentinel::find_master(endpoint, name)
                .and_then(|(master, replicas)| Self::open(master, replicas)),
            None => Self::open(endpoint, 0),
        })?;
        store.node.endpoint.timeout = get_request_timeout(url, timeout);
        Ok(store)
    }

    /// `replicas` is how many must confirm a write, besides any more that the master knows of.
    fn open(endpoint: Endpoint, replicas: u32) -> Result<Self> {
        let mut node = Node::open_data(endpoint)?;
        let probe = cmd("HEXISTS").arg(PREFIX).arg("").clone();
        let mut reply = node.send(&probe)?;
        // A cluster node that does not own the slot answers `MOVED slot host:port`.
        if let Value::ServerError(moved) = &reply
            && moved.code() == "MOVED"
            && let Some((_, owner)) = moved.details().and_then(|details| details.split_once(' '))
            && let Some((host, Ok(port))) = owner.rsplit_once(':').map(|(host, port)| (host, port.parse()))
        {
            let host = if host.is_empty() { &node.endpoint.host } else { host };
            node = Node::open_data(node.endpoint.redirect(host, port))?;
            reply = node.send(&probe)?;
        }
        node.convert::<bool>(reply)?;
        // Some services and proxies have no INFO, which only `durability=unchecked` accepts.
        let online_count = match node.send(cmd("INFO").arg("replication"))? {
            Value::ServerError(_) => 0,
            replication => check_master(&node, replication)?,
        };
        Ok(Self { node, durability: Durability::new(replicas.max(online_count)) })
    }

    /// Runs a script, and if it wrote, waits until the write is durable.
    fn write<T: FromRedisValue>(&mut self, script: &Cmd) -> Result<Option<T>> {
        let reply = self.durability.write(&mut self.node, script)?;
        self.node.convert(reply)
    }
}

fn build_script(source: &str, hash: &str) -> Cmd {
    cmd("EVAL").arg(source).arg(1).arg(hash).clone()
}

fn get_directory_key(dir: &str) -> String {
    format!("{PREFIX}{dir}")
}

fn get_sequence_key(name: &str) -> String {
    format!("{PREFIX}{}", Key::new(counter::DIRECTORY, name))
}

fn to_record(value: &[u8]) -> Record {
    Record { value: String::from_utf8_lossy(value).into_owned(), revision: 0 }
}

impl Backend for Redis {
    fn read_version(&mut self) -> Result<String> {
        let reply = self.node.send(cmd("INFO").arg("server"))?;
        let info = self.node.convert(reply).unwrap_or_else(|_| InfoDict::new(""));
        Ok(match (info.get::<String>("valkey_version"), info.get::<String>("redis_version")) {
            (Some(version), _) => format!("Valkey {version}"),
            (None, version) => format!("Redis {}", version.as_deref().unwrap_or("of an unknown release")),
        })
    }

    fn check_settings(&mut self) -> Result<()> {
        self.durability.check(&mut self.node)
    }

    fn check_rights(&mut self) -> Result<Verdict> {
        Ok(match self.node.call::<Vec<String>>(&build_script(LIST_DENIED, PREFIX))? {
            denied if denied.is_empty() => {
                (Status::Ok, format!("keys that start with {PREFIX} can be read and written"))
            }
            denied => (Status::Failed, format!("the user needs {} on ~rimeid:*", denied.join(" "))),
        })
    }

    fn check_replicas(&mut self) -> Result<Verdict> {
        Ok(match self.durability.replica_count {
            0 => (Status::Ok, "no replicas".into()),
            count if self.node.endpoint.url.checks_durability() => {
                (Status::Ok, format!("each write waits for {count} replicas"))
            }
            count => (
                Status::Warning,
                format!(
                    "{count} asynchronous replicas; a failover to one can repeat IDs: remove durability=unchecked"
                ),
            ),
        })
    }
}

impl RecordStore for Redis {
    fn read(&mut self, key: &Key) -> Result<Option<Record>> {
        let value: Option<Vec<u8>> =
            self.node.call(cmd("HGET").arg(get_directory_key(&key.dir)).arg(&key.name))?;
        Ok(value.as_deref().map(to_record))
    }

    fn swap(&mut self, key: &Key, expected: Option<&Record>, value: &str) -> Result<Option<Record>> {
        let old = expected.map(|record| record.value.as_str());
        let reply = self.write::<u8>(
            build_script(SWAP, &get_directory_key(&key.dir)).arg(&key.name).arg(value).arg(old),
        )?;
        Ok(reply.map(|_| to_record(value.as_bytes())))
    }

    fn increment(&mut self, key: &Key, increment: &Increment) -> Result<Option<i64>> {
        let mut script = build_script(INCREMENT, &get_directory_key(&key.dir));
        script.arg(&key.name).arg(&increment.json_prefix).arg(increment.count);
        script.arg(increment.max_value.min(MAX_LUA_INTEGER)).arg(JSON_OFFSET);
        self.write::<Vec<u8>>(&script)?
            .map(|value| record::decode_incremented(key, &to_record(&value)))
            .transpose()
    }

    fn list(&mut self, dir: &str) -> Result<Vec<(String, Record)>> {
        let all: HashMap<String, Vec<u8>> = self.node.call(cmd("HGETALL").arg(get_directory_key(dir)))?;
        Ok(all.into_iter().map(|(name, value)| (name, to_record(&value))).collect())
    }

    fn now_ms(&mut self) -> Result<i64> {
        let (seconds, micros): (i64, i64) = self.node.call(&cmd("TIME"))?;
        Ok(seconds.saturating_mul(1000).saturating_add(micros / 1000))
    }
}

impl Redis {
    fn read_counter(&mut self, hash: &str) -> Result<Option<Counter>> {
        let (next, step): (Option<String>, Option<String>) =
            self.node.call(cmd("HMGET").arg(hash).arg("next").arg("step"))?;
        let Some(next) = next else { return Ok(None) };
        match (next.parse(), step.unwrap_or_default().parse()) {
            (Ok(next @ 0..), Ok(step @ 1..)) => Ok(Some(Counter { next, step: Some(step) })),
            _ => Err(error!(
                StoreUnsafe,
                "the sequence in the hash {hash} is damaged: it needs the integers `next` and `step`"
            )),
        }
    }
}

impl CounterStore for Redis {
    fn counter(&mut self, name: &str) -> Result<Option<Counter>> {
        self.read_counter(&get_sequence_key(name))
    }

    fn list_counters(&mut self) -> Result<Vec<(String, Counter)>> {
        // SCAN may return a key more than once.
        let (prefix, mut hashes, mut cursor) = (get_sequence_key(""), BTreeSet::new(), 0_u64);
        loop {
            let page: Vec<String>;
            (cursor, page) = self.node.call(
                cmd("SCAN").arg(cursor).arg("MATCH").arg(format!("{prefix}*")).arg("COUNT").arg(1000),
            )?;
            hashes.extend(page);
            if cursor == 0 {
                break;
            }
        }
        let mut counters = Vec::new();
        for hash in hashes {
            let name = Key::unescape(hash.strip_prefix(&prefix).unwrap_or(&hash));
            counters.extend(self.read_counter(&hash)?.map(|counter| (name, counter)));
        }
        Ok(counters)
    }

    fn create_counter(&mut self, name: &str, start: i64, step: i64) -> Result<bool> {
        Ok(self.write::<u8>(build_script(CREATE, &get_sequence_key(name)).arg(start).arg(step))?.is_some())
    }

    fn take(&mut self, name: &str, count: i64) -> Result<Option<Vec<Segment>>> {
        take_by_adding(name, count, |count| {
            match self
                .durability
                .write(&mut self.node, build_script(ADD, &get_sequence_key(name)).arg(count))?
            {
                Value::ServerError(error)
                    if error.details().is_some_and(|details| details.contains("overflow")) =>
                {
                    Ok(AddResult::Overflow)
                }
                reply => Ok(self
                    .node
                    .convert::<Option<u64>>(reply)?
                    .map_or(AddResult::MissingCounter, AddResult::NewValue)),
            }
        })
    }

    fn raise_counter(&mut self, name: &str, min_next: i64) -> Result<bool> {
        Ok(self.write::<u8>(build_script(RAISE, &get_sequence_key(name)).arg(min_next.max(0)))?.is_some())
    }
}
