//! The tuner under a script, and under made-up times.

use crate::rig::*;
use std::time::Duration;

/// Its code changes if `n` is known, if that is unrolled, and if the buffers are known to be apart.
const SOURCE: &str = "kernel void k(global uint *out, global const uint *in, uint n) {
    uint i = get_global_id(0);
    for (uint j = 0; j < n; j++) out[i] = out[i] * 3 + in[(i * 37 + j) % 4096];
}";

/// Each work-item walks along a row of its own.
const ROW_SUMS: &str = "kernel void k(global float *a, int n) {
    float sum = 0;
    for (int j = 0; j < n / 128; j++) sum += exp(a[(int)get_global_id(0) * (n / 128) + j]);
    if (sum < 0) a[0] = sum;
}";

struct Hot {
    kernel: std::sync::Arc<Kernel>,
    input: Vec<u32>,
    output: Vec<u32>,
}

impl Hot {
    fn new(rig: &Rig) -> Self {
        Self { kernel: rig.kernel(SOURCE), input: (0..4096).collect(), output: vec![0; 4096] }
    }

    /// Checks the results too.
    fn try_launch(&mut self, n: u32) -> Result<Box<Launch>, Error> {
        self.output.fill(0);
        let arguments = [buffer(&mut self.output), buffer(&mut self.input), value(&n)];
        let launch = execute(self.kernel.prepare(&line(4096, 64), &arguments)?);
        let expected = |i: u32| (0..n).fold(0u32, |x, j| x.wrapping_mul(3).wrapping_add((i * 37 + j) % 4096));
        assert!(self.output.iter().copied().eq((0..4096).map(expected)), "{:?}", launch.traits());
        Ok(launch)
    }

    fn launch(&mut self, n: u32) -> Box<Launch> {
        self.try_launch(n).unwrap()
    }

    /// Launches until the tuning has surely ended, and returns the traits of each launch. Code with the `favoured`
    /// trait takes half as long as the rest.
    fn tune(&mut self, n: u32, favoured: &str) -> Vec<Vec<String>> {
        let mut launch = |_| {
            let launch = self.launch(n);
            launch.record(took(if has(&launch, favoured) { HOUR } else { 2 * HOUR }));
            run_background();
            launch.traits().to_vec()
        };
        (0..80).map(&mut launch).collect()
    }
}

fn count(history: &[Vec<String>], wanted: &str) -> usize {
    history.iter().filter(|traits| traits.iter().any(|own| own == wanted)).count()
}

#[test]
fn a_script_runs_a_challenger_alone_and_gives_its_verdict() {
    let mut hot = Hot::new(&Rig::new("champion,plain:lose,champion,specialized+prefetching"));
    let first = hot.launch(5).traits().to_vec();
    assert!(has(&hot.launch(5), "plain"));
    assert_eq!(hot.launch(5).traits(), first);
    for _ in 0..2 {
        let launch = hot.launch(5);
        assert!(has(&launch, "argument 2 = 0x5") && has(&launch, "prefetching") && !has(&launch, "plain"));
    }
    assert_eq!(run_background(), 0);
}

#[test]
fn every_challenger_gives_the_same_results_on_every_back_end() {
    let names = [
        "streaming",
        "scalar",
        "vector",
        "narrow",
        "prefetching",
        "specialized",
        "iterations",
        "unrolled",
        "larger",
        "smaller",
        "refilled",
        "masked",
    ];
    for isa in Isa::usable() {
        for verdict in ["win", "lose"] {
            let mut rig = Rig::new(&names.map(|name| format!("{name}:{verdict}")).join(","));
            rig.host.isa = Isa::named(isa).unwrap();
            let mut hot = Hot::new(&rig);
            let launches = names.map(|_| hot.launch(30));
            assert!(has(&launches[5], "specialized") && has(&launches[7], "unrolled"), "{isa}");
            assert_eq!(has(&launches[9], "unrolled"), verdict == "win");
        }
    }
}

