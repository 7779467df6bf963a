fn main() -> std::process::ExitCode {
    // Only this crate is told that the program is static.
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    donegate::system::resolver::use_built_in_sources();
    donegate::cli::main()
}
