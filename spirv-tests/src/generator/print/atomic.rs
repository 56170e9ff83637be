//! Prints atomics, and the loops that retry, lock and wait. Each loop stands in braces, with variables of its own.

use super::{bare, type_name};
use crate::generator::tree::*;
use crate::number::Scalar;

const FENCE: &str = "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";

pub fn ordering(Ordering { order, scope }: Ordering) -> String {
    format!("memory_order_{}, memory_scope_{}", order.spelling(), scope.spelling())
}

/// A pointer of type `ty`, as a pointer to an atomic object.
pub fn atomic_pointer(ty: Type, pointer: &str) -> String {
    format!("(volatile {}atomic_{} *)({pointer})", super::qualifier(ty.space()), ty.scalar().name())
}

/// Combines the second operand into the number that the first points to. `assigned` makes a statement's text from
/// that of the old value.
pub fn update(combine: Combine, means: Means, operands: &[Expr], assigned: impl Fn(&str) -> String) -> String {
    let (ty, address, value) = (operands[0].ty, bare(&operands[0]), bare(&operands[1]));
    let name = combine.spelling();
    let (scalar, bits) = (ty.scalar().name(), bits_type(ty));
    let (declarations, steps) = match means {
        Means::Legacy => return assigned(&format!("{}_{name}({address}, {value})", legacy_prefix(ty))) + ";",
        Means::Explicit(how) => {
            let name = if combine == Combine::Exchange { "exchange".to_owned() } else { format!("fetch_{name}") };
            let object = atomic_pointer(ty, &address);
            return assigned(&format!("atomic_{name}_explicit({object}, {value}, {})", ordering(how))) + ";";
        }
        Means::Retry(form) => {
            let pointer = format!("volatile {}", type_name(bits));
            let declarations = format!("{pointer}p = ({pointer})({address}); {} old;", bits.scalar().name());
            let next = combined(combine, ty.scalar(), &format!("as_{scalar}(old)"));
            (declarations, retry(form, bits, &format!("as_{}({next})", bits.scalar().name())))
        }
        Means::Locked(lock) => {
            let work = format!("old = *p; *p = {};", combined(combine, ty.scalar(), "old"));
            (format!("{}p = {address}; {scalar} old;", type_name(ty)), locked(lock, &operands[2], &work))
        }
    };
    format!("{{ {declarations} {scalar} x = {value};\n  {steps}\n  {}; }}", assigned(&format!("as_{scalar}(old)")))
}

fn legacy_prefix(ty: Type) -> &'static str {
    if ty.scalar().size() == 8 { "atom" } else { "atomic" }
}

/// A compare-exchange takes a float as its bits.
fn bits_type(pointer: Type) -> Type {
    let scalar = pointer.scalar();
    Type::Pointer(pointer.space(), scalar.integer(scalar.is_signed()))
}

/// `old` combined with `x`. Integers wrap.
fn combined(combine: Combine, scalar: Scalar, old: &str) -> String {
    let sign = match combine {
        Combine::Exchange => return "x".to_owned(),
        Combine::Min | Combine::Max => return format!("{}({old}, x)", combine.spelling()),
        Combine::Add if scalar.is_real() => return format!("{old} + x"),
        Combine::Add => '+',
        Combine::Sub => '-',
        Combine::Mul => '*',
        Combine::And => '&',
        Combine::Or => '|',
        Combine::Xor => '^',
    };
    let unsigned = scalar.integer(false).name();
    format!("({})(({unsigned}){old} {sign} ({unsigned})x)", scalar.name())
}

/// Replaces `*p` with `next`, which is computed from `old`.
fn retry(form: Retry, ty: Type, next: &str) -> String {
    let exchange = format!("{}_cmpxchg(p, old, {next})", legacy_prefix(ty));
    match form {
        Retry::Reloading => format!("do old = *p; while ({exchange} != old);"),
        Retry::Reusing => {
            format!("old = *p; for ({} seen; (seen = {exchange}) != old;) old = seen;", ty.scalar().name())
        }
        Retry::EndingEarly => format!("for (;;) {{ old = *p; if ({next} == old || {exchange} == old) break; }}"),
        Retry::Weak(Ordering { order, scope }) => {
            let (object, relaxed) = (atomic_pointer(ty, "p"), ordering(Ordering { order: Order::Relaxed, scope }));
            let orders = format!("memory_order_{}, {relaxed}", order.spelling());
            format!(
                "old = atomic_load_explicit({object}, {relaxed});\n  \
                 while (!atomic_compare_exchange_weak_explicit({object}, &old, {next}, {orders}));"
            )
        }
    }
}

