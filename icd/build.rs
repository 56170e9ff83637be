//! Keeps the library loaded for good: its threads, thread-locals and fork handler outlive a `dlclose`.
//! Also has it marked with a hash of its contents, which is part of every key in the cache.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rustc-cdylib-link-arg=-Wl,--build-id=sha1");
    println!("cargo::rerun-if-changed=build.rs");
}
