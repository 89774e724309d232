//! Threads that the host process does not notice.

use std::io;

const STACK_BYTES: usize = 1 << 20;

/// Starts a detached thread that takes none of the host's signals. With `SIGPIPE` blocked, a write to
/// a closed socket is an error and not the end of a C program.
///
/// It is not one of std's: in a Rust program those start and end under a global lock, which a forked
/// child can inherit while it is held.
#[cfg(unix)]
pub(crate) fn spawn<F: FnOnce() + Send + 'static>(job: F) -> io::Result<()> {
    extern "C" fn run<F: FnOnce()>(job: *mut libc::c_void) -> *mut libc::c_void {
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::set_name(c"rimeid");
        // SAFETY: `spawn` gave up this box to this thread.
        let job = unsafe { Box::from_raw(job.cast::<F>()) };
        _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(job));
        std::ptr::null_mut()
    }
    // A thread inherits the mask, so it is never open to a signal.
    let _restore = Blocked::all();
    let job = Box::into_raw(Box::new(job));
    // SAFETY: the attributes are initialised before use, and the box is taken back only if no thread has it.
    unsafe {
        let (mut attributes, mut thread) = (std::mem::zeroed(), std::mem::zeroed());
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, STACK_BYTES);
        libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
        let failure = libc::pthread_create(&mut thread, &attributes, run::<F>, job.cast());
        libc::pthread_attr_destroy(&mut attributes);
        if failure != 0 {
            drop(Box::from_raw(job));
            return Err(io::Error::from_raw_os_error(failure));
        }
    }
    Ok(())
}

#[cfg(not(unix))]
pub(crate) fn spawn(job: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name("rimeid".into()).stack_size(STACK_BYTES).spawn(job).map(drop)
}

#[cfg(unix)]
struct Blocked(libc::sigset_t);

#[cfg(unix)]
impl Blocked {
    fn all() -> Self {
        // SAFETY: all zeroes is a valid signal set, and the calls only read and write the two sets.
        unsafe {
            let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigfillset(&mut all);
            for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE] {
                libc::sigdelset(&mut all, fault);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
            Self(before)
        }
    }
}

#[cfg(unix)]
impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: the set is the one that `pthread_sigmask` gave us.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}
