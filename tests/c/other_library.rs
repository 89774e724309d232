//! Another Rust static library, with its own copy of the standard library.

/// Catches a panic of its own, and returns 42.
#[unsafe(no_mangle)]
pub extern "C" fn catch_own_panic() -> i32 {
    std::panic::catch_unwind(|| panic!("deliberate test panic")).unwrap_or(42)
}
