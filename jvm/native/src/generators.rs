//! Snowflakes, pools, sequences and order numbers.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use jni::objects::{JByteBuffer, JClass, JLongArray, JObject, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{Env, EnvUnowned, JValue, jni_mangle, jni_sig, jni_str};
use rimeid::binding::{self, Cursor, Generator, IdSource, NativeObject, PoolCursors, Wait};
use rimeid::{OrderNumbers, Sequence, Sequences, Snowflake, Stat};

use crate::boundary::{Result, Strings, native_methods, read_options};
use crate::handle::Handle;

/// `Native.WOULD_BLOCK`, which is not a valid ID.
const WOULD_BLOCK: jlong = jlong::MIN;

/// The count of IDs copied to a Java array at a time. A chunk fits in the L1 cache.
const CHUNK_SIZE: usize = 2048;

/// Set by each call that can make the default generator acquire a lease.
static IS_DEFAULT_IN_USE: AtomicBool = AtomicBool::new(false);

#[jni_mangle("io.rimeid.Native")]
pub fn next_snowflake_id_if_ready<'l>(env: EnvUnowned<'l>, class: JClass<'l>, handle: Handle) -> jlong {
    if let NativeObject::Generator(Generator::Snowflake(snowflake)) = handle.get_object()
        && let Some(id) = snowflake.next_fast()
    {
        return id;
    }
    open_tick(env, class, handle)
}

// With its caller's ABI this is reached by a jump, so the fast path needs no stack frame of its own.
#[cold]
#[inline(never)]
extern "system" fn open_tick(_: EnvUnowned, _: JClass, handle: Handle) -> jlong {
    handle.as_snowflake().next_ready().unwrap_or(WOULD_BLOCK)
}

#[jni_mangle("io.rimeid.Native")]
pub fn next_sequence_number_if_ready<'l>(_env: EnvUnowned<'l>, _class: JClass<'l>, handle: Handle) -> jlong {
    match handle.get_object() {
        NativeObject::Generator(Generator::Sequence(sequence)) => sequence.next_fast().unwrap_or(WOULD_BLOCK),
        _ => WOULD_BLOCK,
    }
}

#[jni_mangle("io.rimeid.Native")]
pub fn next_default_id_if_ready<'l>(_env: EnvUnowned<'l>, _class: JClass<'l>) -> jlong {
    binding::next_id_fast().unwrap_or_else(|| open_default_tick())
}

#[cold]
#[inline(never)]
extern "system" fn open_default_tick() -> jlong {
    binding::next_id_ready().unwrap_or(WOULD_BLOCK)
}

