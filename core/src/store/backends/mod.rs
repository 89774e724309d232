//! One module for each kind of server.

#[cfg(feature = "consul")]
mod consul;
#[cfg(feature = "etcd")]
mod etcd;
pub(super) mod file;
#[cfg(feature = "redis")]
mod redis;
#[cfg(any(feature = "mysql", feature = "postgres"))]
mod sql;
#[cfg(feature = "zookeeper")]
mod zookeeper;

use std::time::Duration;

use crate::error::{Result, error};
use crate::store::audit::Backend;
use crate::store::traits::Store;
use crate::store::url::{Scheme, StoreUrl};

/// Opens a connection. Returns `StoreUnsafe` for a server that can lose an acknowledged write, unless the
/// URL has `durability=unchecked`.
pub fn connect(url: &StoreUrl, timeout: Duration) -> Result<Box<dyn Store>> {
    let mut backend = open_backend(url, timeout)?;
    if url.checks_durability() {
        backend.check_version()?;
        backend.check_settings()?;
    }
    Ok(backend)
}

pub(super) fn open_backend(url: &StoreUrl, timeout: Duration) -> Result<Box<dyn Backend>> {
    Ok(match url.scheme {
        Scheme::File => Box::new(file::FileStore::new(&url.path, timeout)),
        #[cfg(feature = "zookeeper")]
        Scheme::ZooKeeper => Box::new(zookeeper::ZooKeeper::connect(url, timeout)?),
        #[cfg(feature = "etcd")]
        Scheme::Etcd => Box::new(etcd::Etcd::connect(url, timeout)?),
        #[cfg(feature = "consul")]
        Scheme::Consul => Box::new(consul::Consul::connect(url, timeout)?),
        #[cfg(feature = "redis")]
        Scheme::Redis => Box::new(redis::Redis::connect(url, timeout)?),
        #[cfg(feature = "mysql")]
        Scheme::MySql if url.param("tickets").is_some() => {
            Box::new(sql::tickets::TicketStore::connect(url, timeout)?)
        }
        #[cfg(feature = "mysql")]
        Scheme::MySql => Box::new(sql::store::SqlStore::new(sql::mysql::Connection::open(url, timeout)?)),
        #[cfg(feature = "postgres")]
        Scheme::Postgres => {
            Box::new(sql::store::SqlStore::new(sql::postgres::Connection::open(url, timeout)?))
        }
        #[allow(unreachable_patterns, reason = "every backend may be compiled in")]
        other => {
            let feature = other.get_feature_name();
            return Err(error!(
                InvalidOption,
                "this build does not support {url}: enable rimeid's cargo feature `{feature}`"
            ));
        }
    })
}
