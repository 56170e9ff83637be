//! Any bytes are refused as a program binary, or survive being saved and loaded again.

#![no_main]

use weft_runtime::Binary;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    _ = Binary::decode(body);
    // No mutation gets past the checksum, so the input is also given a header that fits it.
    let sealed = [b"WEFTCL\x01\0".as_slice(), &crc32fast::hash(body).to_le_bytes(), body].concat();
    if let Ok(saved) = Binary::decode(&sealed).map(|binary| binary.encode()) {
        assert_eq!(Binary::decode(&saved).unwrap().encode(), saved);
    }
});
