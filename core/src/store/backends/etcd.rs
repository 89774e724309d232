//! The etcd store, through the JSON gateway of its v3 API.
//!
//! A swap compares `mod_revision`, which never repeats; `version` starts again after a delete.
//! The gateway leaves out every field that is zero, false or empty, and writes 64-bit numbers as text.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use ureq::http::Method;

use crate::error::{Error, Result, error};
use crate::store::audit::{Backend, Status, Verdict, parse_version};
use crate::store::contention::get_max_pause;
use crate::store::counter::CountersAsRecords;
use crate::store::key::Key;
use crate::store::traits::{Record, RecordStore, commit_in_batches};
use crate::store::transport::http::{
    HttpClient, Reply, build_credential, from_base64, get_child_name, to_base64,
};
use crate::store::transport::release_check::check_hosts;
use crate::store::url::StoreUrl;

/// The default of the server's `--max-txn-ops`.
const MAX_BATCH_WRITES: usize = 128;

pub(super) struct Etcd {
    max_backoff: Duration,
    http: HttpClient,
    root: String,
}

#[derive(Deserialize)]
struct Token {
    token: String,
}

/// The reply to a range or to a transaction.
#[derive(Deserialize)]
struct KvResponse {
    header: Header,
    #[serde(default)]
    succeeded: bool,
    #[serde(default)]
    kvs: Vec<Pair>,
}

#[derive(Deserialize)]
struct Header {
    #[serde(deserialize_with = "from_decimal")]
    revision: i64,
}

#[derive(Deserialize)]
struct Pair {
    #[serde(deserialize_with = "from_base64")]
    key: String,
    #[serde(default, deserialize_with = "from_base64")]
    value: String,
    #[serde(deserialize_with = "from_decimal")]
    mod_revision: i64,
}

impl Pair {
    fn into_record(self) -> Record {
        Record { value: self.value, revision: self.mod_revision }
    }
}

fn from_decimal<'de, D: Deserializer<'de>>(field: D) -> Result<i64, D::Error> {
    String::deserialize(field)?.parse().map_err(serde::de::Error::custom)
}

impl Etcd {
    pub(super) fn connect(url: &StoreUrl, timeout: Duration) -> Result<Self> {
        let password = url.read_password()?;
        if url.user.is_some() != password.is_some() {
            return Err(error!(InvalidOption, "etcd needs both parts: etcd://user:password@host"));
        }
        let root = url.get_root_path()?;
        let mut store = Self {
            http: HttpClient::open(url, "/health".into(), None, timeout)?,
            root,
            max_backoff: get_max_pause(timeout),
        };
        if url.user.is_some() {
            let login = json!({ "name": url.user, "password": password });
            let reply = store.http.call(Method::POST, "/v3/auth/authenticate", Some(&login))?;
            // Clients are given their passwords before authentication is turned on.
            if !reply.body.contains("authentication is not enabled") {
                let Token { token } = store.parse_reply(&reply)?;
                store.http.credential = Some(build_credential("authorization", &token)?);
            }
        }
        Ok(store)
    }

    fn post(&self, path: &str, request: &Value) -> Result<KvResponse> {
        self.parse_reply(&self.http.call(Method::POST, path, Some(request))?)
    }

    fn parse_reply<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T> {
        if reply.status == 200 { self.http.parse(reply) } else { Err(self.reply_error(reply)) }
    }

    /// One status stands for many causes, so etcd's own clients also tell them apart by their text.
    fn reply_error(&self, reply: &Reply) -> Error {
        let (server, contains) = (&self.http.endpoint, |text| reply.body.contains(text));
        if contains("invalid auth token") || contains("revision of auth store is old") {
            error!(StoreUnavailable, "{server} no longer accepts this connection's token")
        } else if contains("authentication failed")
            || contains("user name is empty")
            || contains("permission denied")
        {
            server.password_error()
        } else {
            self.http.status_error(reply)
        }
    }