native_methods! {
    fn next_default_id(_, may_wait: jboolean) -> jlong {
        IS_DEFAULT_IN_USE.store(true, Relaxed);
        Ok(if may_wait { rimeid::next_id()? } else { rimeid::try_next_id()?.unwrap_or(WOULD_BLOCK) })
    }

    fn next_id(_, handle: Handle, may_wait: jboolean) -> jlong {
        let generator = handle.as_generator();
        Ok(if may_wait { generator.next()? } else { generator.try_next()?.unwrap_or(WOULD_BLOCK) })
    }

    fn check_batch(_, count: jlong) -> jint {
        Ok(binding::check_batch(count.into())? as jint)
    }

    // The array is not pinned, since filling may wait and a pinned array blocks the garbage collector.
    fn fill(jvm, handle: Handle, ids: JLongArray<'l>, from: jint, to: jint, may_wait: jboolean) -> jint {
        let generator = handle.as_generator();
        let mut buffer = vec![0; CHUNK_SIZE.min((to - from) as usize)];
        for start in (from..to).step_by(CHUNK_SIZE) {
            let chunk = &mut buffer[..CHUNK_SIZE.min((to - start) as usize)];
            let count =
                if may_wait { generator.fill(chunk).map(|()| chunk.len())? } else { generator.try_fill(chunk)? };
            jvm.write_longs(&ids, start, &chunk[..count]);
            if count < chunk.len() {
                return Ok(start + count as jint);
            }
        }
        Ok(to)
    }

    fn configure(jvm, options: Strings<'l>) {
        Ok(rimeid::configure(&read_options(jvm, &options)?)?)
    }

    fn get_default_generator(_) -> Handle {
        IS_DEFAULT_IN_USE.store(true, Relaxed);
        Ok(Handle::from_generator(rimeid::default()?))
    }

    fn prepare_checkpoint(_) {
        // `default()` acquires a lease, so it is skipped for an unused generator. If it fails, there is no lease.
        let generator = IS_DEFAULT_IN_USE.swap(false, Relaxed).then(rimeid::default).and_then(|result| result.ok());
        let result = generator.map_or(Ok(()), |generator| generator.release());
        binding::discard_buffers();
        Ok(result?)
    }

    fn create_snowflake(jvm, options: Strings<'l>) -> Handle {
        Ok(Handle::from_generator(Snowflake::new(&read_options(jvm, &options)?)?))
    }

    fn get_layout(_, handle: Handle) -> Handle {
        Ok(Handle::new(NativeObject::Layout(handle.as_snowflake().layout())))
    }

    fn release(_, handle: Handle) {
        Ok(handle.as_snowflake().release()?)
    }

    fn create_pool(jvm, source: Handle, options: Strings<'l>) -> Handle {
        Ok(Handle::from_generator(source.as_generator().create_pool(&read_options(jvm, &options)?)?))
    }

    fn get_pool_generation(jvm, handle: Handle) -> JByteBuffer<'l> {
        let word = handle.as_pool().generation();
        // SAFETY: the address is stable while the pool lives. The Java pool keeps the buffer private, only
        // loads the aligned word, and stays reachable while it does.
        jvm.with_env(|env| Ok(unsafe { env.new_direct_byte_buffer(word.as_ptr().cast(), size_of_val(word)) }?))
    }

    fn refill(jvm, handle: Handle, saved: JLongArray<'l>, may_wait: jboolean) -> jlong {
        let mut words = [0; 6];
        jvm.read_longs(&saved, &mut words);
        // SAFETY: a cursor is six integers with C's layout, and these are zero or what it last held.
        let mut cursor = unsafe { std::mem::transmute::<[jlong; 6], Cursor>(words) };
        let id = handle.as_pool().refill(&mut cursor, if may_wait { Wait::Yes } else { Wait::No })?;
        // SAFETY: a cursor is six integers with no padding.
        jvm.write_longs(&saved, 0, &unsafe { std::mem::transmute::<Cursor, [jlong; 6]>(cursor) });
        Ok(id.unwrap_or(WOULD_BLOCK))
    }

    fn create_sequence(jvm, name: JString<'l>, options: Strings<'l>) -> Handle {
        Ok(Handle::from_generator(Sequence::new(&jvm.read_string(&name), &read_options(jvm, &options)?)?))
    }

    fn create_sequences(jvm, options: Strings<'l>) -> Handle {
        Ok(Handle::new(NativeObject::Sequences(Sequences::new(&read_options(jvm, &options)?)?)))
    }

    fn open_sequence(jvm, handle: Handle, tag: JString<'l>) -> Handle {
        Ok(Handle::from_generator(handle.as_sequences().get(&jvm.read_string(&tag))?))
    }

    fn create_order_numbers(jvm, name: JString<'l>, options: Strings<'l>) -> Handle {
        let numbers = OrderNumbers::new(&jvm.read_string(&name), &read_options(jvm, &options)?)?;
        Ok(Handle::new(NativeObject::OrderNumbers(numbers)))
    }

    fn next_order_number(jvm, handle: Handle, may_wait: jboolean) -> JString<'l> {
        let numbers = handle.as_order_numbers();
        let number = if may_wait { Some(numbers.next()?) } else { numbers.try_next()? };
        number.map_or_else(|| Ok(JString::default()), |number| jvm.create_string(&number))
    }

    fn write_stats(jvm, handle: Handle, map: JObject<'l>) {
        let stats = if handle.is_default_generator() {
            IS_DEFAULT_IN_USE.store(true, Relaxed);
            rimeid::get_stats()
        } else if let NativeObject::OrderNumbers(numbers) = handle.get_object() {
            numbers.stats()
        } else {
            handle.as_generator().stats()
        };
        stats.iter().try_for_each(|(name, stat)| {
            jvm.with_env(|env| env.with_local_frame(8, |env| put_stat(env, &map, name, stat)))
        })
    }

    fn free(_, handle: Handle) {
        handle.free();
        Ok(())
    }
}

fn put_stat(env: &mut Env, map: &JObject, name: &str, stat: &Stat) -> Result<()> {
    let value_of = jni_str!("valueOf");
    let value = match stat {
        Stat::Text(text) => env.new_string(text)?.into(),
        Stat::Bool(flag) => {
            let signature = jni_sig!("(Z)Ljava/lang/Boolean;");
            env.call_static_method(jni_str!("java/lang/Boolean"), value_of, signature, &[(*flag).into()])?
                .l()?
        }
        Stat::Int(number) => {
            let signature = jni_sig!("(J)Ljava/lang/Long;");
            env.call_static_method(jni_str!("java/lang/Long"), value_of, signature, &[(*number).into()])?
                .l()?
        }
        _ => JObject::null(),
    };
    let name = env.new_string(name)?;
    let signature = jni_sig!("(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;");
    env.call_method(map, jni_str!("put"), signature, &[JValue::Object(&name), JValue::Object(&value)])?;
    Ok(())
}
