//! Any source is refused with a reason, or becomes SPIR-V that the next stage does not find invalid.

#![no_main]

use weft_fuzz::{TARGET, lower, options_for};
use weft_spirv::{Error, Module};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    match weft_frontend::compile(source, &options_for(source), &TARGET, &[]) {
        Ok(compiled) => {
            let lowered = Module::from_words(compiled.spirv).and_then(|module| lower(&module));
            assert!(!matches!(lowered, Err(Error::Invalid(_))), "{lowered:?}");
        }
        Err(failure) => assert!(failure.log.contains("error")),
    }
});
