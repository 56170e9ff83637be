//! Any source is preprocessed, or refused with a reason.

#![no_main]

use weft_fuzz::{TARGET, options_for};

libfuzzer_sys::fuzz_target!(|source: &[u8]| {
    if let Err(failure) = weft_frontend::preprocess(source, &options_for(source), &TARGET, &[]) {
        assert!(failure.log.contains("error"));
    }
});
