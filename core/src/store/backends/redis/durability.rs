//! Whether a Redis server keeps what it has acknowledged, and waiting until it has.
//!
//! Managed services block `CONFIG`, so it is used only on a server without `WAITAOF`.

use std::collections::HashMap;

use redis::{Cmd, InfoDict, Value, cmd};

use super::node::{Node, is_unknown_command};
use crate::error::Result;
use crate::store::audit::check_once;

pub(super) struct Durability {
    /// How many replicas must confirm a write. It never decreases during a connection, because a
    /// replica that has disconnected may be the new master.
    pub replica_count: u32,
    /// Whether the server has `WAITAOF`, which Redis 7.2 added.
    has_waitaof: bool,
}

/// Servers before 7.0 take one section at a time.
fn build_info_commands() -> [Cmd; 3] {
    ["persistence", "memory", "replication"].map(|section| cmd("INFO").arg(section).clone())
}

/// Fails unless `replication`, a reply to `INFO`, is a master's. Returns its number of online replicas.
pub(super) fn check_master(node: &Node, replication: Value) -> Result<u32> {
    let replication: InfoDict = node.convert(replication)?;
    if replication.get::<String>("role").is_some_and(|role| role != "master") {
        return Err(node.endpoint.read_only_error());
    }
    // A replica that is still loading its first copy cannot be promoted.
    let replicas = (0..).map_while(|index| replication.get::<String>(&format!("slave{index}")));
    Ok(replicas.filter(|replica| replica.contains("state=online")).count() as u32)
}

impl Durability {
    pub fn new(replica_count: u32) -> Self {
        Self { replica_count, has_waitaof: true }
    }

    /// Refuses a server that can lose a write, and counts the replicas that must confirm one.
    pub fn check(&mut self, node: &mut Node) -> Result<()> {
        let [first, second, third] = build_info_commands();
        // With no copy to wait for, `WAITAOF` returns at once.
        let [sections @ .., cluster, waitaof] = node.send_all([
            &first,
            &second,
            &third,
            cmd("INFO").arg("cluster"),
            cmd("WAITAOF").arg(0).arg(0).arg(1),
        ])?;
        self.check_info(node, sections)?;
        self.has_waitaof = !is_unknown_command(&waitaof);
        if self.has_waitaof {
            node.convert::<(u32, u32)>(waitaof)?;
        } else {
            check_once(node.endpoint.get_cache_key(), || check_fsync_policy(node))?;
        }
        if node.convert::<InfoDict>(cluster).is_ok_and(|cluster| cluster.get("cluster_enabled") == Some(1)) {
            let nodes: String = node.call(cmd("CLUSTER").arg("NODES"))?;
            self.replica_count = self.replica_count.max(count_shard_replicas(&nodes));
        }
        Ok(())
    }

    fn check_info(&mut self, node: &Node, [persistence, memory, replication]: [Value; 3]) -> Result<()> {
        self.replica_count = self.replica_count.max(check_master(node, replication)?);
        if node.convert::<InfoDict>(persistence)?.get("aof_enabled") != Some(1) {
            let remedy = "set `appendonly yes` and `appendfsync always`";
            return Err(node.endpoint.durability_error("it has `appendonly no`", remedy));
        }
        match node.convert::<InfoDict>(memory)?.get::<String>("maxmemory_policy") {
            Some(policy) if policy.starts_with("allkeys") => Err(node
                .endpoint
                .durability_error(&format!("it has `maxmemory-policy {policy}`"), "set it to noeviction")),
            _ => Ok(()),
        }
    }

    /// Sends a script and returns its reply once its write is durable. Settings can change at any
    /// time, so `INFO` is read again in the same round trip.
    pub fn write(&mut self, node: &mut Node, script: &Cmd) -> Result<Value> {
        if !node.endpoint.url.checks_durability() {
            return node.send(script);
        }
        let [first, second, third] = build_info_commands();
        let [reply, sections @ ..] = node.send_all([script, &first, &second, &third])?;
        if matches!(reply, Value::Nil | Value::ServerError(_)) {
            return Ok(reply);
        }
        self.check_info(node, sections)?;
        // Shorter than the socket's timeout, and never 0, which means no limit.
        let timeout_ms = (node.endpoint.timeout.as_millis() as u64 / 4 * 3).max(1);
        if self.has_waitaof && node.call::<(u32, u32)>(cmd("WAITAOF").arg(1).arg(0).arg(timeout_ms))?.0 != 1 {
            return Err(node
                .endpoint
                .transient_error("it did not sync a write within the timeout (use `appendfsync always`)"));
        }
        let expected_count = self.replica_count;
        if expected_count > 0
            && node.call::<u32>(cmd("WAIT").arg(expected_count).arg(timeout_ms))? < expected_count
        {
            return Err(node
                .endpoint
                .transient_error("a replica did not confirm a write, so a failover could lose it"));
        }
        Ok(reply)
    }
}

/// Without `WAITAOF`, only `appendfsync always` syncs a write before its reply.
fn check_fsync_policy(node: &mut Node) -> Result<()> {
    let reply = node.send(cmd("CONFIG").arg("GET").arg("*appendfsync*"))?;
    let settings: HashMap<String, String> = node.convert(reply).unwrap_or_default();
    let (cause, remedy) = match settings.get("appendfsync").map(String::as_str) {
        None => ("CONFIG GET appendfsync is not allowed".into(), "grant +config|get"),
        Some("always") if settings.get("no-appendfsync-on-rewrite").is_some_and(|value| value == "yes") => {
            ("it has `no-appendfsync-on-rewrite yes`".into(), "set it to no")
        }
        Some("always") => return Ok(()),
        Some(policy) => (format!("it has `appendfsync {policy}`"), "set `appendfsync always`"),
    };
    Err(node.endpoint.durability_error(
        &format!("it lacks WAITAOF and {cause}"),
        &format!("{remedy}, upgrade to Redis 7.2"),
    ))
}

/// Counts this master's replicas in a reply to `CLUSTER NODES`, except those that the cluster agrees
/// have failed. One that has only disconnected from this master may be replacing it.
fn count_shard_replicas(nodes: &str) -> u32 {
    let rows: Vec<Vec<&str>> = nodes.lines().map(|line| line.split(' ').collect()).collect();
    let has_flag =
        |row: &[&str], flag| row.get(2).is_some_and(|flags| flags.split(',').any(|listed| listed == flag));
    let own_id = rows.iter().find(|row| has_flag(row, "myself")).and_then(|row| row.first());
    rows.iter().filter(|row| own_id.is_some() && row.get(3) == own_id && !has_flag(row, "fail")).count()
        as u32
}
