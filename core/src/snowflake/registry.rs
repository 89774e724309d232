//! The process's engines, one for each distinct configuration.

use std::sync::Arc;

use super::config::Config;
use super::engine::Engine;
use super::host_directory::RuntimeDirectory;
use crate::Result;
use crate::logging::{self, Level};
use crate::store::client::Services;
use crate::sync::Mutex;
use crate::sys::fork::PerProcess;
use crate::time::UnixMs;

const YEAR_MS: i64 = 366 * 86_400_000;
/// How many engines are cached with no generator using them, so that a generator for each call is cheap.
const MAX_UNUSED_COUNT: usize = 256;

static ENGINES: PerProcess<Mutex<Vec<Arc<Engine>>>> = PerProcess::new();

pub(crate) fn get_engine(config: Config) -> Result<Arc<Engine>> {
    let find =
        |engines: &[Arc<Engine>]| engines.iter().rfind(|engine| engine.context().config == config).cloned();
    if let Some(engine) = find(&ENGINES.get().lock()) {
        return Ok(engine);
    }
    let (services, layout, end) = (Services::from_os(), config.layout, UnixMs(config.layout.ends_at_ms()));
    if (0..YEAR_MS).contains(&(end - services.runtime.read_wall())) {
        logging::emit(
            Level::Warn,
            format!("the layout {layout} ends at {end}: move to a longer one before then"),
        );
    }
    let directory = Box::new(RuntimeDirectory::new(config.get_runtime_directory())?);
    let created = Arc::new(Engine::new(config.clone(), services, directory)?);
    let mut engines = ENGINES.get().lock();
    if let Some(engine) = find(&engines) {
        return Ok(engine);
    }
    let mut evicted = None;
    let is_unused = |engine: &Arc<Engine>| !engine.scheduler().has_users();
    if engines.iter().filter(|engine| is_unused(engine)).count() >= MAX_UNUSED_COUNT {
        let oldest_index = engines.iter().position(is_unused).unwrap_or(0);
        evicted = Some(engines.remove(oldest_index));
    }
    engines.push(Arc::clone(&created));
    drop(engines);
    evicted.inspect(|engine| engine.lease().dispose());
    Ok(created)
}
