//! Master discovery through a Sentinel.

use std::collections::HashMap;

use redis::{Value, cmd};

use super::node::Node;
use crate::error::{Result, quoted};
use crate::store::transport::endpoint::Endpoint;

/// The master called `name`, and how many of its replicas are alive.
///
/// During a failover the old master still takes writes, and no longer counts the replica that is
/// replacing it. The Sentinel does count it, so those writes go unconfirmed and are not used.
pub(super) fn find_master(endpoint: Endpoint, name: &str) -> Result<(Endpoint, u32)> {
    let url = endpoint.url.clone();
    let mut node = Node::open(endpoint, url.param("sentinel_user"), url.param("sentinel_password"))?;
    let commands = ["get-master-addr-by-name", "slaves", "ckquorum"];
    let commands = commands.map(|subcommand| cmd("SENTINEL").arg(subcommand).arg(name).clone());
    let mut replies = node.send_all(commands.each_ref())?;
    // Sentinels often have no password, and often share the master's.
    if matches!(&replies[0], Value::ServerError(error) if error.code() == "NOAUTH") {
        node.log_in(url.user.as_deref(), url.read_password()?.as_deref())?;
        replies = node.send_all(commands.each_ref())?;
    }
    let [master, replicas, quorum] = replies;
    let Some((host, port)) = node.convert::<Option<(String, u16)>>(master)? else {
        return Err(node
            .endpoint
            .permanent_error(format!("this Sentinel watches no master called {}", quoted(name))));
    };
    let replicas: Vec<HashMap<String, String>> = node.convert(replicas)?;
    let is_down = |flags: &String| flags.contains("down") || flags.contains("disconnected");
    let alive_count = replicas.iter().filter(|replica| !replica.get("flags").is_some_and(is_down)).count();
    // A Sentinel that is cut off with the old master takes the new one for a dead replica.
    if alive_count < replicas.len() && matches!(quorum, Value::ServerError(_)) && url.checks_durability() {
        return Err(node
            .endpoint
            .transient_error("this Sentinel reaches neither every replica nor a quorum of its peers"));
    }
    Ok((node.endpoint.redirect(&host, port), alive_count as u32))
}
