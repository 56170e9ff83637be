//! Keeps the library loaded for good: the loader closes it at exit, while its engines still run.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
