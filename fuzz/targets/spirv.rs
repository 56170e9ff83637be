//! Any bytes are refused as SPIR-V, or can be specialized, linked and lowered without a panic.

#![no_main]

use weft_fuzz::lower;
use weft_spirv::{Module, link};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = Module::from_bytes(bytes) else { return };
    _ = lower(&module);
    let values: Vec<_> = module.spec_constants().iter().map(|constant| (constant.id, vec![3; constant.size])).collect();
    if !values.is_empty() {
        _ = module.specialize(&values).map(|specialized| lower(&specialized));
    }
    _ = link(&[&module]).map(|linked| lower(&linked));
    _ = link(&[&module, &module]);
});
