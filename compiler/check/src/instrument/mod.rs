//! Rewrites each instruction of a flattened kernel. [`memory`] and [`shortcuts`] have the accesses, and [`group`] the ids
//! and collectives.
//!
//! Beside a value of the source there may be two more: the number of its [object](crate::provenance), and the
//! [tag](crate::definedness) that says whether it comes from unwritten memory. A block gets parameters for those too.

mod group;
mod memory;
mod shortcuts;

use crate::definedness::{Definedness, attribute, reads_of, stores_of_padding, tag_type};
use crate::interface::{Registers, Routine, Site, SiteKind, Tables, UNWRITTEN, Use, read_at};
use crate::notes::{Note, Notes, variable_name};
use crate::objects::Objects;
use crate::pauses::{Position, Schedule, loop_over_items};
use crate::provenance::{Provenance, Source};
use smallvec::smallvec;
use std::mem::offset_of;
use weft_ir::*;
use weft_spirv::ArgumentKind;

/// For what does not change during a call.
const FIXED: Access = Access::new(Space::Launch);

struct Instrumenter<'a> {
    b: Builder<'a>,
    module: &'a Module,
    notes: &'a Notes,
    strict: bool,
    objects: Objects<'a>,
    provenance: Provenance,
    definedness: Definedness,
    schedule: &'a Schedule,
    /// The addresses that some compare-exchange is on.
    exchanged: EntitySet<Value>,
    /// The values that must come from written memory, whether or not they are used.
    reads: EntitySet<Value>,
    /// The stores that may only move a structure's padding.
    padding: EntitySet<Value>,
    tables: Tables,
    /// The addresses of the [`Registers`], and of the work-item's memory.
    registers: Value,
    item: Value,
    /// The object of each pointer whose [`Source`] is `Computed`.
    computed: SecondaryMap<Value, PackedOption<Value>>,
    renames: Renames,
    /// The note about the next access or barrier.
    note: Option<Value>,
    /// The block of the flattened kernel that is being rewritten.
    source_block: Block,
    /// For each pause, the block that follows it and its place in the schedule.
    resumes: Vec<(Block, Position)>,
}

pub fn instrument(
    func: &mut Function,
    module: &Module,
    notes: &Notes,
    arguments: &[ArgumentKind],
    strict: bool,
) -> Tables {
    let head = func.split_block(Function::ENTRY, 0);
    func.split_block(head, 0);
    let is_collective =
        |inst: Value| matches!(func[inst].op, Op::SubGroup(_)) || notes.of(func, inst) == Some(Note::WholeSubGroup);
    let schedule = Schedule::new(func, is_collective);
    let mut tables = Tables::default();
    let objects = Objects::new(func, module, notes, arguments, &mut tables);
    let provenance = Provenance::new(func, &schedule.cfg, notes, &objects, strict);
    let definedness = Definedness::new(func, &schedule.cfg, notes, &objects);
    let reads = if strict { reads_of(func, &schedule.cfg, notes) } else { EntitySet::new() };
    let padding = if strict { EntitySet::new() } else { stores_of_padding(func) };
    let mut exchanged = EntitySet::new();
    let exchanges = func.insts().filter(|&inst| matches!(func[inst].op, Op::Atomic(Atomic::CompareExchange, ..)));
    exchanged.extend(exchanges.map(|inst| func[inst].args[0]));

    let mut b = Builder::new(func, Function::ENTRY);
    let registers = b.query(Query::Fact(Fact::Host));
    b.block = head;
    let item = call(&mut b, registers, Routine::Next, &[]);
    let instrumenter = Instrumenter {
        b,
        module,
        notes,
        strict,
        objects,
        provenance,
        definedness,
        schedule: &schedule,
        exchanged,
        reads,
        padding,
        tables,
        registers,
        item,
        computed: SecondaryMap::new(),
        renames: Renames::default(),
        note: None,
        source_block: Function::ENTRY,
        resumes: Vec::new(),
    };
    instrumenter.run(head)
}

fn load_fixed(b: &mut Builder, base: Value, offset: usize) -> Value {
    let address = b.ptr_add_imm(base, offset as i64);
    b.load(FIXED, Type::I64, address)
}

fn call(b: &mut Builder, registers: Value, routine: Routine, operands: &[Value]) -> Value {
    let offset = offset_of!(Registers, routines) + size_of::<u64>() * routine as usize;
    let mut args: Values = smallvec![load_fixed(b, registers, offset), registers];
    args.extend(operands.iter().map(|&operand| b.resize(operand, Scalar::I64, false)));
    b.inst(Op::CallHost, Type::I64, &args)
}

