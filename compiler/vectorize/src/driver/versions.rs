//! Gives a region a version for each small span of its [butterflies](crate::analysis::Butterfly), and picks one to run.

use super::Part;
use super::tile_loops::{Bounds, run_items};
use crate::analysis::{Butterfly, Uniform};
use crate::components::has_vectors;
use crate::emit::Context;
use crate::plan::{Planner, Preference};
use crate::regions::Busy;
use crate::{Frame, Remark};
use weft_ir::*;

/// The spans below a register's lanes get a version at once, since they would need gathers. A hot kernel also gets one
/// for those below this, at which the guesses of a wide tile fail.
const HOT_SPAN_LIMIT: u16 = 32;

pub struct Versions {
    span: Uniform,
    /// Where the span meets the id.
    location: Location,
    /// Each with the span that it is for.
    pub parts: Vec<(u64, Part)>,
}

impl Versions {
    /// Gives nothing unless the region has a butterfly, and may run in lanes.
    pub fn plan(
        planner: &Planner<'_>,
        func: &Function,
        busy: Option<&Busy>,
        owns_private_memory: bool,
        frame: &mut Frame,
    ) -> Option<Self> {
        let is_scalar = matches!(planner.request.style.preference, Preference::Plain | Preference::Scalar);
        if planner.machine.lanes == 1 || is_scalar || has_vectors(func) {
            return None;
        }
        let butterfly = Butterfly::all(func).into_iter().next()?;
        let span = Uniform::of(func, butterfly.span)?;
        let version = |bits: u64| {
            let mut func = func.clone();
            let mut renames = Renames::default();
            renames.insert(butterfly.span, func.constant(func.ty(butterfly.span), bits));
            func.rename(&renames);
            weft_opt::clean_up(&mut func);
            let (body, plan) = planner.plan(func, busy, owns_private_memory);
            (bits, Part { busy: busy.cloned(), ..Part::new(body, plan, frame) })
        };
        let limit = if planner.request.style.allows_large_tiles { HOT_SPAN_LIMIT } else { planner.machine.lanes };
        Some(Self {
            span,
            location: func[butterfly.mixer].location,
            parts: (0..limit.ilog2()).map(|exponent| butterfly.bits_for(exponent)).map(version).collect(),
        })
    }

    pub fn remark(&self) -> Remark {
        let text = format!("index has a span, and its {} smallest get code of their own", self.parts.len());
        Remark { location: self.location, text }
    }
}

/// Runs a region over the box: the version for its span if it has one, and else the region itself.
pub fn run_region(b: &mut Builder<'_>, region: &Part, context: Context<'_>, bounds: Bounds) {
    let Some(Versions { span, parts, .. }) = &region.versions else { return run_items(b, region, context, bounds) };
    let span = span.emit(b, &|b, op| context.answer(b, op));
    let done = b.func.add_block();
    for (bits, version) in parts {
        let matches = b.compare_imm(Compare::Eq, span, *bits as i64);
        let [chosen, otherwise] = [(); 2].map(|()| b.func.add_block());
        b.branch(matches, chosen, otherwise);
        b.block = chosen;
        run_items(b, version, context, bounds);
        b.jump(done, &[]);
        b.block = otherwise;
    }
    run_items(b, region, context, bounds);
    b.jump(done, &[]);
    b.block = done;
}
