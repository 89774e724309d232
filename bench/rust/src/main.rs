//! Times rimeid beside its peers and prints JSON lines. An argument picks `ratios`, `times` or `sustained`.

mod burst;
mod calls;
mod peers;
mod sustained;

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    if let [mode, library, start_ms] = &args[..]
        && mode == "child"
    {
        return sustained::run_child(library, start_ms.parse().unwrap());
    }
    // Beside the program, since the temporary directory may be memory, where a file store is too fast.
    let directory = tempfile::tempdir_in(std::env::current_exe().unwrap().parent().unwrap()).unwrap();
    // SAFETY: no other thread has started.
    unsafe {
        std::env::set_var("RIMEID_STATE_DIR", directory.path());
        std::env::set_var("RIMEID_RUNTIME_DIR", directory.path());
        std::env::set_var("RIMEID_STORE", format!("file://{}/store", directory.path().display()));
    }
    let parts: [(&str, fn()); 3] = [
        ("ratios", calls::measure_ratios),
        ("times", calls::measure_times),
        ("sustained", sustained::measure_all),
    ];
    for (name, run) in parts {
        if args.is_empty() || args.iter().any(|arg| arg == name) {
            run();
        }
    }
}

fn parse_options(pairs: &[&str]) -> rimeid::Options {
    let mut options = rimeid::Options::new();
    pairs.iter().for_each(|pair| options.set_pair(pair).unwrap());
    options
}

fn create_snowflake() -> rimeid::Snowflake {
    rimeid::Snowflake::new(&parse_options(&["worker=7"])).unwrap()
}

fn create_pool(source: impl Into<rimeid::binding::PoolSource>) -> rimeid::Pool {
    rimeid::Pool::new(source, &parse_options(&[])).unwrap()
}
