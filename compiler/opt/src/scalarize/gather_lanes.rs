//! Turns a vector that is built lane by lane from other vectors, such as `(uint8)(a.lo, b.hi)`, into shuffles.
//!
//! Shuffles in a row become one, so that `v.even = a; v.odd = b` no longer needs what `v` was before.

use weft_ir::analysis::before_shuffle;
use weft_ir::*;

/// How many shuffles a lane is followed through.
const MAX_SHUFFLES: usize = 8;

/// Runs on component form. Returns whether it found any, and then the function needs a clean-up.
pub fn gather_lanes(func: &mut Function) -> bool {
    let mut extended = EntitySet::new();
    extended.extend(func.insts().filter(|&inst| matches!(func[inst].op, Op::Insert(_))).map(|inst| func[inst].args[0]));
    let mut renames = Renames::default();
    let mut changed = false;
    for block in func.blocks.keys() {
        let mut b = Builder::new(func, block);
        for inst in std::mem::take(&mut b.func[block].insts) {
            b.func[block].insts.push(inst);
            b.location = b.func[inst].location;
            let shuffled = match b.func[inst].op {
                Op::Insert(_) if !extended.contains(inst) => by_shuffles(&mut b, inst),
                Op::Shuffle(_) => by_one_shuffle(&mut b, inst),
                _ => None,
            };
            if let Some(shuffled) = shuffled {
                renames.insert(inst, shuffled);
                changed = true;
            }
        }
    }
    func.rename(&renames);
    changed
}

/// The same vector as a shuffle of shuffles, if its lanes come from one or two vectors in the end.
fn by_one_shuffle(b: &mut Builder<'_>, last: Value) -> Option<Value> {
    let func = &*b.func;
    let origin = |lane: u16| (0..MAX_SHUFFLES).fold((last, lane.into()), |pick, _| before_shuffle(func, pick));
    let origins: Vec<_> = (0..func.ty(last).lanes).map(origin).collect();
    let first = origins[0].0;
    let second = origins.iter().map(|origin| origin.0).find(|&source| source != first).unwrap_or(first);
    let width = usize::from(func.ty(first).lanes);
    let lane_of = |&(source, lane): &(Value, usize)| {
        [first, second].iter().position(|&own| own == source).map(|side| (side * width + lane) as u64)
    };
    let pattern: Vec<u64> = origins.iter().map(lane_of).collect::<Option<_>>()?;
    let is_shorter = [first, second].iter().any(|source| !func[last].args.contains(source));
    (is_shorter && func.ty(first) == func.ty(second)).then(|| b.shuffle(first, second, &pattern))
}

/// The same vector as the chain of insertions that ends in `last`, if all of its lanes come from vectors, or two from one.
fn by_shuffles(b: &mut Builder<'_>, last: Value) -> Option<Value> {
    let ty = b.ty(last);
    let mut inserted = vec![None; ty.lanes.into()];
    let mut vector = last;
    while let Op::Insert(lane) = b.func[vector].op {
        inserted[usize::from(lane)].get_or_insert(b.func[vector].args[1]);
        vector = b.func[vector].args[0];
    }
    let splatted = (b.func[vector].op == Op::Splat).then(|| b.func[vector].args[0]);
    let origin = |scalar: Value| {
        if let Op::Extract(lane) = b.func[scalar].op { Some((b.func[scalar].args[0], lane)) } else { None }
    };
    let origins: Vec<_> = inserted.iter().map(|scalar| origin(scalar.or(splatted)?)).collect();
    let lane_in = |source: Value, lane: usize| {
        origins[lane].filter(|origin| origin.0 == source).map(|origin| u64::from(origin.1))
    };
    let lanes = || 0..origins.len();
    let mut sources: Vec<Value> = origins.iter().flatten().map(|origin| origin.0).collect();
    sources.sort_unstable();
    sources.dedup();
    if origins.contains(&None) {
        sources.retain(|&source| lanes().filter_map(|lane| lane_in(source, lane)).count() > 1);
    }
    let is_covered = |lane: usize| sources.iter().any(|&source| lane_in(source, lane).is_some());

    // The chain's first vector matters only if one of its lanes is left.
    let mut result = lanes().any(|lane| inserted[lane].is_none() && !is_covered(lane)).then_some(vector);
    for &source in &sources {
        let width = u64::from(b.ty(source).lanes);
        let spread: Vec<u64> = lanes().map(|lane| lane_in(source, lane).unwrap_or(lane as u64 % width)).collect();
        let spread = b.shuffle(source, source, &spread);
        let blend: Vec<u64> =
            lanes().map(|lane| (lane + lane_in(source, lane).map_or(0, |_| origins.len())) as u64).collect();
        result = Some(result.map_or(spread, |others| b.shuffle(others, spread, &blend)));
    }
    let shuffled = result.filter(|_| !sources.is_empty())?;
    let rest = lanes().filter(|&lane| !is_covered(lane)).filter_map(|lane| Some((lane as u16, inserted[lane]?)));
    Some(rest.fold(shuffled, |vector, (lane, scalar)| b.inst(Op::Insert(lane), ty, &[vector, scalar])))
}
