//! The kernel cache opens only in a program that is marked with a hash of its contents, which not all linkers add.

fn main() {
    println!("cargo::rustc-link-arg-bins=-Wl,--build-id");
    println!("cargo::rerun-if-changed=build.rs");
}
