//! How each slot is used.

use smallvec::SmallVec;
use weft_ir::analysis::{Cfg, split_offset};
use weft_ir::*;

/// Copying or filling a larger slot value by value would take too much code.
const MAX_COPIED_BYTES: u64 = 512;
const MAX_FILLED_BYTES: u64 = 2048;

#[derive(Clone, Copy)]
pub struct Pointer {
    pub slot: Slot,
    /// Unless it is only known at run time.
    pub offset: Option<i32>,
}

/// The bytes that a load or a store covers, and the type that it sees them as. An `i32` may stand for fewer bytes.
#[derive(Clone, Copy, PartialEq)]
pub struct Span {
    pub start: i64,
    pub end: i64,
    pub ty: Type,
}

impl Span {
    pub fn size(self) -> i64 {
        self.end - self.start
    }

    pub fn shifted(self, by: i64) -> Self {
        Self { start: self.start + by, end: self.end + by, ..self }
    }

    pub fn has_ends_of(self, other: Self) -> bool {
        (self.start, self.end) == (other.start, other.end)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn lane_size(self) -> i64 {
        self.size() / i64::from(self.ty.lanes)
    }

    /// The span of each lane. A scalar has one.
    pub fn lanes(self) -> impl Iterator<Item = Self> + Clone {
        let first = Self { end: self.start + self.lane_size(), ty: self.ty.lane(), ..self };
        (0..self.ty.lanes.into()).map(move |lane: i64| first.shifted(lane * first.size()))
    }
}

#[derive(Clone, Default)]
pub struct SlotUse {
    /// Its address is put to some use that is not an access.
    pub escapes: bool,
    /// Some access is not at a constant offset, or is a large copy.
    pub needs_memory: bool,
    pub is_read: bool,
    pub is_copied_from: bool,
    writes: u32,
    /// Unchanging memory that one write copies over the whole of it.
    original: Option<Original>,
    /// Sorted, and no two with the same ends.
    pub spans: SmallVec<[Span; 1]>,
}

/// An offset into a kernel's argument or a constant variable.
#[derive(Clone, Copy)]
pub struct Original {
    pub base: Op,
    pub offset: i64,
    pub space: Space,
}

impl SlotUse {
    pub fn original(&self) -> Option<Original> {
        self.original.filter(|_| self.writes == 1)
    }

    pub fn add_span(&mut self, span: Span) {
        // Of two views of the same bytes, the one in words makes the fewest shifts, and floats the fewest bitcasts.
        let rank = |span: Span| (span.lane_size().min(4), span.ty.is_vector(), span.ty.is_float());
        match self.spans.binary_search_by_key(&(span.start, span.end), |known| (known.start, known.end)) {
            Ok(at) if rank(span) > rank(self.spans[at]) => self.spans[at] = span,
            Ok(_) => {}
            Err(at) => self.spans.insert(at, span),
        }
    }
}

pub struct Uses {
    pub pointers: SecondaryMap<Value, Option<Pointer>>,
    pub slots: SecondaryMap<Slot, SlotUse>,
    /// The copies between constant offsets of slots: their two ends, and their size.
    pub links: Vec<([(Slot, i64); 2], i64)>,
}

impl Uses {
    pub fn new(func: &Function, cfg: &Cfg) -> Self {
        let mut this = Self { pointers: SecondaryMap::new(), slots: SecondaryMap::new(), links: Vec::new() };
        this.pointers.resize(func.values.len());
        this.slots.resize(func.slots.len());
        for &block in &cfg.order {
            for &inst in &func[block].insts {
                let understood = this.visit(func, inst);
                func[inst].args[understood..].iter().for_each(|&arg| this.escape(arg));
            }
            func[block].terminator.uses().for_each(|value| this.escape(value));
        }
        this
    }

    fn escape(&mut self, value: Value) {
        if let Some(pointer) = self.pointers[value] {
            self.slots[pointer.slot].escapes = true;
        }
    }

    /// Returns how many of the first operands are addresses that do not escape.
    fn visit(&mut self, func: &Function, inst: Value) -> usize {
        let Inst { op, ty, ref args, .. } = func[inst];
        match op {
            Op::Slot(slot) => {
                self.pointers[inst] = Some(Pointer { slot, offset: Some(0) });
                0
            }
            Op::Cast(..) => {
                self.pointers[inst] = self.pointers[args[0]];
                1
            }
            Op::PtrAdd | Op::Binary(Binary::Add) => {
                let Some(Pointer { slot, offset }) = self.pointers[args[0]] else { return 0 };
                let step = func.as_signed(args[1]).and_then(|step| i32::try_from(step).ok());
                if step.is_none() && op != Op::PtrAdd {
                    return 0;
                }
                let offset = offset.zip(step).and_then(|(offset, step)| offset.checked_add(step));
                self.pointers[inst] = Some(Pointer { slot, offset });
                1
            }
            // Nothing can watch a slot that does not escape, so `volatile` means nothing.
            Op::Load(access) | Op::Store(access) => {
                let Some(Pointer { slot, offset }) = self.pointers[args[0]] else { return 1 };
                let (slot, stored) = (&mut self.slots[slot], args.get(1));
                if stored.is_some() {
                    slot.writes += 1
                } else {
                    slot.is_read = true
                }
                let ty = stored.map_or(ty, |&value| func.ty(value));
                match offset.map(i64::from) {
                    Some(start) => slot.add_span(Span { start, end: start + i64::from(access.bytes(ty)), ty }),
                    None => slot.needs_memory = true,
                }
                1
            }
            Op::Copy(..) | Op::Fill(_) => self.visit_bulk(func, op, args),
            Op::InSpace(_) => 1,
            _ => 0,
        }
    }

    fn visit_bulk(&mut self, func: &Function, op: Op, args: &[Value]) -> usize {
        let size = func.as_const(args[2]);
        let ends = [self.pointers[args[0]], self.pointers[args[1]]];
        for Pointer { slot, offset } in ends.into_iter().flatten() {
            let most = if matches!(op, Op::Fill(_)) { MAX_FILLED_BYTES } else { MAX_COPIED_BYTES };
            let small = size.is_some_and(|size| size.max(func[slot].size) <= most);
            self.slots[slot].needs_memory |= offset.is_none() || !small;
        }
        if let Some(Pointer { slot, offset }) = ends[0] {
            self.slots[slot].writes += 1;
            let (base, from) = split_offset(func, args[1]);
            if let (Op::Copy(_, space), base @ (Op::Argument(_) | Op::Global(_))) = (op, func[base].op)
                && space.is_read_only()
                && (offset, size) == (Some(0), Some(func[slot].size))
            {
                self.slots[slot].original = Some(Original { base, offset: from, space });
            }
        }
        if let Some(Pointer { slot, .. }) = ends[1] {
            self.slots[slot].is_read = true;
            self.slots[slot].is_copied_from = true;
        }
        if let [Some(to), Some(from)] = ends.map(|end| end.and_then(|end| Some((end.slot, i64::from(end.offset?)))))
            && let Some(size @ ..=MAX_COPIED_BYTES) = size
        {
            self.links.push(([to, from], size as i64));
        }
        2
    }
}