/// Does `work` while it holds the lock.
fn locked(lock: Lock, words: &Expr, work: &str) -> String {
    let plain = bare(words);
    let object = atomic_pointer(words.ty, &plain);
    let [acquire, release] =
        [Order::Acquire, Order::Release].map(|order| ordering(Ordering { order, scope: MemoryScope::Device }));
    // Legacy atomics order nothing, and those on local memory do not order global memory.
    let needs_fences = matches!(lock, Lock::CompareExchange | Lock::InsideLoop) || words.ty.space() == Space::Local;
    let work = if needs_fences { format!("{FENCE} {work} {FENCE}") } else { work.to_owned() };
    let lines = match lock {
        Lock::Exchange => [
            format!("while (atomic_exchange_explicit({object}, 1u, {acquire}));"),
            work,
            format!("atomic_store_explicit({object}, 0u, {release});"),
        ],
        Lock::Or => [format!("while (atomic_fetch_or({object}, 1u));"), work, format!("atomic_store({object}, 0u);")],
        Lock::CompareExchange => {
            [format!("while (atomic_cmpxchg({plain}, 0u, 1u));"), work, format!("atomic_xchg({plain}, 0u);")]
        }
        Lock::Ticket => [
            format!("uint turn = atomic_fetch_add({object}, 1u); while (atomic_load({object} + 1) != turn);"),
            work,
            format!("atomic_store({object} + 1, turn + 1);"),
        ],
        Lock::InsideLoop => [
            format!("for (bool done = false; !done;) if (!atomic_xchg({plain}, 1u)) {{"),
            work,
            format!("atomic_xchg({plain}, 0u); done = true; }}"),
        ],
    };
    lines.join("\n  ")
}

/// The text before and after the block of a [`StatementKind::Ticket`].
pub fn ticket(means: Means, mark_count: usize, operands: &[Expr]) -> Vec<String> {
    let [marks, counter, lock @ ..] = operands else { return Vec::new() };
    let increment = [&[counter.clone(), Expr::number(Scalar::UInt, 1)], lock].concat();
    let draw = update(Combine::Add, means, &increment, |old| format!("ticket = {old}"));
    vec![format!("{{ uint ticket;\n{draw}"), format!("atomic_inc({} + ticket % {mark_count}); }}", bare(marks))]
}

/// See [`StatementKind::Relay`]. A cell is a flag, which counts the launches, and a number.
pub fn relay(poll: Poll, operands: &[String], assigned: impl Fn(&str) -> String) -> String {
    let [cells, own, distance, value] = operands else { return String::new() };
    let object = |pointer| atomic_pointer(Type::Pointer(Space::Global, Scalar::UInt), pointer);
    let (flag, fence, publish) = match poll {
        Poll::Volatile => ("*before".to_owned(), FENCE, "*cell = launch;".to_owned()),
        Poll::AddZero => ("atomic_add(before, 0u)".to_owned(), FENCE, "atomic_xchg(cell, launch);".to_owned()),
        Poll::AtomicLoad => (
            format!("atomic_load_explicit({}, memory_order_acquire)", object("before")),
            "",
            format!("atomic_store_explicit({}, launch, memory_order_release);", object("cell")),
        ),
    };
    let pointer = if poll == Poll::AtomicLoad { "global uint *" } else { "volatile global uint *" };
    let lines = [
        format!("{{ uint own = {own}, distance = {distance}, x = {value}, received = 0;"),
        format!("{pointer}cell = {cells} + 2 * own; uint launch = *cell + 1;"),
        format!("if (own >= distance) {{ {pointer}before = cell - 2 * distance;"),
        format!("  while ({flag} != launch); {fence} received = before[1]; }}"),
        format!("cell[1] = received * 31 + x; {fence} {publish}"),
        format!("{}; }}", assigned("received")),
    ];
    lines.join("\n  ")
}
