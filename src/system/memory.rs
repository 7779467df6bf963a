//! Keeps a resident process small. Left to itself, glibc keeps what each thread has ever had at once.

#![allow(unsafe_code, reason = "the allocator has no safe interface")]

/// Has a large block, such as git's index, go back to the system when it is freed.
pub fn give_back_large_blocks() {
    // SAFETY: it takes two numbers, and is called before any other thread is started.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
    }
}

/// For after a full scan, which frees a great many small blocks.
pub fn give_back_what_is_free() {
    // SAFETY: it takes the allocator's own locks, and touches no block that is in use.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}
