//! Sources as people save them, and headers.

use crate::compile;
use weft_frontend::{Header, Options, Target};

#[test]
fn a_saved_file_compiles_like_a_clean_one() {
    let clean = "// cafe\n#define ONE \\\n  1\nkernel void k(global int *p) {\n  *p = ONE + __LINE__;\n}\n";
    let expected = compile(clean, "").unwrap().spirv;
    let latin_1: Vec<u8> =
        clean.replacen("cafe", "caf\x01", 1).bytes().map(|byte| if byte == 1 { 0xe9 } else { byte }).collect();
    let texts = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}\0"),
        clean.replace("\\\n", "\\ \n"),
    ];
    for saved in texts.map(String::into_bytes).into_iter().chain([latin_1]) {
        assert_eq!(compile(&saved, "").unwrap().spirv, expected, "{}", saved.escape_ascii());
    }
}

#[test]
fn headers_are_found_beside_their_includer_and_in_memory() {
    let folder = tempfile::Builder::new().prefix("dossier é ").tempdir().unwrap();
    std::fs::create_dir(folder.path().join("sub")).unwrap();
    std::fs::write(folder.path().join("sub/a.h"), "#pragma once\n#include \"b.h\"\nenum { A = B };").unwrap();
    std::fs::write(folder.path().join("sub/b.h"), "enum { B = 2 };").unwrap();
    let headers =
        [Header { name: "lib/c.h", source: b"#include \"d.h\"" }, Header { name: "lib/d.h", source: b"#define D 3" }];
    let source = b"#define NAME <sub/a.h>\n#include NAME\n#include \"sub/../sub/a.h\"\n#include <lib/c.h>
        #if __has_include(\"absent.h\") || !__has_include(<sub/b.h>)\n#error\n#endif\n_Static_assert(A + D == 5, \"\");";
    let options = Options::parse(&format!("-I \"{}\"", folder.path().display())).unwrap();
    assert_eq!(weft_frontend::compile(source, &options, &Target::full(), &headers).unwrap().log, "");
}

#[test]
fn a_log_holds_no_control_character_and_no_endless_line() {
    let log = compile(format!("/* \x1b[2J \0 */ {} @", "int f();".repeat(10_000)), "").unwrap_err().log;
    assert!(log.len() < 400, "{log}");
    let log = compile("#error \x1b[2J\0!", "").unwrap_err().log;
    assert!(log.chars().all(|c| c == '\n' || !c.is_control()), "{log:?}");
}

#[test]
fn a_source_of_two_megabytes_compiles() {
    let function =
        |n| format!("static uint step_{n}(const uint *state) {{ return rotate(state[{n} % 4], 5u) + {n}; }}\n");
    let mut source: String = (0..25_000).map(function).collect();
    source += "kernel void k(global uint *out) { uint state[4] = {0}; *out = step_24999(state); }";
    assert!(source.len() > 2 << 20);
    assert_eq!(compile(source, "").unwrap().kernels.len(), 1);
}
