//! The verifier refuses each kind of broken function, and says what is wrong with it.

use weft_ir::{Form, Module};

/// A function of an address, an `i32` and a `f32x4`, with this body.
fn verdict(form: Option<Form>, body: &str) -> Result<(), String> {
    let parameters = if body.contains("v2") { ", v2: f32x4" } else { "" };
    let text = format!("function @f -> void {{\nb0(v0: i64, v1: i32{parameters}):\n{body}\n}}");
    let module: Module = text.parse().unwrap();
    let function = &module[module.function("f").unwrap()];
    form.map_or_else(|| module.verify(), |form| function.verify_form(form)).map_err(|error| error.to_string())
}

#[test]
fn what_is_wrong_in_every_form_is_refused() {
    let diamond = "v3: bool = eq v1, v1\nbranch v3, b1, b2\nb1:\nv4: i32 = add v1, v1\njump b2\nb2:";
    for (body, cause) in [
        ("v3: i32 = add v1, v0", "has the wrong types"),
        ("v3: i32 = fadd v1, v1", "has the wrong types"),
        ("v3: f32x4 = fadd v2, 1.0:f32", "has the wrong types"),
        ("v3: i64 = zext 1:i8", "has the wrong types"),
        ("v3: f16 = fma 1.0:f16, 1.0:f16, 1.0:f16", "has the wrong types"),
        ("v3: bool = load.global v0", "has the wrong types"),
        ("v3: f32 = extract.4 v2", "has the wrong types"),
        ("v3: f32x2 = shuffle <0 8> v2, v2", "has the wrong types"),
        ("v3: i8x8 = reinterpret v2", "has the wrong types"),
        ("v3: i64 = cast.local.global v0", "has the wrong types"),
        ("v3: i8 = atomic.add.global.relaxed.device v0, 1:i8", "has the wrong types"),
        ("v3: i32 = add v3, v1", "does not dominate"),
        (&format!("{diamond}\nstore.global v0, v4"), "does not dominate"),
        ("v3: i32 = param", "out of place"),
        ("v3: i32 = add v1, v1\nv3: i32 = add v1, v1", "defined twice"),
        ("branch v1, b1, b1\nb1:", "the terminator has the wrong types"),
        ("jump b1(v0)\nb1(v3: i32):", "the terminator has the wrong types"),
        ("jump b0(v0, v1)", "the terminator has the wrong types"),
        ("return v1", "the terminator has the wrong types"),
        ("call @f v1", "a call does not fit"),
    ] {
        let message = verdict(None, body).expect_err(body);
        assert!(message.contains(cause), "`{body}` gives `{message}`");
    }
}

#[test]
fn each_form_has_only_its_own_operations_and_types() {
    use Form::*;
    let forms = [Source, Scalar, Group, Legal(4), Legal(8)];
    let cases: [(&str, &[Form]); _] = [
        ("v3: i32 = load.global.u8 v0", &forms),
        ("v3: f32x3 = load.global v0", &[Source]),
        ("v3: f16 = load.global v0", &[Source]),
        ("v3: i32 = load.global.align4 v0", &[Source]),
        ("v3: i64 = cast.local.generic v0", &[Source]),
        ("v3: f32x4 = call_each @exp v2", &[Source]),
        ("v3: boolx4 = flt v2, v2\nv4: bool = extract.0 v3", &[Source]),
        ("v3: i64 = global_id.0", &[Source, Scalar]),
        ("barrier", &[Source, Scalar]),
        ("v3: f32 = from_half v1", &forms[1..]),
        ("v3: f32x4 = fadd v2, v2", &[Source, Group, Legal(4)]),
        ("v3: f32x8 = masked_load.global v0, 1:boolx8", &[Group, Legal(8)]),
        ("v3: f64x2 = widen.fextend.low v2", &[Legal(4)]),
    ];
    for (body, homes) in cases {
        for form in forms {
            let verdict = verdict(Some(form), body);
            assert_eq!(verdict.is_ok(), homes.contains(&form), "`{body}` in {form:?}: {verdict:?}");
            assert!(verdict.err().is_none_or(|message| message.contains(&format!("in {form} form"))));
        }
    }
}
