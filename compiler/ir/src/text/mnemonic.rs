//! The spelling of an operation, as words joined by dots, without the entity that it may name.

use crate::*;
use std::fmt;

const PLAIN: [(Op, &str); 19] = [
    (Op::Param, "param"),
    (Op::Fma, "fma"),
    (Op::Select, "select"),
    (Op::PtrAdd, "ptr_add"),
    (Op::Prefetch, "prefetch"),
    (Op::Zeros, "zeros"),
    (Op::CallHost, "call_host"),
    (Op::Barrier, "barrier"),
    (Op::Clock, "clock"),
    (Op::Splat, "splat"),
    (Op::Reinterpret, "reinterpret"),
    (Op::Permute, "permute"),
    (Op::PickBytes, "pick_bytes"),
    (Op::DotPairs, "dot_pairs"),
    (Op::DotQuads, "dot_quads"),
    (Op::SumDistances, "sum_distances"),
    (Op::Any, "any"),
    (Op::MaskBits, "mask_bits"),
    (Op::SubGroup(Collective::Ballot), "ballot"),
];

const ATOMICS: [(Atomic, &str); 4] = [
    (Atomic::Load, "load"),
    (Atomic::Store, "store"),
    (Atomic::Exchange, "exchange"),
    (Atomic::CompareExchange, "compare_exchange"),
];

fn name_in<T: PartialEq>(table: &[(T, &'static str)], item: T) -> &'static str {
    table.iter().find(|entry| entry.0 == item).map_or("?", |entry| entry.1)
}

fn named_in<T: Copy>(table: &[(T, &str)], name: &str) -> Option<T> {
    table.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.space)?;
        if self.width != Width::Full {
            write!(f, ".{}", self.width)?;
        }
        if self.align != Alignment::ANY {
            write!(f, ".align{}", self.align.bytes())?;
        }
        f.write_str(if self.volatile { ".volatile" } else { "" })?;
        f.write_str(if self.streaming { ".streaming" } else { "" })
    }
}

impl fmt::Display for Ordering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.order, self.scope)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Op::Const(_) | Op::Lanes(_) => f.write_str("constant"),
            Op::Unary(op) => op.fmt(f),
            Op::Binary(op) => op.fmt(f),
            Op::NonWrapping(op) => op.fmt(f),
            Op::Estimate(op) => write!(f, "estimate.{op}"),
            Op::Compare(op) => op.fmt(f),
            Op::Convert(op) => op.fmt(f),
            Op::Load(access) => write!(f, "load.{access}"),
            Op::Store(access) => write!(f, "store.{access}"),
            Op::MaskedLoad(access) => write!(f, "masked_load.{access}"),
            Op::MaskedStore(access) => write!(f, "masked_store.{access}"),
            Op::Gather(access, scale) => write!(f, "gather.{scale}.{access}"),
            Op::Scatter(access, scale) => write!(f, "scatter.{scale}.{access}"),
            Op::Atomic(Atomic::Update(op), space, ordering) => write!(f, "atomic.{op}.{space}.{ordering}"),
            Op::Atomic(op, space, ordering) => write!(f, "atomic.{}.{space}.{ordering}", name_in(&ATOMICS, op)),
            Op::Fence(ordering) => write!(f, "fence.{ordering}"),
            Op::Marker(Marker::Declare(variable)) => write!(f, "declare.{}", variable.as_u32()),
            Op::Marker(Marker::Statement(statement)) => write!(f, "statement.{}", statement.as_u32()),
            Op::Marker(Marker::Trap) => f.write_str("debug.trap"),
            Op::Cast(from, to) => write!(f, "cast.{from}.{to}"),
            Op::CallEach(_) => f.write_str("call_each"),
            Op::Call(_) => f.write_str("call"),
            Op::Slot(slot) => write!(f, "address.{slot}"),
            Op::Global(_) => f.write_str("global"),
            Op::Argument(index) => write!(f, "argument.{index}"),
            Op::Query(Query::Axis(axis, dimension)) => write!(f, "{axis}.{dimension}"),
            Op::Query(Query::Fact(fact)) => fact.fmt(f),
            Op::InSpace(space) => write!(f, "in_space.{space}"),
            Op::Copy(to, from) => write!(f, "copy.{to}.{from}"),
            Op::Fill(space) => write!(f, "fill.{space}"),
            Op::Texture(geometry, lookup, channel) => write!(f, "texture.{geometry}.{lookup}.{channel}"),
            Op::SurfaceLoad(geometry, bytes) => write!(f, "surface_load.{geometry}.{bytes}"),
            Op::SurfaceStore(geometry, bytes) => write!(f, "surface_store.{geometry}.{bytes}"),
            Op::SubGroup(Collective::Barrier) => f.write_str("sub_group.barrier"),
            Op::SubGroup(Collective::Shuffle) => f.write_str("sub_group.shuffle"),
            Op::SubGroup(Collective::Reduce(op, cluster)) => write!(f, "reduce.{op}.{cluster}"),
            Op::SubGroup(Collective::InclusiveScan(op)) => write!(f, "inclusive_scan.{op}"),
            Op::SubGroup(Collective::ExclusiveScan(op)) => write!(f, "exclusive_scan.{op}"),
            Op::LookUpByte(entries) => write!(f, "look_up_byte.{entries}"),
            Op::Extract(lane) => write!(f, "extract.{lane}"),
            Op::Insert(lane) => write!(f, "insert.{lane}"),
            Op::Shuffle(_) => f.write_str("shuffle"),
            Op::Widen(op, half) => write!(f, "widen.{op}.{half}"),
            Op::Narrow(op) => write!(f, "narrow.{op}"),
            op => f.write_str(name_in(&PLAIN, op)),
        }
    }
}