impl Instrumenter<'_> {
    fn run(mut self, head: Block) -> Tables {
        let blocks = &self.schedule.cfg.order[2..];
        blocks.iter().for_each(|&block| self.add_parameters(block));
        blocks.iter().for_each(|&block| self.rewrite_block(block));

        let Self { b: Builder { func, .. }, mut tables, renames, resumes, item, .. } = self;
        func.rename(&renames);
        let mut ranked: Vec<usize> = (0..resumes.len()).collect();
        ranked.sort_by_key(|&index| &resumes[index].1);
        (0..).zip(ranked).for_each(|(rank, index)| tables.pauses[index].rank = rank);
        let blocks: Vec<Block> = resumes.iter().map(|&(block, _)| block).collect();
        loop_over_items(func, head, &blocks, item, &mut tables.item_bytes);
        for bytes in [&mut tables.item_bytes, &mut tables.local_bytes] {
            *bytes = bytes.checked_next_multiple_of(tables.alignment).unwrap_or(u64::MAX);
        }
        // The sites keep the calls that led to them. The optimizer starts a table of its own.
        func.values.values_mut().for_each(|inst| inst.location.inlined_at = None.into());
        tables
    }

    fn is_computed(&self, value: Value) -> bool {
        self.provenance.of(self.b.func, value) == Source::Computed
    }

    fn add_parameters(&mut self, block: Block) {
        for param in self.b.func[block].params.clone() {
            if self.is_computed(param) {
                self.computed[param] = self.b.func.add_param(block, Type::I32).into();
            }
            if self.definedness.is_doubtful(param) {
                let ty = tag_type(self.b.ty(param));
                self.definedness.set(param, self.b.func.add_param(block, ty));
            }
        }
    }

    fn rewrite_block(&mut self, block: Block) {
        let mut terminator = std::mem::replace(&mut self.b.func[block].terminator, Terminator::Return(None));
        self.source_block = block;
        self.b.block = block;
        for inst in std::mem::take(&mut self.b.func[block].insts) {
            self.locate(inst);
            self.rewrite(inst);
            self.follow(inst);
            if self.reads.contains(inst) {
                self.require_written(&[inst], Use::Operand);
            }
        }
        if let Some(condition) = terminator.operand() {
            self.locate(condition);
            self.require_written(&[condition], Use::Condition);
        }
        let last = self.b.block;
        for edge in terminator.edges_mut() {
            self.b.block = last;
            self.pass_companions(edge);
            if self.schedule.cfg.is_back_edge(block, edge.to) {
                *edge = self.end_iteration(edge).into();
            }
        }
        self.b.func[last].terminator = terminator;
    }

    /// An instruction without a place keeps that of the last one that had any.
    fn locate(&mut self, inst: Value) {
        let location = self.b.func[inst].location;
        if location.is_known() {
            self.b.location = location;
        }
    }

    fn pass_companions(&mut self, edge: &mut Edge) {
        for position in 0..edge.args.len() {
            let (param, arg) = (self.b.func[edge.to].params[position], edge.args[position]);
            if self.computed[param].is_some() {
                edge.args.push(self.object(arg));
            }
            if self.definedness.is_doubtful(param) {
                edge.args.push(self.definedness.lanes(&mut self.b, arg));
            }
        }
    }

    /// A block that leads to the back edge, unless the checker has the work-item give up.
    fn end_iteration(&mut self, back: &Edge) -> Block {
        let [first, ask, give_up, repeat] = [(); 4].map(|()| self.b.func.add_block());
        self.b.func[ask].hint = Hint::Cold;
        self.b.func[give_up].hint = Hint::Cold;
        self.b.block = first;
        let flag = self.register(offset_of!(Registers, has_skipped));
        let flag = self.b.load(crate::pauses::MEMORY, Type::I64, flag);
        let is_fine = self.b.compare_imm(Compare::Eq, flag, 0);
        self.b.branch(is_fine, repeat, ask);
        self.b.block = ask;
        let answer = self.call(Routine::Overtime, &[]);
        let may_go_on = self.b.compare_imm(Compare::Eq, answer, 0);
        self.b.branch(may_go_on, repeat, give_up);
        self.b.block = repeat;
        self.meet_before(back.to);
        self.b.terminate(Terminator::Jump(back.clone()));
        first
    }

    fn rewrite(&mut self, inst: Value) {
        let Inst { op, ref args, .. } = self.b.func[inst];
        match op {
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) => self.access(inst),
            Op::Copy(..) | Op::Fill(_) => self.transfer(inst),
            Op::Slot(_) | Op::Global(_) => self.place(inst),
            Op::InSpace(space) => self.in_space(inst, space),
            Op::Cast(..) => self.renames.insert(inst, args[0]),
            Op::Prefetch => {}
            Op::Query(query) => self.query(inst, query),
            Op::Barrier => self.barrier(),
            Op::SubGroup(collective) => self.collective(inst, collective),
            Op::Fence(ordering) => {
                let site = self.site(SiteKind::Fence(ordering));
                self.call(Routine::Fence, &[site]);
                self.keep(inst);
            }
            Op::Call(_) if let Some(note) = self.notes.of(self.b.func, inst) => self.take_note(inst, note),
            Op::Call(callee) => {
                self.check_texel(inst, callee);
                self.keep(inst);
            }
            _ => self.keep(inst),
        }
    }

    fn take_note(&mut self, inst: Value, note: Note) {
        let Inst { ty, args, .. } = self.b.func[inst].clone();
        match note {
            Note::Temporary => {}
            Note::Member => unreachable!("flattening has taken it out"),
            Note::BarrierFlags | Note::Atomic | Note::LegacyAtomic | Note::Volatile => self.note = Some(inst),
            Note::OnlyValues => self.note = Some(inst).filter(|_| self.strict),
            Note::WholeSubGroup => self.require_whole_sub_group(),
            Note::Variable => {
                let object = self.object(args[0]);
                self.call(Routine::Declare, &[object]);
            }
            Note::Unwritten => {
                self.definedness.set(inst, self.b.int(tag_type(ty), UNWRITTEN.into()));
                self.renames.insert(inst, self.b.int(ty, 0));
            }
            Note::Read => {
                self.renames.insert(inst, args[0]);
                if !self.definedness.is_doubtful(inst) {
                    return;
                }
                let [variable, size, offset] = [1, 2, 3].map(|at| self.b.func.as_const(args[at]).unwrap_or(0));
                let name = variable_name(self.module, Func::new(variable as usize));
                let read = read_at(self.add_site(SiteKind::Variable { name, size, offset, bytes: ty.bytes() }));
                let tag = self.definedness.lanes(&mut self.b, args[0]);
                self.definedness.set(inst, attribute(&mut self.b, tag, read));
            }
        }
    }

    fn keep(&mut self, inst: Value) {
        self.b.func[self.b.block].insts.push(inst);
    }

    /// Computes the tag and the object of an instruction, if it needs them and has none yet.
    fn follow(&mut self, inst: Value) {
        let Inst { op, args, .. } = self.b.func[inst].clone();
        if self.definedness.is_doubtful(inst) && !self.definedness.has_tag(inst) {
            self.definedness.propagate(&mut self.b, inst);
        }
        if !self.is_computed(inst) || self.computed[inst].is_some() {
            return;
        }
        let object = match op {
            Op::PtrAdd if self.provenance.leaps.contains(inst) => {
                let old = self.object(args[0]);
                self.find(inst, old)
            }
            Op::PtrAdd | Op::Cast(..) => self.object(args[0]),
            _ if self.notes.of(self.b.func, inst) == Some(Note::Read) => self.object(args[0]),
            Op::Select => {
                let [yes, no] = [1, 2].map(|position| self.object(args[position]));
                self.b.select(args[0], yes, no)
            }
            _ => {
                let none = self.b.int(Type::I32, 0);
                self.find(inst, none)
            }
        };
        self.computed[inst] = object.into();
    }

    fn object(&mut self, pointer: Value) -> Value {
        match self.provenance.of(self.b.func, pointer) {
            Source::Known(object) => self.b.int(Type::I32, object.into()),
            _ => self.computed[pointer].expand().unwrap_or_else(|| self.b.int(Type::I32, 0)),
        }
    }

    fn find(&mut self, address: Value, otherwise: Value) -> Value {
        let object = self.call(Routine::Find, &[address, otherwise]);
        self.b.convert(Convert::Wrap, Scalar::I32, object)
    }

    /// Emits `rare` for when the condition does not hold, and gives its result or else `usual`.
    fn unless(&mut self, condition: Value, usual: &[Value], rare: impl FnOnce(&mut Self) -> Values) -> Values {
        let (merge, results) = self.b.block_like(usual);
        let otherwise = self.b.func.add_block();
        self.b.func[otherwise].hint = Hint::Cold;
        self.b.branch(condition, Edge::new(merge, usual), otherwise);
        self.b.block = otherwise;
        let values = rare(self);
        self.b.jump(merge, &values);
        self.b.block = merge;
        results
    }

    fn require_written(&mut self, values: &[Value], purpose: Use) {
        let tag = self.definedness.whole(&mut self.b, values);
        if self.b.func.as_const(tag) != Some(0) {
            let site = self.site(SiteKind::Use(purpose));
            let is_written = self.b.compare_imm(Compare::Eq, tag, 0);
            self.unless(is_written, &[], |this| {
                this.call(Routine::Misuse, &[site, tag]);
                smallvec![]
            });
        }
    }

    fn add_site(&mut self, kind: SiteKind) -> u32 {
        self.tables.sites.push(Site { location: self.b.location, kind });
        self.tables.sites.len() as u32 - 1
    }

    /// The same, as a constant.
    fn site(&mut self, kind: SiteKind) -> Value {
        let site = self.add_site(kind);
        self.b.int(Type::I32, site.into())
    }

    /// The address of a field of the [`Registers`].
    fn register(&mut self, offset: usize) -> Value {
        self.b.ptr_add_imm(self.registers, offset as i64)
    }

    fn call(&mut self, routine: Routine, operands: &[Value]) -> Value {
        call(&mut self.b, self.registers, routine, operands)
    }
}
