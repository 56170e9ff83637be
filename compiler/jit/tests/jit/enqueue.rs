//! Which launches may run inside an enqueue.

use crate::rig::*;
use std::sync::{Arc, Barrier};
use std::time::Duration;

const BRIEF: Duration = Duration::from_micros(1);

fn kernel(body: &str) -> Arc<Kernel> {
    Rig::new("").kernel(&format!(
        "typedef struct {{ int counts[4]; }} Table;
         __attribute__((noinline)) uint spin(uint x, int n) {{ for (int j = 0; j < n; j++) {{ {} }} return x; }}
         kernel void k(global uint *a, int n, uint other, Table table) {{
             uint i = get_global_id(0), x = a[i];
             {body}
             a[i] = x + other;
         }}",
        "x = x * x + 1;".repeat(200)
    ))
}

/// Times one launch, and then asks for another that must not wait.
fn worst_case(kernel: &Kernel, timed: Option<(i32, Duration)>, items: usize, n: i32) -> Option<u64> {
    let mut memory = [1u32; 128];
    if let Some((n, time)) = timed {
        run(kernel, &line(64, 8), &[buffer(&mut memory), value(&n), value(&0), value(&[1; 4])]).record(took(time));
    }
    let arguments = [buffer(&mut memory), value(&n), value(&7), value(&[1; 4])];
    kernel.prepare_if_bounded(&line(items, 8), &arguments, &|_| None).map(|launch| launch.worst_case().unwrap())
}

#[test]
fn code_without_loops_is_bounded_by_its_size_once_it_is_compiled() {
    let kernel = kernel("if (x > n) x = sin((float)a[x % 8]);");
    assert_eq!(worst_case(&kernel, None, 64, 1), None);
    let instructions = worst_case(&kernel, Some((1, BRIEF)), 64, 2).unwrap();
    assert_eq!(worst_case(&kernel, None, 128, 3), Some(2 * instructions));
    // This range would get code of its own.
    assert_eq!(worst_case(&kernel, None, 8, 1), None);
}

#[test]
fn a_counted_loop_is_bounded_by_a_quick_launch_with_the_same_counts() {
    for body in [
        "for (int j = 0; j < n; j++) x = x * x + 1;",
        "for (int j = i; j < n; j += get_global_size(0) / 2) x = x * x + 1;",
        "if (n > 1) for (uint j = 0; j < 1 << 12; j++) x = x * x + 1;",
        "for (int j = 0; j < 1000; j++) for (int m = j; m < n; m++) x = x * x + 1;",
    ] {
        let kernel = kernel(body);
        assert!(worst_case(&kernel, Some((1, BRIEF)), 64, 1).is_some(), "{body}");
        assert!(worst_case(&kernel, None, 64, 2).is_none(), "{body}");
        assert!(worst_case(&kernel, None, 128, 1).is_none(), "{body}");
        assert!(worst_case(&kernel, Some((2, Duration::from_millis(1))), 64, 2).is_none(), "{body}");
        assert!(worst_case(&kernel, Some((3, BRIEF)), 64, 1).is_some(), "{body}");
    }
}

#[test]
fn nothing_bounds_a_loop_that_memory_has_a_say_in() {
    for body in [
        "while (*(volatile global uint *)(a + 100) == 0) {}",
        "while (atomic_add(a + 100, 0) == 0) {}",
        "for (uint j = 0; j < a[100]; j++) x = x * x + 1;",
        "for (int j = 0; j < n && x != 1; j++) x = x * x + 1;",
        "if (x == 0) for (int j = 0; j < n; j++) x = x * x + 1;",
        "int m = n; if (x == 0) { a[100] = 0; m = 1 << 30; } for (int j = 0; j < m; j++) x = x * x + 1;",
        "for (int j = 0; j < table.counts[i % 4]; j++) x = x * x + 1;",
        "for (uint j = sub_group_reduce_max(x); j > 0; j--) x = x * x + 1;",
        "again: x = x * 3 + 1; if (x % 2) goto again;",
        "x = spin(x, a[100]);",
        "local uint stage[64]; async_work_group_copy(stage, a, a[100], 0);",
        "if (x == 0) printf(\"whoever reads this may be slow\");",
    ] {
        assert_eq!(worst_case(&kernel(body), Some((1, BRIEF)), 64, 1), None, "{body}");
    }
}

/// Stops each compile at its end, until the test has had its turn.
struct Gate(Barrier);

impl Observer for Gate {}

impl VariantObserver for Gate {
    fn loaded(&self, _: &str, _: &Arc<MachineCode>) {
        self.0.wait();
        self.0.wait();
    }
}

#[test]
fn a_compile_on_another_thread_is_not_waited_for() {
    let (mut rig, gate) = (Rig::new(""), &*Box::leak(Box::new(Gate(Barrier::new(2)))));
    rig.host.observer = gate;
    let kernel = rig.kernel("kernel void k(global int *a) { a[get_global_id(0)] = 1; }");
    let mut memory = [0; 64];
    let arguments = [buffer(&mut memory)];
    let is_ready = |items| kernel.prepare_if_bounded(&line(items, 8), &arguments, &|_| None).is_some();
    for (items, expected) in [(8, [false, false]), (64, [true, false])] {
        let meanwhile = std::thread::scope(|scope| {
            scope.spawn(|| kernel.prepare(&line(items, 8), &arguments).unwrap());
            gate.0.wait();
            let meanwhile = [8, 64].map(is_ready);
            gate.0.wait();
            meanwhile
        });
        assert_eq!(meanwhile, expected);
    }
}