fn access(words: &[&str]) -> Option<Access> {
    let (space, modifiers) = words.split_first()?;
    let mut access = Access::new(Space::from_name(space)?);
    for &word in modifiers {
        match word {
            "volatile" => access.volatile = true,
            "streaming" => access.streaming = true,
            _ if let Some(bytes) = word.strip_prefix("align") => {
                access.align = Alignment::of(bytes.parse().ok().filter(|bytes: &u64| bytes.is_power_of_two())?);
            }
            _ => access.width = Width::from_name(word)?,
        }
    }
    Some(access)
}

fn ordering(order: &str, scope: &str) -> Option<Ordering> {
    Some(Ordering::new(Order::from_name(order)?, Scope::from_name(scope)?))
}

/// The inverse of `Display`, for the operations that name no function, variable or pattern.
pub fn parse(mnemonic: &str) -> Option<Op> {
    let words: smallvec::SmallVec<[&str; 5]> = mnemonic.split('.').collect();
    Some(match words[..] {
        [word] => (Binary::from_name(word).map(Op::Binary))
            .or_else(|| named_in(&PLAIN, word))
            .or_else(|| Compare::from_name(word).map(Op::Compare))
            .or_else(|| Convert::from_name(word).map(Op::Convert))
            .or_else(|| Unary::from_name(word).map(Op::Unary))
            .or_else(|| NonWrapping::from_name(word).map(Op::NonWrapping))
            .or_else(|| Fact::from_name(word).map(|fact| Op::Query(Query::Fact(fact))))?,
        ["load", ref rest @ ..] => Op::Load(access(rest)?),
        ["store", ref rest @ ..] => Op::Store(access(rest)?),
        ["masked_load", ref rest @ ..] => Op::MaskedLoad(access(rest)?),
        ["masked_store", ref rest @ ..] => Op::MaskedStore(access(rest)?),
        ["gather", scale, ref rest @ ..] => Op::Gather(access(rest)?, scale.parse().ok()?),
        ["scatter", scale, ref rest @ ..] => Op::Scatter(access(rest)?, scale.parse().ok()?),
        ["atomic", op, space, order, scope] => {
            let op = named_in(&ATOMICS, op).or_else(|| Binary::from_name(op).map(Atomic::Update))?;
            Op::Atomic(op, Space::from_name(space)?, ordering(order, scope)?)
        }
        ["estimate", op] => Op::Estimate(Estimate::from_name(op)?),
        ["fence", order, scope] => Op::Fence(ordering(order, scope)?),
        ["declare", variable] => Op::Marker(Marker::Declare(debug::Variable::from_u32(variable.parse().ok()?))),
        ["statement", number] => Op::Marker(Marker::Statement(debug::Statement::from_u32(number.parse().ok()?))),
        ["debug", "trap"] => Op::Marker(Marker::Trap),
        ["cast", from, to] => Op::Cast(Space::from_name(from)?, Space::from_name(to)?),
        ["address", slot] => Op::Slot(Slot::from_u32(slot.strip_prefix('s')?.parse().ok()?)),
        ["argument", index] => Op::Argument(index.parse().ok()?),
        ["in_space", space] => Op::InSpace(Space::from_name(space)?),
        ["copy", to, from] => Op::Copy(Space::from_name(to)?, Space::from_name(from)?),
        ["fill", space] => Op::Fill(Space::from_name(space)?),
        ["texture", geometry, lookup, channel] => {
            Op::Texture(Geometry::from_name(geometry)?, Lookup::from_name(lookup)?, channel.parse().ok()?)
        }
        ["surface_load", geometry, bytes] => Op::SurfaceLoad(Geometry::from_name(geometry)?, bytes.parse().ok()?),
        ["surface_store", geometry, bytes] => Op::SurfaceStore(Geometry::from_name(geometry)?, bytes.parse().ok()?),
        ["sub_group", "barrier"] => Op::SubGroup(Collective::Barrier),
        ["sub_group", "shuffle"] => Op::SubGroup(Collective::Shuffle),
        ["reduce", op, cluster] => Op::SubGroup(Collective::Reduce(Binary::from_name(op)?, cluster.parse().ok()?)),
        ["inclusive_scan", op] => Op::SubGroup(Collective::InclusiveScan(Binary::from_name(op)?)),
        ["exclusive_scan", op] => Op::SubGroup(Collective::ExclusiveScan(Binary::from_name(op)?)),
        ["look_up_byte", entries] => Op::LookUpByte(entries.parse().ok()?),
        ["extract", lane] => Op::Extract(lane.parse().ok()?),
        ["insert", lane] => Op::Insert(lane.parse().ok()?),
        ["widen", op, half] => Op::Widen(Convert::from_name(op)?, Half::from_name(half)?),
        ["narrow", op] => Op::Narrow(Convert::from_name(op)?),
        [axis, dimension] => Op::Query(Query::Axis(Axis::from_name(axis)?, dimension.parse().ok()?)),
        _ => return None,
    })
}
