//! Lanes from the components of the source's own vectors.
//!
//! A kernel that computes on `float8` is vector code already. In [component form](Form::Components) such values reach
//! the vectorizer whole. Its tiles are then scalar, with rows if those gain, and each vector instruction is copied
//! through like a scalar one.
//!
//! What is left is that a back end only takes vectors that fill a register. Where there are rows, the emitter
//! [joins](rows_to_join) them. Otherwise a `float4` on a machine of eight lanes is padded: the extra lanes compute what they
//! may, and only loads, stores and operations across lanes must leave them out.
//!
//! ```text
//! v1: f32x4 = load v0         =>   v1: f32x8 = masked_load v0, <1 1 1 1 0 0 0 0>
//! v2: f32x4 = fmul v1, v1          v2: f32x8 = fmul v1, v1
//! ```

use crate::analysis::{Body, Divergence, Slope};
use crate::prepare::index::Site;
use crate::tile::MAX_LANES;
use weft_ir::*;

/// Whether a function of one work-item has kept any of its source's vectors.
pub fn has_vectors(func: &Function) -> bool {
    func.insts().any(|inst| func.is_on_vectors(inst))
}

/// How many of a tile's rows should lie side by side in one vector, so that even the least fills a register. Bytes and
/// shorts count as such only where one load can bring them for all those rows, or where they are stored.
pub fn rows_to_join(body: &Body, divergence: &Divergence, machine: &Description) -> usize {
    let (func, tile) = (&body.func, divergence.tile());
    if tile.lanes > 1 || tile.rows == 1 {
        return 1;
    }
    let vectors = body.insts().filter(|&inst| func.data_type(inst).is_vector() && divergence.copies(inst) > 1);
    let bytes = |inst: Value| {
        let ty = func.data_type(inst);
        // A mask is as wide as what it compares.
        if ty.is_bool() {
            return u32::MAX;
        }
        let is_store = matches!(func[inst].op, Op::Store(_));
        let is_joined =
            |_: &Access| machine.has_narrow_lanes && (is_store || rows_follow_each_other(body, divergence, inst));
        func[inst].op.access().filter(is_joined).map_or(ty.bytes(), |access| access.bytes(ty))
    };
    let (least, longest) = vectors.fold((u32::MAX, 1), |(least, longest), inst| {
        (bytes(inst).min(least), func.data_type(inst).lanes.max(longest))
    });
    ((machine.register_bytes() / least) as u16).min(tile.rows).min(MAX_LANES / longest).max(1).into()
}

/// Whether each row's load or store starts where the last one's ends.
pub fn rows_follow_each_other(body: &Body, divergence: &Divergence, inst: Value) -> bool {
    let Some(site) = Site::of_any_type(&body.func, inst).filter(|site| !site.access.volatile) else { return false };
    let Some((index, scale)) = site.index.filter(|_| divergence.copies(site.base) == 1) else { return false };
    let step = Slope::between_rows(body, divergence, index).and_then(|slope| slope.constant());
    step.is_some_and(|step| step * i64::from(scale) == site.bytes())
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
                // A mask's padding holds anything, and a constant's repeats its lanes.
                (Op::Any, &[mask]) | (Op::MaskedLoad(_) | Op::MaskedStore(_), &[_, mask, ..]) if is_short(mask) => {
                    let (used, position) = (used_lanes(mask), usize::from(op != Op::Any));
                    args[position] = b.binary(Binary::And, args[position], used);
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
