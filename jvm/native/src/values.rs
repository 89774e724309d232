//! Stateless functions: layouts, text forms, UUIDs and ObjectIds.

use jni::objects::{JByteArray, JLongArray, JString};
use jni::sys::{jboolean, jlong};
use rimeid::binding::{NativeObject, to_text_bytes};
use rimeid::{Error, ErrorKind, Layout};

use crate::boundary::{Result, native_methods};
use crate::handle::Handle;
use crate::jvm::Jvm;

/// Rejects a negative `id`, which is far more often a mistake than an unsigned ID.
fn to_unsigned(id: jlong) -> Result<u64> {
    let message = || format!("{id} is negative, so it is not an ID; decode an ID above 2^63 from its text");
    Ok(u64::try_from(id).map_err(|_| Error::new(ErrorKind::InvalidId, message()))?)
}

fn to_signed(id: u64) -> Result<jlong> {
    let message = || format!("{id} does not fit a long; Layout.decode takes such an ID as decimal text");
    Ok(jlong::try_from(id).map_err(|_| Error::new(ErrorKind::InvalidId, message()))?)
}

fn check_non_negative(name: &str, value: jlong) -> Result<u64> {
    let message = || format!("{name} is {value}; it must not be negative");
    Ok(u64::try_from(value).map_err(|_| Error::new(ErrorKind::InvalidOption, message()))?)
}

fn write_parts(jvm: &Jvm, layout: &Layout, id: u64, out: &JLongArray) -> Result<()> {
    let parts = layout.decode(id)?;
    jvm.write_longs(out, 0, &[parts.unix_ms, parts.worker as jlong, parts.sequence as jlong]);
    Ok(())
}

native_methods! {
    fn parse_layout(jvm, text: JString<'l>) -> Handle {
        Ok(Handle::new(NativeObject::Layout(jvm.read_string(&text).parse()?)))
    }

    fn describe_layout(jvm, handle: Handle, out: JLongArray<'l>) -> JString<'l> {
        let layout = handle.as_layout();
        let bits = [layout.time_bits(), layout.worker_bits(), layout.sequence_bits()].map(jlong::from);
        let times = [layout.epoch_ms(), layout.ends_at_ms(), layout.tick_ms()];
        jvm.write_longs(&out, 0, [times, bits].as_flattened());
        jvm.create_string(&layout.to_string())
    }

    fn decode(jvm, handle: Handle, id: jlong, out: JLongArray<'l>) {
        write_parts(jvm, handle.as_layout(), to_unsigned(id)?, &out)
    }

    fn decode_text(jvm, handle: Handle, id: JString<'l>, out: JLongArray<'l>) {
        write_parts(jvm, handle.as_layout(), rimeid::parse_id(&jvm.read_string(&id))?, &out)
    }

    fn compose(_, handle: Handle, unix_ms: jlong, worker: jlong, sequence: jlong) -> jlong {
        let worker = check_non_negative("worker", worker)?;
        Ok(handle.as_layout().compose(unix_ms, worker, check_non_negative("sequence", sequence)?)?)
    }

    fn get_bounds(jvm, handle: Handle, start_ms: jlong, end_ms: jlong, out: JLongArray<'l>) {
        let (low, high) = handle.as_layout().bounds(start_ms, end_ms)?;
        jvm.write_longs(&out, 0, &[low, high]);
        Ok(())
    }

    fn parse_id(jvm, text: JString<'l>) -> jlong {
        to_signed(rimeid::parse_id(&jvm.read_string(&text))?)
    }

    fn to_text(jvm, id: jlong, out: JByteArray<'l>) {
        to_unsigned(id).map(|id| jvm.write_ascii(&out, &to_text_bytes(id)))
    }

    fn from_text(jvm, text: JString<'l>) -> jlong {
        to_signed(rimeid::from_text(&jvm.read_string(&text))?)
    }

    fn generate_uuid(jvm, is_version_7: jboolean, out: JLongArray<'l>) {
        let (high, low) = if is_version_7 { rimeid::uuid7() } else { rimeid::uuid4() }.as_u64_pair();
        jvm.write_longs(&out, 0, &[high as jlong, low as jlong]);
        Ok(())
    }

    fn generate_object_id(jvm, out: JByteArray<'l>) {
        jvm.write_ascii(&out, &rimeid::object_id().text());
        Ok(())
    }
}