    fn encode_key(&self, key: &Key) -> String {
        to_base64(&format!("{}/{key}", self.root))
    }

    /// Applies `swaps` atomically, and returns the new revision.
    fn commit(&self, swaps: &[(Key, Option<Record>)], value: &str) -> Result<Option<i64>> {
        let value = to_base64(value);
        let (compare, success): (Vec<Value>, Vec<Value>) = (swaps.iter())
            .map(|(key, expected)| {
                // A missing key compares as revision 0.
                let revision = expected.as_ref().map_or(0, |old| old.revision).to_string();
                let key = self.encode_key(key);
                let compare =
                    json!({ "key": key, "target": "MOD", "result": "EQUAL", "mod_revision": revision });
                (compare, json!({ "request_put": { "key": key, "value": value } }))
            })
            .unzip();
        let outcome = self.post("/v3/kv/txn", &json!({ "compare": compare, "success": success }))?;
        Ok(outcome.succeeded.then_some(outcome.header.revision))
    }
}

/// `/version` needs no login.
fn read_version(http: &HttpClient) -> Result<String> {
    let reply = http.call(Method::GET, "/version", None)?;
    if matches!(reply.status, 429 | 500..) {
        return Err(http.status_error(&reply));
    }
    // A compatible server or a proxy may lack the route.
    let version = http.parse::<Value>(&reply).unwrap_or_default();
    Ok(version["etcdserver"].as_str().unwrap_or("of an unknown release").to_owned())
}

/// Releases 3.5.0 to 3.5.2 can skip a committed entry after a crash.
fn check_release(http: &HttpClient) -> Result<()> {
    match read_version(http)? {
        version if matches!(parse_version(&version), Some([3, 5, 0..=2])) => {
            Err(http.endpoint.durability_error(&format!("it is etcd {version}"), "upgrade to 3.5.3 or later"))
        }
        _ => Ok(()),
    }
}

impl Backend for Etcd {
    fn read_version(&mut self) -> Result<String> {
        Ok(format!("etcd {}", read_version(&self.http)?))
    }

    fn check_version(&mut self) -> Result<()> {
        let http = self.http.clone();
        check_hosts(
            &self.http.endpoint,
            || check_release(&self.http),
            move |endpoint| check_release(&http.clone_for(endpoint)),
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

impl CountersAsRecords for Etcd {}

impl RecordStore for Etcd {
    fn get_max_backoff(&self) -> Duration {
        self.max_backoff
    }

    fn read(&mut self, key: &Key) -> Result<Option<Record>> {
        let mut found = self.post("/v3/kv/range", &json!({ "key": self.encode_key(key) }))?;
        Ok(found.kvs.pop().map(Pair::into_record))
    }

    fn swap(&mut self, key: &Key, expected: Option<&Record>, value: &str) -> Result<Option<Record>> {
        let revision = self.commit(&[(key.clone(), expected.cloned())], value)?;
        Ok(revision.map(|revision| Record { value: value.to_owned(), revision }))
    }

    fn swap_each(&mut self, swaps: &[(Key, Option<Record>)], value: &str) -> Result<bool> {
        commit_in_batches(swaps, MAX_BATCH_WRITES, |batch| self.commit(batch, value))
    }

    fn list(&mut self, dir: &str) -> Result<Vec<(String, Record)>> {
        // `0` is the byte after `/`.
        let [prefix, end] = ['/', '0'].map(|last| format!("{}/{dir}{last}", self.root));
        let range = json!({ "key": to_base64(&prefix), "range_end": to_base64(&end) });
        let pairs = self.post("/v3/kv/range", &range)?.kvs.into_iter();
        Ok(pairs.filter_map(|pair| Some((get_child_name(&prefix, &pair.key)?, pair.into_record()))).collect())
    }

    fn now_ms(&mut self) -> Result<i64> {
        self.http.now_ms()
    }
}
