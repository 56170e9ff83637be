//! What a sweep needs to know about a function ahead of reading it.

use crate::alias::Spaces;
use crate::flow::{Flow, edge, has_cycle};
use crate::reducible::make_reducible;
use smallvec::SmallVec;
use weft_ir::analysis::{Cfg, use_counts};
use weft_ir::*;

pub struct Shape {
    pub cfg: Cfg,
    pub use_counts: SecondaryMap<Value, u32>,
    pub headers: SecondaryMap<Block, Option<Header>>,
    /// The number of instructions and blocks.
    pub size: usize,
}

#[derive(Clone)]
pub struct Header {
    /// What the loop may write.
    pub written: Spaces,
    /// For each parameter, whether a back edge changes it.
    pub varies: SmallVec<[bool; 16]>,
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
                let varies =
                    |(at, &param)| flow.back_edges(id).any(|back| edge(func, back).args.get(at) != Some(&param));
                let varies = func[data.header].params.iter().enumerate().map(varies).collect();
                headers[data.header] = Some(Header { written: all, varies });
            }
            cfg = flow.cfg;
        }
        let size = cfg.order.iter().map(|&block| func[block].insts.len() + 1).sum();
        Some(Self { use_counts: use_counts(func, &cfg), cfg, headers, size })
    }
}
