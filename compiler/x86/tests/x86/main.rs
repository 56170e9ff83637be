//! Snapshots of the code for functions in legal form, where `xL` stands for the target's lane count, and `xS` and `xB`
//! for those of shorts and bytes.
//!
//! `UPDATE_EXPECT=1` rewrites them. That the code is right is for `weft-legalize`'s tests to show.

use expect_test::expect_file;
use std::fmt::Write;
use weft_ir::{Module, Target};
use weft_x86::Wide;

fn disassemble(code: &weft_ir::Code) -> String {
    weft_x86::disassemble(code).iter().map(|(offset, text)| format!("{offset:5x}  {text}\n")).collect()
}

fn compile(target: Wide, text: &str) -> Result<weft_ir::Code, weft_ir::CodegenError> {
    let counts =
        [("xL", 1), ("xS", 2), ("xB", 4)].map(|(name, factor)| (name, format!("x{}", factor * target.lanes())));
    let text = counts.iter().fold(text.to_owned(), |text, (name, count)| text.replace(name, count));
    let module: Module = text.parse().unwrap();
    module.verify().unwrap_or_else(|error| panic!("{error}"));
    target.compile(&module, module.function("main").unwrap())
}

macro_rules! snapshots {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            let text = include_str!(concat!("cases/", stringify!($name), ".ir"));
            let [wide, narrow] = [Wide::AVX512, Wide::AVX2].map(|target| disassemble(&compile(target, text).unwrap()));
            let listing = if wide == narrow { wide } else { format!("; AVX-512\n{wide}\n; AVX2\n{narrow}") };
            expect_file![concat!("cases/", stringify!($name), ".s")].assert_eq(&listing);
        }
    )*};
}

snapshots!(accumulate, escape, folding, majority, narrow, scalar);

#[test]
fn amd_stores_a_constant_mask_in_pieces() {
    let text = include_str!("cases/pieces.ir");
    let has_masked_store = |target| disassemble(&compile(target, text).unwrap()).contains("vpmaskmov");
    assert!(has_masked_store(Wide::AVX2) && !has_masked_store(Wide::AMD_AVX2));
}

#[test]
fn amd_gathers_by_lanes_and_avx2_scatters_so() {
    let text = include_str!("cases/gathers.ir");
    assert_eq!(disassemble(&compile(Wide::AVX2, text).unwrap()).matches("gather").count(), 2);
    expect_file!["cases/gathers.s"].assert_eq(&disassemble(&compile(Wide::AMD_AVX2, text).unwrap()));
}

/// AVX2 has no such accesses.
#[test]
fn narrow_masked() {
    let code = compile(Wide::AVX512, include_str!("cases/narrow_masked.ir")).unwrap();
    expect_file!["cases/narrow_masked.s"].assert_eq(&disassemble(&code));
}

/// A quarter or a half moves without a mask, unless it is not aligned in the register, or a store comes between.
#[test]
fn parts() {
    let code = compile(Wide::AVX512, include_str!("cases/parts.ir")).unwrap();
    expect_file!["cases/parts.s"].assert_eq(&disassemble(&code));
}

#[test]
fn a_large_frame_is_probed_and_reported() {
    let mut text = String::from("function @main -> void {\nb0(v0: i64):\n");
    (1..=200).for_each(|n| writeln!(text, "v{n}: f32xL = load.global.volatile v0").unwrap());
    (1..=200).for_each(|n| writeln!(text, "store.global v0, v{n}").unwrap());
    let code = compile(Wide::AVX512, &(text + "return\n}")).unwrap();
    assert!((168 * 64..172 * 64).contains(&code.stack_bytes), "{}", code.stack_bytes);
    assert_eq!(disassemble(&code).matches("test [rsp], eax").count(), 3);
}

/// Four rows each multiply by the same 24 vectors, which are more than AVX2 has registers for.
#[test]
fn a_spilled_vector_that_rows_share_is_loaded_once() {
    let mut text = String::from("function @main -> void {\nb0(v0: i64, v1: i64):\n");
    (100..124).for_each(|shared| writeln!(text, "v{shared}: f32xL = load.global.volatile v0").unwrap());
    text += "jump b1(0:i64, v100, v101, v102, v103)\n";
    text += "b1(v2: i64, v200: f32xL, v201: f32xL, v202: f32xL, v203: f32xL):\n";
    for step in 0..96 {
        writeln!(text, "v{}: f32xL = fmul v{}, v{}", 204 + step, 200 + step, 100 + step / 4).unwrap();
    }
    text += "v3: i64 = add v2, 1:i64\nv4: bool = slt v3, v1\nbranch v4, b2, b3\n";
    text += "b2:\njump b1(v3, v296, v297, v298, v299)\nb3:\n";
    (296..300).for_each(|row| writeln!(text, "store.global v0, v{row}").unwrap());
    let listing = disassemble(&compile(Wide::AVX2, &(text + "return\n}")).unwrap());
    let products: Vec<_> = listing.lines().filter(|line| line.contains("vmulps")).collect();
    assert!(products.len() == 96 && products.iter().all(|line| !line.contains("rsp")), "{listing}");
}

#[test]
fn what_is_not_in_legal_form_is_refused_by_name() {
    let error = compile(Wide::AVX2, "function @main -> void {\nb0:\nbarrier\nreturn\n}").unwrap_err();
    assert_eq!(error.to_string(), "cannot generate code for main: there is no instruction for `barrier`");
}