#[test]
fn a_specialized_champion_falls_back_to_the_last_general_one() {
    let mut hot = Hot::new(&Rig::new("plain,specialized"));
    hot.launch(5);
    assert!(has(&hot.launch(5), "argument 2 = 0x5"));
    let fallback = hot.launch(6);
    assert!(has(&fallback, "plain") && !has(&fallback, "specialized"));
    let again = hot.launch(5);
    assert!(has(&again, "argument 0 unaliased") && !has(&again, "argument 2 = 0x5"));
}

/// Room for the first code, but not for its loop unrolled.
fn with_tight_budget(script: &str) -> Rig {
    let with = |script, budget| {
        let mut rig = Rig::new(script);
        rig.host.isa = Isa::named("scalar").unwrap();
        rig.host.budget.optimized = budget;
        rig
    };
    let suffices = |&budget: &usize| !has(&Hot::new(&with("off", budget)).launch(1), "plain");
    with(script, (0..).step_by(20).find(suffices).unwrap())
}

#[test]
fn a_challenger_that_does_not_compile_fails_a_steered_launch() {
    let mut hot = Hot::new(&with_tight_budget("champion,unrolled"));
    assert!(!has(&hot.launch(30), "plain"));
    assert!(matches!(hot.try_launch(30), Err(Error::OverBudget { .. })));
}

#[test]
fn a_challenger_that_does_not_compile_is_reported_and_passed_over() {
    let rig = with_tight_budget("");
    assert_eq!(count(&Hot::new(&rig).tune(30, "unrolled"), "unrolled"), 0);
    assert!(rig.journal.failures.lock().unwrap().iter().any(|cause| cause.contains("budget")));
}

#[test]
fn no_launch_waits_for_a_challenger() {
    let rig = Rig::new("");
    let mut hot = Hot::new(&rig);
    (0..10).for_each(|_| hot.launch(5).record(took(HOUR)));
    assert_eq!(rig.journal.variants(), 1);
    let champion = hot.launch(5).traits().to_vec();
    assert_eq!(run_background(), 1);
    // The champion has just had its turn.
    assert_ne!(hot.launch(5).traits(), champion);
}

#[test]
fn a_challenger_that_nobody_awaits_is_not_compiled() {
    let rig = Rig::new("");
    let mut hot = Hot::new(&rig);
    (0..2).for_each(|_| hot.launch(5).record(took(HOUR)));
    drop(hot);
    assert_eq!((run_background(), rig.journal.variants()), (1, 1));
}

#[test]
fn many_threads_earn_a_challenger_no_sooner_than_two() {
    let mut hot = Hot::new(&Rig::new(""));
    (0..2).for_each(|_| hot.launch(5).record(Timing { processor: HOUR, wall: Duration::from_nanos(1) }));
    assert_eq!(run_background(), 0);
}

#[test]
fn the_faster_code_is_promoted_and_the_tuning_ends() {
    let mut hot = Hot::new(&Rig::new(""));
    let history = hot.tune(5, "specialized");
    assert!(count(&history, "prefetching") > 0);
    assert_eq!((count(&history[70..], "argument 2 = 0x5"), count(&history[70..], "prefetching")), (10, 0));

    let history = hot.tune(6, "specialized");
    assert_eq!((count(&history[..1], "specialized"), count(&history, "argument 2 = 0x5")), (0, 0));
    assert_eq!(count(&history[70..], "argument 0 unaliased"), 10);
}

#[test]
fn a_challenger_whose_assumptions_break_is_made_again_on_less() {
    let mut hot = Hot::new(&Rig::new(""));
    let is_specialized = |_| {
        let launch = hot.launch(5);
        // The challenger is ahead, so its duel is still open when the argument changes.
        launch.record(took(if has(&launch, "specialized") { HOUR } else { 2 * HOUR }));
        run_background();
        has(&launch, "specialized")
    };
    assert!((0..80).any(is_specialized));
    let history = hot.tune(6, "specialized");
    assert_eq!((count(&history, "argument 2 = 0x5"), count(&history, "argument 2 = 0x6")), (0, 0));
    assert_eq!((count(&history[70..], "specialized"), count(&history[70..], "unrolled")), (10, 0));
}

