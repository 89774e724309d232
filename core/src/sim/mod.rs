//! The real generators on simulated machines, with simulated threads, clocks, stores and faults.
//!
//! A seed decides everything, so it replays a failure: `make simulate SEEDS=1234` prints that schedule
//! step by step, and `make simulate SEEDS=0..1000000` runs a range. With `--cfg rimeid_loom`, the
//! models in `models` take the simulator's store_id.

mod directory;
mod memory;

cfg_select! {
    rimeid_loom => {
        mod lock_free_models;
        mod models;
        pub(crate) use models::primitives;
    }
    _ => {
        mod callers;
        mod rng;
        mod faults;
        mod file_swap;
        mod machine;
        mod network;
        mod plan;
        pub(crate) mod primitives;
        mod promises;
        mod run;
        pub(crate) mod scheduler;
        mod world;
    }
}
