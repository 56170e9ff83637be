//! Has the library marked with a hash of its contents, which is part of every key in the cache.
//!
//! On Linux, also keeps it loaded for good: its threads, thread-locals and fork handler outlive a `dlclose`. Debuggers
//! need its list of kernels exported, under names that any other JIT in the process has too. So it is bound to its own
//! symbols.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,--build-id=sha1");
    if std::env::var_os("CARGO_CFG_UNIX").is_some() {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
