//! Sources at and past the limits. Each is compiled on a thread with a small stack.

use weft_frontend::{Header, Options, Target};

/// The log of a build that fails.
fn failure(source: String) -> Option<String> {
    let build = move || {
        let headers = [Header { name: "self.h", source: b"#include \"self.h\"" }];
        weft_frontend::compile(source.as_bytes(), &Options::default(), &Target::full(), &headers).err()
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(build).unwrap().join().unwrap().map(|failure| failure.log)
}

fn assert_is_refused(source: String, limit: &str) {
    let log = failure(source).expect("the build fails");
    assert!(log.contains(limit), "{log}");
}

fn function(body: String) -> String {
    format!("#define F(x) x\nint f(int x, global int *p) {{ {body}; return x; }}")
}

#[test]
fn deep_nesting_compiles_and_deeper_is_refused() {
    let shapes = [
        ("", "(", "x", ")"),
        ("", "{", "", "}"),
        ("", "- ", "x", ""),
        ("", "x = ", "1", ""),
        ("", "x ? p[0] : ", "1", ""),
        ("", "p[", "0", "]"),
        ("", "f(", "x", ", p)"),
        ("", "F(", "x", ")"),
        ("", "(int)", "x", ""),
        ("", "({ ", "x", "; })"),
        ("", "while (x) ", "", ""),
        ("", "sizeof(char[", "1", "])"),
        ("int ", "(", "y", ")"),
        ("int y = ", "{", "1", "}"),
        ("\n#if ", "(", "1", ")"),
    ];
    for (before, open, inside, close) in shapes {
        let after = if before.contains('#') { "\n#endif\n" } else { "" };
        let nested = |depth| function(format!("{before}{}{inside}{}{after}", open.repeat(depth), close.repeat(depth)));
        assert_eq!(failure(nested(600)), None, "{open}");
        assert_is_refused(nested(2100), "limit of 2048 levels");
    }
    assert_is_refused(function(format!("int {}y", "*".repeat(200))), "limit of 128 levels");
    assert_is_refused(
        (0..200)
            .map(|n| format!("struct s{} {{ struct s{n} m; }};", n + 1))
            .fold("struct s0 {};".into(), |all: String, next| all + &next),
        "limit of 128 levels",
    );
}

#[test]
fn long_chains_are_not_nesting() {
    let cases: String = (0..20_000).map(|n| format!("case {n}: ")).collect();
    let pointers: String = (0..20_000).map(|n| format!("struct s{n} {{ struct s{} *m; }};", n + 1)).collect();
    for body in [
        "x += p[x] * 3;".repeat(200_000),
        "if (x) x++; else ".repeat(20_000),
        "x + ".repeat(20_000) + "x",
        format!("switch (x) {{ {cases} x++; }}"),
        pointers + "struct s0 s = { 0 }",
    ] {
        assert_eq!(failure(function(body)), None);
    }
    assert_is_refused(function("x + ".repeat(100_001) + "x"), "limit of 100000 levels");
}

#[test]
fn small_sources_cannot_ask_for_endless_work() {
    let doubling = |first: &str, step: &str| {
        (0..40).fold(format!("#define M0(x) {first}\n"), |all, n| {
            format!("{all}#define M{}(x) {}\n", n + 1, step.replace('M', &format!("M{n}")))
        }) + "M40(a)"
    };
    assert_is_refused(doubling("", "M(x) M(x)"), "macro expansion takes more than");
    assert_is_refused(doubling("x", "M(x ## x)"), "'##' makes a token longer than");
    assert_is_refused(doubling("x", "M(#x)"), "macro expansion makes more than");
    assert_is_refused("#include \"self.h\"".into(), "limit of 200 levels");
    assert_is_refused("constant int a[] = { [1000000000] = 1 };".into(), "initialized data is larger than");
    assert_is_refused("constant int a[] = { [0 ... 1000000000] = 1 };".into(), "ranges stand for more than");
    assert_is_refused("constant int a[1L << 40][1L << 40];".into(), "the array is larger than");
}

#[test]
fn nested_blocks_cannot_multiply_their_captures() {
    let names = Vec::from_iter((0..1000).map(|n| format!("v{n}"))).join(", ");
    let source =
        format!("void f({}) {{ {}{names};{} }}", names.replace('v', "int v"), "^{".repeat(1000), "};".repeat(1000));
    assert!(crate::compile(&source, "-cl-std=CL2.0").unwrap_err().log.contains("blocks capture more than the limit"));
}

#[test]
fn a_build_gives_up_after_many_errors() {
    let log = failure(function((0..100_000).map(|n| format!("p[0] = unknown_{n};")).collect())).unwrap();
    assert_eq!(log.matches("is not declared").count(), 20);
    assert_is_refused(function("p[0] = unknown;".repeat(100_000)), "too many errors");
}
