//! Keeping this process small.

/// Has the threads share their free memory. Left alone, glibc gives each a heap of its own, and with many jobs in a
/// large repository each heap stays as large as it ever was. Call it before any thread starts.
pub fn share_heaps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointers, and only sets a limit.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
}

/// Does nothing. It stays so that programs which call it still compile.
#[doc(hidden)]
pub fn release_program_pages() {}
