//! Keeps a resident process small.

/// Once it has freed a large block, such as git's index, glibc keeps the next ones for good, in each thread that had
/// one. With a fixed threshold it gives them back.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the allocator has no safe interface")]
pub fn give_back_large_blocks() {
    // SAFETY: it takes two numbers, and is called before any other thread is started.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn give_back_large_blocks() {}
