//! What the SPIR-V says beyond a program's meaning: alignments, orders and scopes, and positions in the source.

use crate::compile;
use spirv::{MemorySemantics as Semantics, Op, Scope};
use weft_spirv::Module;

fn module(source: &str) -> Module {
    Module::from_words(compile(source, "-cl-std=CL3.0").unwrap().spirv).unwrap()
}

#[test]
fn accesses_have_their_alignment() {
    let types = "typedef struct { int a[2]; float4 v; } Inner;
        typedef struct __attribute__((packed)) { char c; int i; Inner inner; } Packed;
        typedef float4 __attribute__((aligned(4))) Loose;";
    for (statement, expected) in [
        ("p->i = inner->a[n]", [4, 1]),
        ("p[n].inner.a[n] = inner->v.y", [4, 1]),
        ("inner->v = p->inner.v", [1, 16]),
        ("p->inner.v.z = p->inner.a[1]", [1, 1]),
        ("inner->v = loose[n]", [4, 16]),
    ] {
        let parameters = "global Packed *p, global Inner *inner, global Loose *loose, int n";
        let module = module(&format!("{types} kernel void k({parameters}) {{ {statement}; }}"));
        let accesses = module.instructions().filter(|inst| matches!(inst.op, Op::Load | Op::Store));
        assert_eq!(accesses.map(|inst| *inst.args.last().unwrap()).collect::<Vec<_>>(), expected, "{statement}");
    }
}

/// SPIR-V defines them to need only an element's alignment, which a plain load of the vector would overstate.
#[test]
fn vector_loads_and_stores_stay_built_ins() {
    let module = module("kernel void k(global float *p) { vstore4(vload4(0, p + 1), 0, p + 7); }");
    let count = |op| module.instructions().filter(|inst| inst.op == op).count();
    assert_eq!([Op::ExtInst, Op::Load, Op::Store].map(count), [2, 0, 0]);
}

#[test]
fn atomics_and_fences_have_their_order_and_scope() {
    let (global, local) = (Semantics::CROSS_WORKGROUP_MEMORY, Semantics::WORKGROUP_MEMORY);
    for (statement, op, scope, semantics) in [
        ("atomic_inc((global int *)p)", Op::AtomicIIncrement, Scope::Device, Semantics::RELAXED),
        ("atomic_load(p)", Op::AtomicLoad, Scope::Device, Semantics::SEQUENTIALLY_CONSISTENT | global),
        ("atomic_load_explicit(p, memory_order_acquire)", Op::AtomicLoad, Scope::Device, Semantics::ACQUIRE | global),
        (
            "atomic_store_explicit(q, 1, memory_order_release, memory_scope_work_group)",
            Op::AtomicStore,
            Scope::Workgroup,
            Semantics::RELEASE | local,
        ),
        (
            "atomic_fetch_add_explicit(p, 1, memory_order_relaxed, memory_scope_all_devices)",
            Op::AtomicIAdd,
            Scope::CrossDevice,
            global,
        ),
        (
            "int e = 0; atomic_compare_exchange_weak_explicit(p, &e, 1, memory_order_acq_rel, memory_order_relaxed)",
            Op::AtomicCompareExchange,
            Scope::Device,
            Semantics::ACQUIRE_RELEASE | global,
        ),
        (
            "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_sub_group)",
            Op::MemoryBarrier,
            Scope::Subgroup,
            Semantics::RELEASE | global,
        ),
        ("read_mem_fence(CLK_LOCAL_MEM_FENCE)", Op::MemoryBarrier, Scope::Workgroup, Semantics::ACQUIRE | local),
        (
            "work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device)",
            Op::ControlBarrier,
            Scope::Device,
            Semantics::SEQUENTIALLY_CONSISTENT | global,
        ),
    ] {
        let module = module(&format!("kernel void k(global atomic_int *p, local atomic_int *q) {{ {statement}; }}"));
        let args = module.instructions().find(|inst| inst.op == op).unwrap().args;
        let found = [0, 1].map(|at| module.integer(args[at + usize::from(op != Op::MemoryBarrier)]).unwrap());
        assert_eq!(found, [scope as u64, semantics.bits().into()], "{statement}");
    }
}

#[test]
fn each_access_call_and_division_has_its_own_column() {
    let source =
        "int f(int);\nkernel void k(global int *p, global int *q) {\n  p[0] = f(q[1]) /\n    atomic_add(p, *q);\n}";
    let module = module(source);
    let (mut position, mut found) = ([0; 2], Vec::new());
    for inst in module.instructions() {
        match inst.op {
            Op::Line => position = [inst.args[1], inst.args[2]],
            Op::Load | Op::Store | Op::FunctionCall | Op::SDiv | Op::AtomicIAdd if found.len() < 7 => {
                found.push((inst.op, position));
            }
            _ => {}
        }
    }
    let text_at =
        |[line, column]: [u32; 2]| &source.lines().nth(line as usize - 1).unwrap()[column as usize - 1..][..1];
    // The first call is the entry point's, which is not in the source.
    let found: Vec<_> = found[1..].iter().map(|&(op, position)| (op, text_at(position))).collect();
    let expected = [
        (Op::Load, "["),
        (Op::FunctionCall, "f"),
        (Op::Load, "*"),
        (Op::AtomicIAdd, "a"),
        (Op::SDiv, "/"),
        (Op::Store, "="),
    ];
    assert_eq!(found, expected);
}
