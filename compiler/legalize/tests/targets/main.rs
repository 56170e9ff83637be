//! Runs seeded programs in group form on every back end, and compares all that they store with an interpreter.
//!
//! `WEFT_TEST_SEEDS` multiplies the number of random programs.

mod arm_ordering;
mod flow;
mod interpreter;
mod lanes;
mod memory;
mod narrow;
mod narrowing;
mod operations;
mod program;
mod random;
mod subject;

use std::sync::Arc;

use libtest_mimic::{Arguments, Completion, Trial};
use subject::Subject;
use weft_cranelift::Cranelift;
use weft_x86::Wide;

type Suite = fn(&Subject);

const SUITES: [(&str, Suite); 18] = [
    ("arithmetic", operations::arithmetic),
    ("conversions", operations::conversions),
    ("division", operations::division),
    ("masks", operations::masks),
    ("shuffles", lanes::shuffles),
    ("lookups", lanes::lookups),
    ("accesses", memory::accesses),
    ("atomics", memory::atomics),
    ("programs", random::programs),
    ("calls", random::calls),
    ("graphs", flow::graphs),
    ("narrow_arithmetic", narrow::arithmetic),
    ("narrow_moves", narrow::moves),
    ("narrow_accesses", narrow::accesses),
    ("narrowed_limits", narrowing::limits),
    ("narrowed_programs", narrowing::programs),
    ("narrowed_records", narrowing::records),
    ("narrowed_windows", narrowing::windows),
];

/// `None` is a back end that this CPU cannot run.
fn subjects() -> Vec<(String, Option<Subject>)> {
    let real = [
        ("scalar", Some(Subject::real(Cranelift::scalar()))),
        ("scalar_minimal", Some(Subject::real(Cranelift::scalar().baseline()).minimal())),
        ("simd128", Some(Subject::real(Cranelift::simd128()))),
        ("simd128_baseline", Some(Subject::real(Cranelift::simd128().baseline()))),
        ("simd128_minimal", Some(Subject::real(Cranelift::simd128()).minimal())),
        ("avx2", Wide::avx2().map(|_| Subject::real(Wide::AVX2))),
        ("avx2_amd", Wide::avx2().map(|_| Subject::real(Wide::AMD_AVX2))),
        ("avx2_minimal", Wide::avx2().map(|wide| Subject::real(wide).minimal())),
        ("avx512", Wide::avx512().map(Subject::real)),
        ("avx512_baseline", Wide::avx512().map(|_| Subject::real(Wide::AVX512))),
        ("avx512_amd", Wide::avx512().map(|_| Subject::real(Wide::AMD_AVX512))),
        ("avx512_minimal", Wide::avx512().map(|wide| Subject::real(wide).minimal())),
    ];
    // Some expansions are only for a target that has part of an operation, such as gathers of words but not of bytes.
    let made_up = [4, 8, 16].into_iter().flat_map(|lanes| {
        let models = [
            ("minimal", Subject::real(Wide::AVX512).minimal()),
            ("like_avx2", Subject::real(Wide::AVX2)),
            ("like_avx512", Subject::real(Wide::AVX512)),
        ];
        models.map(|(name, model)| (format!("interpreted_{lanes}_{name}"), Some(model.interpreted(lanes))))
    });
    real.into_iter().map(|(name, subject)| (name.to_owned(), subject)).chain(made_up).collect()
}

fn main() {
    let mut trials = Vec::new();
    for (name, subject) in subjects() {
        let subject = subject.map(Arc::new);
        for (suite_name, suite) in SUITES {
            let subject = subject.clone();
            trials.push(Trial::ignorable_test(format!("{name}::{suite_name}"), move || {
                let Some(subject) = subject else { return Ok(Completion::ignored_with("this CPU cannot run it")) };
                suite(&subject);
                Ok(Completion::Completed)
            }));
        }
    }
    let ordering = Trial::test("arm_ordering", || {
        arm_ordering::atomics_and_fences();
        Ok(())
    });
    trials.push(ordering.with_ignored_flag(!cfg!(target_arch = "aarch64")));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
