//! What a sweep needs to know about a function ahead of reading it.

use crate::alias::Spaces;
use crate::flow::{Flow, has_cycle};
use crate::reducible::make_reducible;
use crate::simplify::{Bounds, Counter, Test};
use smallvec::SmallVec;
use weft_ir::analysis::{Cfg, Induction, Loop, edge, use_counts};
use weft_ir::*;

/// A loop's counters are looked for in this many of its tests.
const MAX_TESTS: usize = 4;

pub struct Shape {
    pub cfg: Cfg,
    pub use_counts: SecondaryMap<Value, u32>,
    pub headers: SecondaryMap<Block, Option<Box<Header>>>,
    /// The number of instructions and blocks.
    pub size: usize,
}

#[derive(Clone)]
pub struct Header {
    /// What the loop may write.
    pub written: Spaces,
    /// For each parameter, whether a back edge changes it.
    pub varies: SmallVec<[bool; 16]>,
    /// With their positions among the parameters.
    pub counters: SmallVec<[(usize, Counter); 1]>,
    /// The parameters that the back edges keep within bounds whatever they were, as `(x + 1) & 255` does.
    pub confined: SmallVec<[(usize, Bounds); 1]>,
}

impl Shape {
    /// Makes the function reducible if it is not.
    pub fn new(func: &mut Function) -> Self {
        Self::of_reducible(func).unwrap_or_else(|| {
            make_reducible(func);
            Self::new(func)
        })
    }

    fn of_reducible(func: &Function) -> Option<Self> {
        let mut cfg = Cfg::new(func);
        let mut headers = SecondaryMap::new();
        if has_cycle(&cfg) {
            let flow = Some(Flow::new(cfg)).filter(|flow| flow.loops.is_reducible())?;
            let mut written = SecondaryMap::<_, Spaces>::new();
            for (id, data) in flow.loops.loops.iter().rev() {
                let own = data.blocks.iter().filter(|&&block| flow.loops.innermost(block) == Some(id));
                let insts = own.flat_map(|&block| &func[block].insts);
                let all = insts.fold(written[id], |all, &inst| all | Spaces::written_by(func[inst].op));
                if let Some(parent) = data.parent {
                    written[parent] = written[parent] | all;
                }
                headers[data.header] = Some(Box::new(Header::new(func, &flow, id, all)));
            }
            cfg = flow.cfg;
        }
        let size = cfg.order.iter().map(|&block| func[block].insts.len() + 1).sum();
        Some(Self { use_counts: use_counts(func, &cfg), cfg, headers, size })
    }
}

impl Header {
    fn new(func: &Function, flow: &Flow, id: Loop, written: Spaces) -> Self {
        let mut tests = SmallVec::<[(Value, Test); 4]>::new();
        for (condition, (_, exit)) in flow.tests(func, id).take(MAX_TESTS) {
            let holds = exit == 1;
            let both = func[condition].op == Op::Binary(if holds { Binary::And } else { Binary::Or });
            let parts = if both { &func[condition].args[..] } else { &[condition] };
            tests.extend(parts.iter().filter_map(|&part| Test::of_operands(func, part, holds)).flatten());
        }
        let params = func[flow.loops[id].header].params.iter().enumerate();
        let varies = |(position, &param): (usize, &Value)| {
            flow.back_edges(id).any(|back| edge(func, back).args[position] != param)
        };
        let counter = |induction: Induction| {
            let step = induction.constant_step(func).filter(|&step| step != 0 && !induction.is_pointer(func))?;
            let (lead, test) = tests.iter().find_map(|&(tested, test)| Some((induction.lead(func, tested)?, test)))?;
            Some((induction.position, Counter { step, test, lead }))
        };
        let confined = |(position, &param): (usize, &Value)| {
            let passed = flow.back_edges(id).map(|back| Bounds::of_operation(func, edge(func, back).args[position]));
            Some((position, passed.reduce(Bounds::union).filter(|&bounds| bounds != Bounds::any(func.ty(param)))?))
        };
        Self {
            written,
            confined: params.clone().filter_map(confined).collect(),
            varies: params.map(varies).collect(),
            counters: flow.inductions(func, id).filter_map(counter).collect(),
        }
    }
}
