//! Lanes from the components of the source's own vectors.
//!
//! A kernel that computes on `float8` is vector code already. In [component form](Form::Components) such values reach
//! the vectorizer whole. Its tiles are then scalar, with rows if those gain, and each vector instruction is copied
//! through like a scalar one.
//!
//! What is left is that a back end only takes vectors that fill a register. So a `float4` on a machine of eight lanes is
//! padded: the extra lanes compute what they may, and only loads, stores and operations across lanes must leave them out.
//!
//! ```text
//! v1: f32x4 = load v0         =>   v1: f32x8 = masked_load v0, <1 1 1 1 0 0 0 0>
//! v2: f32x4 = fmul v1, v1          v2: f32x8 = fmul v1, v1
//! ```

use weft_ir::*;

/// Whether a function of one work-item has kept any of its source's vectors.
pub fn has_vectors(func: &Function) -> bool {
    func.insts().any(|inst| func.is_on_vectors(inst))
}

/// Gives every vector of a function in group form at least this many lanes.
pub fn pad(func: &mut Function, register_lanes: u16) {
    let own_lanes: PrimaryMap<Value, u16> = func.values.values().map(|inst| inst.ty.lanes).collect();
    let is_short = |value: Value| (2..register_lanes).contains(&own_lanes[value]);
    let mut renames = Renames::default();
    for value in own_lanes.keys().filter(|&value| is_short(value)) {
        let ty = func.ty(value).by(register_lanes);
        match (0..own_lanes[value].into()).map(|lane| func.const_lane(value, lane)).collect::<Option<Vec<u64>>>() {
            Some(bits) => renames.insert(value, func.lane_constant(ty, |lane| bits[lane as usize % bits.len()])),
            None => func[value].ty = ty,
        }
    }
    for block in func.blocks.keys() {
        let mut b = Builder::new(func, block);
        for inst in std::mem::take(&mut b.func[block].insts) {
            let Inst { mut op, mut args, location, .. } = b.func[inst].clone();
            let old_args = args.clone();
            args.iter_mut().for_each(|arg| *arg = renames.resolve(*arg));
            b.location = location;
            let mut used_lanes = |value: Value| {
                b.func.lane_constant(Type::BOOL.by(register_lanes), |lane| (lane < own_lanes[value].into()).into())
            };
            match (op, &old_args[..]) {
                (Op::Load(access), _) if is_short(inst) => {
                    op = Op::MaskedLoad(access);
                    args.push(used_lanes(inst));
                }
                (Op::Store(access), &[_, value]) if is_short(value) => {
                    op = Op::MaskedStore(access);
                    args.insert(1, used_lanes(value));
                }
                (Op::Any, &[mask]) if is_short(mask) => {
                    let used = used_lanes(mask);
                    args[0] = b.binary(Binary::And, args[0], used);
                }
                (Op::Permute, &[table, _]) if is_short(table) => {
                    args[1] = b.binary_imm(Binary::And, args[1], i64::from(own_lanes[table]) - 1);
                }
                (Op::Shuffle(pattern), &[source, _]) => {
                    let widths = [own_lanes[source], b.ty(args[0]).lanes].map(u64::from);
                    let lanes = padded_pattern(&b.func[pattern], widths, b.ty(inst).lanes.into());
                    op = Op::Shuffle(b.func.add_pattern(&lanes));
                }
                _ => {}
            }
            (b.func[inst].op, b.func[inst].args) = (op, args);
            b.func[block].insts.push(inst);
        }
        func[block].terminator.map_uses(|value| renames.resolve(value));
    }
}

/// A shuffle's pattern, for sources that have grown from one width to the other and a result of `lanes`. The padding is
/// shuffled as the real lanes are, since machines are quickest at doing the same in each part of a register.
fn padded_pattern(pattern: &[u64], [old_width, new_width]: [u64; 2], lanes: u64) -> Vec<u64> {
    let length = pattern.len() as u64;
    let source_lane = |lane: u64| {
        let from = pattern[(lane % length) as usize];
        let part = lane / length * old_width % new_width;
        from / old_width * new_width + part + from % old_width
    };
    (0..lanes).map(source_lane).collect()
}
