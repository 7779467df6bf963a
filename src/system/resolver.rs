//! Looking up hosts and users in a program that has the C library linked in.

/// Keeps glibc to the sources that are built into it. For any other that `/etc/nsswitch.conf` names it would load the
/// machine's own module, which was made for another glibc and may crash this one. Call it before any thread starts.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "no crate wraps this function")]
pub fn use_built_in_sources() {
    use std::ffi::{c_char, c_int};

    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, sources: *const c_char) -> c_int;
    }
    for (database, sources) in [(c"hosts", c"files dns"), (c"passwd", c"files"), (c"group", c"files")] {
        // SAFETY: both are strings that end in a zero and live for ever.
        unsafe { __nss_configure_lookup(database.as_ptr(), sources.as_ptr()) };
    }
}
