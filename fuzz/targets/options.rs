//! Any text is refused as options, or can be compiled with.

#![no_main]

use weft_frontend::Options;
use weft_fuzz::TARGET;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    _ = Options::parse_link(&text);
    if let Ok(options) = Options::parse(&text) {
        _ = weft_frontend::compile(b"kernel void k(global float *p) { *p = A + F(1.0, B); }", &options, &TARGET, &[]);
    }
});
