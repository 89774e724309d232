//! The Consul store: a KV entry for each record, swapped on its `ModifyIndex`.
//!
//! Swaps go through the transaction endpoint, which tells the new index and takes many at once.

use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use crate::error::{Error, Result};
use crate::store::audit::{Backend, Status, Verdict, check_once};
use crate::store::contention::get_max_pause;
use crate::store::counter::CountersAsRecords;
use crate::store::key::Key;
use crate::store::traits::{Record, RecordStore, commit_in_batches};
use crate::store::transport::http::{
    HttpClient, Reply, build_credential, from_base64, get_child_name, to_base64,
};
use crate::store::url::StoreUrl;
use crate::sys::random;

/// The most operations in a transaction that every Consul release takes.
const MAX_BATCH_WRITES: usize = 64;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');

pub(super) struct Consul {
    max_backoff: Duration,
    http: HttpClient,
    /// Without a leading slash, which Consul does not allow in a key.
    root: String,
    /// The query string of every request.
    query: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
    #[serde(default, deserialize_with = "from_base64")]
    value: String,
    modify_index: i64,
}

impl Entry {
    fn into_record(self) -> Record {
        Record { value: self.value, revision: self.modify_index }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Committed {
    results: Vec<Written>,
}

#[derive(Deserialize)]
struct Written {
    #[serde(rename = "KV")]
    entry: Entry,
}

fn format_kv_path(key: &str, query: &str) -> String {
    format!("/v1/kv/{}?{query}", utf8_percent_encode(key, ESCAPED))
}

impl Consul {
    pub(super) fn connect(url: &StoreUrl, timeout: Duration) -> Result<Self> {
        let root = url.get_root_path()?.split_off(1);
        let datacenter = url.param("dc").map(|name| format!("&dc={}", utf8_percent_encode(name, ESCAPED)));
        let query = format!("consistent{}", datacenter.unwrap_or_default());
        let token =
            url.read_password()?.map(|token| build_credential("x-consul-token", &token)).transpose()?;
        let http = HttpClient::open(url, format_kv_path(&format!("{root}/clock"), &query), token, timeout)?;
        Ok(Self { http, root, query, max_backoff: get_max_pause(timeout) })
    }

    /// Returns the agent's configuration, or null if the token lacks `agent:read`.
    fn read_agent(&self) -> Result<Value> {
        let reply = self.http.call(Method::GET, "/v1/agent/self", None)?;
        Ok(self.http.parse(&reply).unwrap_or_default())
    }

    fn get_entries(&self, path: &str) -> Result<Vec<Entry>> {
        let reply = self.http.call(Method::GET, path, None)?;
        match reply.status {
            200 => self.http.parse(&reply),
            // A 404 with a body is from some other server.
            404 if reply.body.is_empty() => Ok(Vec::new()),
            _ => Err(self.reply_error(&reply)),
        }
    }

    /// Applies `swaps` atomically, and returns the new index.
    fn commit(&self, swaps: &[(Key, Option<Record>)], value: &str) -> Result<Option<i64>> {
        // A write that changes nothing keeps the index, so two swaps could win on it. The flags change.
        let (value, flags) = (to_base64(value), random::next_u64() >> 11);
        let operations = swaps.iter().map(|(key, expected)| {
            // Index 0 asks that the key be missing.
            let index = expected.as_ref().map_or(0, |old| old.revision);
            let key = format!("{}/{key}", self.root);
            json!({ "KV": { "Verb": "cas", "Key": key, "Value": value, "Flags": flags, "Index": index } })
        });
        let path = format!("/v1/txn?{}", self.query);
        let reply = self.http.call(Method::PUT, &path, Some(&Value::from_iter(operations)))?;
        match reply.status {
            200 => match self.http.parse::<Committed>(&reply)?.results.pop() {
                Some(written) => Ok(Some(written.entry.modify_index)),
                None => Err(self.http.status_error(&reply)),
            },
            409 if reply.body.contains("index is stale") => Ok(None),
            _ => Err(self.reply_error(&reply)),
        }
    }

    fn reply_error(&self, reply: &Reply) -> Error {
        if reply.status == 403 || reply.body.contains("Permission denied") {
            self.http.endpoint.authentication_error("token")
        } else {
            self.http.status_error(reply)
        }
    }
}

impl Backend for Consul {
    fn read_version(&mut self) -> Result<String> {
        let agent = self.read_agent()?;
        Ok(format!("Consul {}", agent["Config"]["Version"].as_str().unwrap_or("of an unknown release")))
    }

    fn check_settings(&mut self) -> Result<()> {
        check_once(
            self.http.endpoint.get_cache_key(),
            || match self.read_agent()?["DebugConfig"]["DevMode"] {
                Value::Bool(true) => Err(self
                    .http
                    .endpoint
                    .durability_error("it runs with -dev, in memory", "run it with -server and -data-dir")),
                _ => Ok(()),
            },
        )
    }

    /// The server checks the rights of a transaction whose comparison fails, and applies nothing.
    fn check_rights(&mut self) -> Result<Verdict> {
        let key = Key::new("namespaces", "rights-check");
        self.read(&key)?;
        self.swap(&key, Some(&Record { value: String::new(), revision: 1 << 52 }), "")?;
        Ok((Status::Ok, format!("keys under {} can be read and written", self.root)))
    }
}

impl CountersAsRecords for Consul {}

impl RecordStore for Consul {
    fn get_max_backoff(&self) -> Duration {
        self.max_backoff
    }

    fn read(&mut self, key: &Key) -> Result<Option<Record>> {
        Ok(self
            .get_entries(&format_kv_path(&format!("{}/{key}", self.root), &self.query))?
            .pop()
            .map(Entry::into_record))
    }

    fn swap(&mut self, key: &Key, expected: Option<&Record>, value: &str) -> Result<Option<Record>> {
        let index = self.commit(&[(key.clone(), expected.cloned())], value)?;
        Ok(index.map(|revision| Record { value: value.to_owned(), revision }))
    }

    fn swap_each(&mut self, swaps: &[(Key, Option<Record>)], value: &str) -> Result<bool> {
        commit_in_batches(swaps, MAX_BATCH_WRITES, |batch| self.commit(batch, value))
    }

    fn list(&mut self, dir: &str) -> Result<Vec<(String, Record)>> {
        let prefix = format!("{}/{dir}/", self.root);
        let entries =
            self.get_entries(&format!("{}&recurse", format_kv_path(&prefix, &self.query)))?.into_iter();
        Ok(entries
            .filter_map(|entry| Some((get_child_name(&prefix, &entry.key)?, entry.into_record())))
            .collect())
    }

    fn now_ms(&mut self) -> Result<i64> {
        self.http.now_ms()
    }
}
