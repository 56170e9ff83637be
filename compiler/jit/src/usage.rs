//! What a kernel does with its arguments, which tells what is worth knowing of a launch.

use serde::{Deserialize, Serialize};
use weft_ir::analysis::{Cfg, Field};
use weft_ir::{EntitySet, Function, Op, SecondaryMap, Value};
use weft_opt::GridStride;

/// Each costs some time in every launch, so a large table that is passed by value is mostly left alone.
const MAX_FIELDS: usize = 64;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Usage {
    /// The fields that it reaches memory through.
    pub pointers: Vec<Field>,
    /// Those of them that its atomics go through.
    pub atomic_pointers: Vec<Field>,
    /// The other fields that it reads.
    pub numbers: Vec<Field>,
    /// The 64-bit fields that it computes offsets from.
    pub offsets: Vec<Field>,
    pub strides: Vec<GridStride>,
}

impl Usage {
    pub fn of(kernel: &Function) -> Self {
        let is_atomic = |inst: Value| matches!(kernel[inst].op, Op::Atomic(..));
        let of_atomics = addresses(kernel, is_atomic);
        let addresses = addresses(kernel, |_| true);
        let atomic_pointers =
            kernel.insts().filter(|&inst| of_atomics.contains(inst)).filter_map(|inst| Field::of(kernel, inst));
        let [pointers, numbers] = [true, false].map(|is_pointer| {
            let loads = kernel.insts().filter(|&inst| addresses.contains(inst) == is_pointer);
            let mut fields: Vec<Field> = loads.filter_map(|inst| Field::of(kernel, inst)).collect();
            fields.sort_unstable();
            fields.dedup();
            fields.truncate(MAX_FIELDS);
            fields
        });
        Self {
            atomic_pointers: atomic_pointers.filter(|field| pointers.contains(field)).collect(),
            pointers,
            numbers,
            offsets: weft_vectorize::offset_fields(kernel),
            strides: weft_opt::grid_strides(kernel),
        }
    }
}

/// The values that the address of such an instruction is, or derives from.
fn addresses(func: &Function, is_wanted: impl Fn(Value) -> bool) -> EntitySet<Value> {
    let users = || func.insts().filter(|&inst| is_wanted(inst));
    if users().next().is_none() {
        return EntitySet::new();
    }
    let mut sources = SecondaryMap::<Value, Vec<Value>>::new();
    for edge in Cfg::new(func).order.into_iter().flat_map(|block| func[block].terminator.edges()) {
        func[edge.to].params.iter().zip(&edge.args).for_each(|(&param, &arg)| sources[param].push(arg));
    }
    let mut pending: Vec<Value> = users().flat_map(|inst| func[inst].addresses()).copied().collect();
    pending.extend(users().filter(|&inst| func[inst].op == Op::PtrAdd).map(|inst| func[inst].args[0]));
    let mut found = EntitySet::new();
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(match func[value].op {
                Op::Select => &func[value].args[1..],
                Op::PtrAdd => &func[value].args[..1],
                _ => &sources[value],
            });
        }
    }
    found
}
