//! *Prepared form*: the IR between [`prepare`](crate::prepare) and [`emit`](crate::emit).
//!
//! It is [scalar](Form::Scalar) or [component](Form::Components) form, the code of one work-item, with these changes:
//!
//! - A load or store may be [indexed](crate::prepare::index): a `gather` or `scatter` of one lane, which is always set,
//!   with an `i32` index.
//! - The only queries are those that the loops around a tile can answer: `lane`, `group_id`, `local_size`, `frame`,
//!   `sub_group_local_id`, `tile_item` and `tile_items`.
//! - Functions take and return nothing, since values pass through the frame. None ends in a fault.
//! - A `copy` or `fill` may have [further operands](crate::prepare::bulk). There is no `in_space`.
//!
//! Once it has been cut into [regions](crate::regions) it has no barriers either. Debug builds verify both stages.

use weft_ir::analysis::Cfg;
use weft_ir::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    WithBarriers,
    InRegions,
}

pub fn debug_verify(func: &Function, stage: Stage) {
    if cfg!(debug_assertions)
        && let Err(problem) = verify(func, stage)
    {
        panic!("a function is not in prepared form: {problem}");
    }
}

fn verify(func: &Function, stage: Stage) -> Result<(), String> {
    func.verify_with(|value| objection(func, value, stage).map(String::from)).map_err(|error| error.to_string())?;
    if !func.params().is_empty() || func.result != Type::VOID {
        return Err(format!("{} takes or returns a value", func.name));
    }
    if Cfg::new(func).order.iter().any(|&block| matches!(func[block].terminator, Terminator::Fault(_))) {
        return Err(format!("{} can end in a fault", func.name));
    }
    Ok(())
}

fn objection(func: &Function, value: Value, stage: Stage) -> Option<&'static str> {
    let Inst { op, ty, ref args, .. } = func[value];
    match op {
        Op::Gather(..) | Op::Scatter(..) => {
            let is_indexed = func.as_const(args[1]) == Some(1) && func.ty(args[args.len() - 1]) == Type::I32;
            (!is_indexed).then_some("needs one lane, which is set, and an `i32` index")
        }
        Op::Query(Query::Axis(Axis::Lane | Axis::GroupId | Axis::LocalSize, _)) => None,
        Op::Query(Query::Fact(Fact::Frame | Fact::SubGroupLocalId | Fact::TileItem | Fact::TileItems)) => None,
        Op::Query(_) | Op::InSpace(_) => Some("should have been replaced"),
        Op::Call(_) if !args.is_empty() || ty != Type::VOID => Some("passes a value outside the frame"),
        Op::Barrier if stage == Stage::InRegions => Some("stands within a region"),
        _ => Form::Components.objection(func, value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GLOBAL: Access = Access::new(Space::Global);

    /// What is wrong with a function that `fill` has written, given the frame's address.
    fn problem(stage: Stage, fill: impl FnOnce(&mut Builder<'_>, Value) -> Value) -> String {
        let mut func = Function::new("f", Type::VOID);
        let entry = func.add_block();
        let mut b = Builder::new(&mut func, entry);
        let frame = b.query(Query::Fact(Fact::Frame));
        fill(&mut b, frame);
        verify(&func, stage).err().unwrap_or_default()
    }

    #[test]
    fn an_indexed_access_is_always_set_and_has_a_narrow_index() {
        let gather = |is_set: bool, index: Type| {
            problem(Stage::InRegions, |b, frame| {
                let operands = [frame, b.bool(is_set), b.int(index, 3)];
                b.inst(Op::Gather(GLOBAL, 4), Type::F32, &operands)
            })
        };
        assert_eq!(gather(true, Type::I32), "");
        assert!(gather(false, Type::I32).contains("needs one lane"));
        assert!(gather(true, Type::I64).contains("needs one lane"));
    }

    #[test]
    fn a_region_has_no_barrier() {
        let barrier = |stage| problem(stage, |b, _| b.inst(Op::Barrier, Type::VOID, &[]));
        assert_eq!(barrier(Stage::WithBarriers), "");
        assert!(barrier(Stage::InRegions).contains("within a region"));
    }

    #[test]
    fn what_preparation_removes_is_refused() {
        let stage = Stage::WithBarriers;
        assert!(problem(stage, |b, _| b.query(Query::Axis(Axis::GlobalId, 0))).contains("replaced"));
        assert!(problem(stage, |b, frame| b.load(GLOBAL, Type::F32.by(3), frame)).contains("has a type"));
        assert!(problem(stage, |b, frame| b.inst(Op::Call(Func::new(0)), Type::VOID, &[frame])).contains("frame"));
        assert!(problem(stage, |b, _| b.func.add_param(Function::ENTRY, Type::I32)).contains("takes or returns"));
        let faults = problem(stage, |b, frame| {
            b.terminate(Terminator::Fault(Fault::Unreachable));
            frame
        });
        assert!(faults.contains("fault"));
    }
}
