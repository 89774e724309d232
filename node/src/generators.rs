//! Generator construction, and every generator call that can wait or fail.

use napi::bindgen_prelude::{Either, Object, i64n};
use napi::{Env, Result};
use napi_derive::napi;
use rimeid::binding::{Generator, IdSource, NativeObject, OrderNumberBatches, Wait, with_environment};
use rimeid::{Options, OrderNumbers, Sequence, Sequences, Snowflake};

use crate::calls::{Environment, call_core, read_environment, spawn_call};
use crate::fast_path::Words;
use crate::handles::{self, invalid_handle_error};

/// Option names and values.
type Pairs = Vec<(String, String)>;

/// An ID or an order number.
type Issued = Either<i64n, String>;

fn parse_options(pairs: &Pairs) -> rimeid::Result<Options> {
    let mut options = Options::new();
    pairs.iter().try_for_each(|(name, value)| options.set(name, value))?;
    Ok(options)
}

fn build_object(kind: &str, name: &str, pairs: &Pairs) -> rimeid::Result<NativeObject> {
    let options = parse_options(pairs)?;
    Ok(match kind {
        "Snowflake" => NativeObject::Generator(Snowflake::new(&options)?.into()),
        "Sequence" => NativeObject::Generator(Sequence::new(name, &options)?.into()),
        "Sequences" => NativeObject::Sequences(Sequences::new(&options)?),
        "OrderNumbers" => NativeObject::OrderNumbers(OrderNumbers::new(name, &options)?),
        "default" => NativeObject::Generator(rimeid::default()?.into()),
        _ => return Err(invalid_handle_error()),
    })
}

pub(crate) fn into_generator(object: NativeObject) -> rimeid::Result<Generator> {
    match object {
        NativeObject::Generator(generator) => Ok(generator),
        NativeObject::Default => Ok(rimeid::default()?.into()),
        _ => Err(invalid_handle_error()),
    }
}

fn get_snowflake(handle: u32) -> rimeid::Result<Snowflake> {
    match handles::get(handle)? {
        NativeObject::Generator(Generator::Snowflake(snowflake)) => Ok(snowflake),
        _ => Err(invalid_handle_error()),
    }
}

fn open_tag(object: NativeObject, tag: &str) -> rimeid::Result<NativeObject> {
    let NativeObject::Sequences(sequences) = object else { return Err(invalid_handle_error()) };
    Ok(NativeObject::Generator(sequences.get(tag)?.into()))
}

/// The default generator reads the environment at its first use. Other generators read it when created.
fn read_default_environment(env: &Env, handle: u32) -> Result<Environment> {
    let is_default = handles::with_object(handle, |object| Some(matches!(object, NativeObject::Default)));
    if is_default == Some(true) { read_environment(env) } else { Ok(None) }
}

fn to_bigint(id: i64) -> Issued {
    Either::A(i64n(id))
}

/// Sets the default generator's options.
#[napi]
pub fn configure(env: &Env, pairs: Pairs) -> Result<()> {
    let environment = read_environment(env)?;
    call_core(env, || with_environment(environment, || rimeid::configure(&parse_options(&pairs)?)))
}

/// Returns a handle that refers to the current default generator, also after `configure`.
#[napi]
pub fn create_default_handle() -> u32 {
    handles::insert(NativeObject::Default)
}

/// Creates a generator, which may wait for its store. Returns `cached` if that is an equal Snowflake.
#[napi]
pub fn create_generator(
    env: &Env,
    kind: String,
    name: String,
    pairs: Pairs,
    cached: Option<u32>,
) -> Result<u32> {
    let environment = read_environment(env)?;
    call_core(env, || {
        let object = with_environment(environment, || build_object(&kind, &name, &pairs))?;
        let is_equal = |cached: &u32| match &object {
            NativeObject::Generator(Generator::Snowflake(new)) => {
                get_snowflake(*cached).is_ok_and(|old| *new == old)
            }
            _ => false,
        };
        Ok(cached.filter(is_equal).unwrap_or_else(|| handles::insert(object)))
    })
}

/// Creates a generator on a background thread.
#[napi]
pub fn create_generator_async(env: &Env, kind: String, name: String, pairs: Pairs) -> Result<Object<'_>> {
    let environment = read_environment(env)?;
    spawn_call(
        env,
        move || with_environment(environment, || build_object(&kind, &name, &pairs)),
        handles::insert,
    )
}

