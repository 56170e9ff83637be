//! The optional capabilities that a case needs without saying so, because its source names their types or functions.

/// Each capability, with the words that show a need for it.
const IMPLIED: [(&str, &[&str]); 5] = [
    ("cl_khr_fp64", &["double", "atomic_double"]),
    ("cl_khr_fp16", &["half"]),
    ("cl_khr_int64_base_atomics", &["atomic_long", "atomic_ulong", "atom_"]),
    ("cl_khr_subgroup_shuffle", &["sub_group_shuffle"]),
    ("__opencl_c_images", &["image"]),
];

pub(super) fn implied_by(source: &str) -> Vec<String> {
    let code = source.lines().filter_map(|line| line.split("//").next());
    let words: Vec<&str> = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
    // So `half` stands for `half4` but not for `half_sqrt`, `image` for `image2d_t`, and `atom_` for `atom_add`.
    let shows = |word: &str, stem: &str| {
        word.strip_prefix(stem).is_some_and(|rest| stem.ends_with('_') || rest.chars().take(1).all(char::is_numeric))
    };
    let is_needed = |stems: &[&str]| stems.iter().any(|stem| words.iter().any(|word| shows(word, stem)));
    IMPLIED.iter().filter(|row| is_needed(row.1)).map(|row| row.0.to_owned()).collect()
}

#[test]
fn a_type_implies_a_need_and_a_comment_or_a_longer_name_does_not() {
    assert_eq!(implied_by("double4 x = read(image2d_t); atom_inc(p);").len(), 3);
    assert!(implied_by("float doubled = half_sqrt(x); // double").is_empty());
}