#[test]
fn vector_code_is_not_tried_again_once_scalar_code_has_beaten_the_same() {
    let mut hot = Hot::new(&Rig::new(""));
    assert!(has_vectors(&hot.launch(5)));
    let history = hot.tune(5, "scalar");
    assert_eq!((count(&history[70..], "scalar"), count(&history, "vector")), (10, 0));
}

/// A preference for vectors loads each work-item's row in strips, which the beaten code did not.
#[test]
fn other_vector_code_is_tried_after_scalar_code_has_won() {
    let history = history_favouring(ROW_SUMS, &line(128, 64), "scalar");
    assert_eq!(count(&history[70..], "scalar"), 10);
    assert!(count(&history, "vector") > 0);
}

/// The traits of each launch until the tuning has surely ended, if all code takes as long.
fn history_of(source: &str, range: &NdRange) -> Vec<Vec<String>> {
    history_favouring(source, range, "nothing")
}

/// The same, if code with the `favoured` trait takes half as long as the rest.
fn history_favouring(source: &str, range: &NdRange, favoured: &str) -> Vec<Vec<String>> {
    let (kernel, mut data) = (Rig::new("").kernel(source), vec![1f32; 4096]);
    let launch = |_| {
        let launch = execute(kernel.prepare(range, &[buffer(&mut data), value(&4096)]).unwrap());
        launch.record(took(if has(&launch, favoured) { HOUR } else { 2 * HOUR }));
        run_background();
        launch.traits().to_vec()
    };
    (0..80).map(launch).collect()
}

#[test]
fn scalar_code_is_tried_against_iterations_only_if_it_has_a_chance() {
    let tries_scalar_code = |body: &str| {
        let source = format!(
            "kernel void k(global float *a, int n) {{ float s = 0; for (int i = 0; i < n; i++) {body}; *a = s; }}"
        );
        let history = history_of(&source, &line(1, 1));
        assert!(history[0].iter().any(|own| own.contains("iterations at a time")), "{:?}", history[0]);
        count(&history, "scalar") > 0
    };
    assert!(tries_scalar_code("s += a[i] * a[i] * (a[i] + 1)"));
    assert!(!tries_scalar_code("a[i] = exp(-a[i])"));
}

#[test]
fn vectors_are_not_tried_for_a_work_item_that_has_a_thread_to_itself() {
    let tries_vectors = |items| count(&history_favouring(ROW_SUMS, &line(items, 1), "scalar"), "vector") > 0;
    assert!(tries_vectors(128) && !tries_vectors(1));
}

#[test]
fn the_steps_of_a_reduction_are_unrolled_by_the_first_challenger() {
    let source = "kernel void k(global float *a, int n) {
        local float sums[64];
        int me = get_local_id(0);
        sums[me] = a[get_global_id(0)];
        for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me < step) sums[me] += sums[me + step];
        }
        a[get_global_id(0)] = sums[me] > 0;
    }";
    let history = history_of(source, &line(4096, 64));
    let first = history.iter().position(|traits| *traits != history[0]).unwrap();
    assert_eq!(count(&history[first..=first], "unrolled"), 1, "{:?}", history[first]);
}

#[test]
fn code_that_has_lost_gets_no_second_duel() {
    let duels = |trips: &str| {
        let source = format!(
            "kernel void k(global float *data, int n) {{
                float x = data[get_global_id(0)];
                for (int j = 0; j < {trips}; j++) x = x * x + n;
                data[get_global_id(0)] = x;
            }}"
        );
        let history = history_of(&source, &line(4096, 64));
        (count(&history, "specialized") > 0, count(&history, "unrolled") > 0)
    };
    // Too long a loop stays as it was in the specialized code.
    assert_eq!(duels("n"), (true, false));
    assert_eq!(duels("n / 100"), (true, true));
}

#[test]
fn lanes_are_refilled_only_in_long_rows() {
    let source = "kernel void k(global float *data, int n) {
        float x = data[get_global_id(0)];
        while (x < n) x += sqrt(x);
        data[get_global_id(0)] = x;
    }";
    assert!(count(&history_of(source, &line(4096, 64)), "refilled") > 0);
    assert_eq!(count(&history_of(source, &line(128, 64)), "refilled"), 0);
}