/// Creates a pool.
#[napi]
pub fn create_pool(env: &Env, source: u32, pairs: Pairs) -> Result<u32> {
    call_core(env, || {
        let pool = into_generator(handles::get(source)?)?.create_pool(&parse_options(&pairs)?)?;
        Ok(handles::insert(NativeObject::Generator(pool.into())))
    })
}

/// Opens the sequence for `tag`, which may wait for the store.
#[napi]
pub fn open_sequence(env: &Env, handle: u32, tag: String) -> Result<u32> {
    call_core(env, || open_tag(handles::get(handle)?, &tag).map(handles::insert))
}

/// Opens the sequence for `tag` on a background thread.
#[napi]
pub fn open_sequence_async(env: &Env, handle: u32, tag: String) -> Result<Object<'_>> {
    let object = handles::get(handle);
    spawn_call(env, move || open_tag(object?, &tag), handles::insert)
}

/// Returns the next ID or order number, and waits if necessary.
#[napi]
pub fn next(env: &Env, handle: u32) -> Result<Issued> {
    let environment = read_default_environment(env, handle)?;
    call_core(env, || match handles::get(handle)? {
        NativeObject::Default => with_environment(environment, rimeid::next_id).map(to_bigint),
        NativeObject::OrderNumbers(orders) => orders.next().map(Either::B),
        other => into_generator(other)?.next().map(to_bigint),
    })
}

/// Returns the next ID or order number, or `null` if that requires a wait.
#[napi]
pub fn try_next(env: &Env, handle: u32) -> Result<Option<Issued>> {
    let environment = read_default_environment(env, handle)?;
    call_core(env, || {
        Ok(match handles::get(handle)? {
            NativeObject::Default => with_environment(environment, rimeid::try_next_id)?.map(to_bigint),
            NativeObject::OrderNumbers(orders) => orders.try_next()?.map(Either::B),
            other => into_generator(other)?.try_next()?.map(to_bigint),
        })
    })
}

/// Reserves 1 to `max_count` IDs or order numbers on a background thread, so that one store request
/// serves many callers.
#[napi]
pub fn reserve_async(env: &Env, handle: u32, max_count: u32) -> Result<Object<'_>> {
    let (object, max_count) = (handles::get(handle), max_count as usize);
    let reserve = move || {
        Ok(match object? {
            NativeObject::OrderNumbers(orders) => {
                orders.reserve(max_count, Wait::Yes)?.into_iter().flatten().map(Either::B).collect()
            }
            other => into_generator(other)?
                .reserve(max_count, Wait::Yes)?
                .into_iter()
                .flatten()
                .map(to_bigint)
                .collect(),
        })
    };
    let environment = read_default_environment(env, handle)?;
    spawn_call(env, || with_environment(environment, reserve), |issued: Vec<Issued>| issued)
}

/// Fills `ids` from index `start` up to `end`.
#[napi]
pub fn fill(env: &Env, handle: u32, ids: Words<'_>, start: i64, end: i64) -> Result<()> {
    call_core(env, || {
        let ids = ids.get_mut(start as usize..end as usize).ok_or_else(invalid_handle_error)?;
        into_generator(handles::get(handle)?)?.fill(ids)
    })
}

/// Returns a generator's stats as JSON.
#[napi]
pub fn get_stats(env: &Env, handle: u32) -> Result<String> {
    let environment = read_default_environment(env, handle)?;
    call_core(env, || match handles::get(handle)? {
        NativeObject::Default => with_environment(environment, || Ok(rimeid::get_stats().to_json())),
        NativeObject::OrderNumbers(orders) => Ok(orders.stats().to_json()),
        other => Ok(into_generator(other)?.stats().to_json()),
    })
}

/// Returns the layout of a Snowflake.
#[napi]
pub fn get_layout(env: &Env, handle: u32) -> Result<String> {
    call_core(env, || Ok(get_snowflake(handle)?.layout().to_string()))
}

/// Releases this host's lease.
#[napi]
pub fn release(env: &Env, handle: u32) -> Result<()> {
    call_core(env, || get_snowflake(handle)?.release())
}
