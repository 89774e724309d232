// Keeps a doctest's files in a temporary directory. The directory is under `target`, so `cargo clean` removes it.
{
    let parent = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/doctests");
    std::fs::create_dir_all(&parent).unwrap();
    let directory = tempfile::tempdir_in(parent).unwrap().keep();
    for name in ["RIMEID_STATE_DIR", "RIMEID_RUNTIME_DIR"] {
        // SAFETY: a doctest has one thread at this point.
        unsafe { std::env::set_var(name, &directory) };
    }
}
