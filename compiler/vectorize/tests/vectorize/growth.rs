//! The vector code must grow about as fast as the source, in the shapes where SSA form alone grows as its square.

use crate::kernel::{Launch, vectorize_all};
use weft_vectorize::{Preference, Style};

/// The instructions, and the arguments on edges, that the later stages must work through.
fn work(source: &str) -> usize {
    let launch = Launch { style: Style { preference: Preference::Vector, ..Style::default() }, ..Launch::default() };
    let (_, vectorized) = vectorize_all(source, launch).remove(0);
    assert!(vectorized.tiles.iter().all(|tile| tile.lanes > 1));
    let blocks = vectorized.module[vectorized.entry].blocks.values();
    blocks.map(|block| block.insts.len() + block.terminator.uses().count()).sum()
}

/// In `body`, each part between « and » is repeated for each variable `v#`, with its number in place of `#`.
fn assert_linear(body: &str) {
    let template = format!(
        "kernel void k(global uint *a, int n) {{ int i = get_global_id(0); uint y = 0; «uint v# = a[i] + #;»
         {body} «y = y * 3 + v#;» a[i] = y; }}"
    );
    let source = |count: usize| -> String {
        let repeated = |text: &str| (0..count).map(|number| text.replace('#', &number.to_string())).collect();
        let parts = template.split(['«', '»']).enumerate();
        parts.map(|(place, text)| if place % 2 == 1 { repeated(text) } else { text.to_owned() }).collect()
    };
    let [small, large] = [60, 180].map(|count| work(&source(count)));
    assert!(large < 4 * small, "three times the source took the work from {small} to {large}");
}

#[test]
fn breaks() {
    assert_linear("for (int j = 0; j < n; j++) { «v# += a[i + j]; if (v# == 7) break;» }");
}

#[test]
fn breaks_inside_ifs() {
    assert_linear("for (int j = 0; j < n; j++) { «if (a[i + j] > #) { v# += a[i + #]; if (v# == 7) break; }» }");
}

#[test]
fn breaks_that_each_do_something_first() {
    assert_linear("for (int j = 0; j < n; j++) { «v# += a[i + j]; if (v# == 7) { a[#] = v# + j; break; }» }");
}

#[test]
fn breaks_after_all_variables_have_changed() {
    assert_linear("for (int j = 0;; j++) { «v# += a[i + j];» «if (a[i + j + #] == 7) break;» }");
}

#[test]
fn continues() {
    assert_linear("while (n--) { «v# += a[i + n]; if (v# == 7) continue;» }");
}

#[test]
fn jumps_out_of_two_loops() {
    assert_linear(
        "for (int j = 0; j < n; j++) for (int m = j; m < n; m++) { «v# += a[i + m]; if (v# == 7) goto end;» } end:;",
    );
}

#[test]
fn jumps_out_of_loops_in_a_row() {
    assert_linear(
        "for (int j = 0; j < n; j++) { «for (int m = j; m < n; m++) if ((v# += a[i + m]) == 7) goto end;» } end:;",
    );
}

#[test]
fn jumps_to_the_end() {
    assert_linear("«v# += a[i + #]; if (v# == 7) goto end;» end:;");
}

#[test]
fn cases_of_a_switch() {
    assert_linear("for (int j = 0; j < n; j++) switch (a[i + j]) { «case #: v# += a[i + #]; break;» }");
}
