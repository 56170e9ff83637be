//! Register allocation, by regalloc2.

use crate::inst::{Base, Class, Inst, Length, Mem, Operand, Reg, Shape, Special};
use crate::machine::{Exit, Frame, Machine};
use crate::opcodes::{self, Span};
use regalloc2::{self as ra, Allocation, InstOrEdit, PReg, PRegSet, RegClass, VReg};
use smallvec::SmallVec;

const SLOT_BYTES: usize = 8;

fn class(class: Class) -> RegClass {
    [RegClass::Int, RegClass::Float, RegClass::Vector][class as usize]
}

fn vreg(reg: Reg) -> VReg {
    VReg::new(reg.number() as usize, class(reg.class()))
}

fn preg(reg: Reg) -> PReg {
    PReg::new(reg.number() as usize, class(reg.class()))
}

fn set(class: Class, bits: u32) -> PRegSet {
    (0..32).filter(|number| bits >> number & 1 != 0).fold(PRegSet::empty(), |set, n| set.with(preg(Reg::new(class, n))))
}

fn place(allocation: Allocation) -> Operand {
    match (allocation.as_reg(), allocation.as_stack()) {
        (Some(reg), _) => {
            Reg::new([Class::General, Class::Vector, Class::Mask][reg.class() as usize], reg.hw_enc() as u32).into()
        }
        (_, Some(slot)) => Mem::new(Base::Stack, (slot.index() * SLOT_BYTES) as i32).into(),
        _ => Operand::None,
    }
}

fn visit(inst: &mut Inst, mut each: impl FnMut(ra::Operand) -> Operand) {
    use ra::Operand as O;
    let special = inst.special;
    let double = matches!(special, Special::YieldsRax | Special::YieldsRdx);
    let mut field = |field: &mut Option<Reg>, pin: Option<Reg>, operand: &dyn Fn(VReg) -> O| {
        if let Some(reg) = *field {
            let operand = operand(vreg(reg));
            let pinned =
                |pin| O::new(vreg(reg), ra::OperandConstraint::FixedReg(preg(pin)), operand.kind(), operand.pos());
            *field = match each(pin.map_or(operand, pinned)) {
                Operand::Reg(reg) => Some(reg),
                _ => *field,
            };
        }
    };
    let is_tied = inst.tied.is_some();
    field(&mut inst.tied, (double || special == Special::Accumulator).then_some(Reg::RAX), &O::reg_use);
    let first_pin = if double { Some(Reg::RDX) } else { (special == Special::Count).then_some(Reg::RCX) };
    field(&mut inst.first, first_pin, &O::reg_use);
    field(&mut inst.mask, None, &O::reg_use);
    field(&mut inst.scratch, None, &O::reg_temp);
    let result_pin = match special {
        Special::YieldsRax | Special::Accumulator | Special::Call(_) => Some(Reg::RAX),
        Special::YieldsRdx => Some(Reg::RDX),
        _ => None,
    };
    field(&mut inst.result, result_pin, &|reg| match special {
        Special::Indexed => O::reg_def_at_start(reg),
        _ if is_tied => O::reg_reuse_def(reg, 0),
        _ => O::reg_def(reg),
    });
    match &mut inst.second {
        Operand::Mem(mem) => {
            field(&mut mem.index, None, &O::reg_use);
            if let Base::Reg(base) = &mut mem.base
                && let Operand::Reg(reg) = each(O::reg_use(vreg(*base)))
            {
                *base = reg;
            }
        }
        Operand::Reg(reg) => {
            let operand = if inst.opcode.span == Span::None { O::reg_use(vreg(*reg)) } else { O::any_use(vreg(*reg)) };
            if let place @ (Operand::Reg(_) | Operand::Mem(_)) = each(operand) {
                inst.second = place;
            }
        }
        Operand::None => {}
    }
}

struct View<'m> {
    machine: &'m Machine,
    insts: Vec<(u32, Option<u32>, u8)>,
    operands: Vec<ra::Operand>,
    ranges: Vec<ra::InstRange>,
    params: Vec<Vec<VReg>>,
    args: Vec<Vec<VReg>>,
    successors: Vec<SmallVec<[ra::Block; 2]>>,
    predecessors: Vec<SmallVec<[ra::Block; 2]>>,
    volatile: PRegSet,
}

impl ra::Function for View<'_> {
    fn num_insts(&self) -> usize {
        self.insts.len() - 1
    }
    fn num_blocks(&self) -> usize {
        self.ranges.len()
    }
    fn entry_block(&self) -> ra::Block {
        ra::Block::new(0)
    }
    fn block_insns(&self, block: ra::Block) -> ra::InstRange {
        self.ranges[block.index()]
    }
    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        &self.successors[block.index()]
    }
    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        &self.predecessors[block.index()]
    }
    fn block_params(&self, block: ra::Block) -> &[VReg] {
        &self.params[block.index()]
    }
    fn is_ret(&self, inst: ra::Inst) -> bool {
        self.insts[inst.index()].2 == 2
    }
    fn is_branch(&self, inst: ra::Inst) -> bool {
        self.insts[inst.index()].2 == 1
    }
    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[VReg] {
        &self.args[block.index()]
    }
    fn inst_operands(&self, inst: ra::Inst) -> &[ra::Operand] {
        &self.operands[self.insts[inst.index()].0 as usize..self.insts[inst.index() + 1].0 as usize]
    }
    fn inst_clobbers(&self, inst: ra::Inst) -> PRegSet {
        let Some(inst) = self.insts[inst.index()].1.map(|index| &self.machine.insts[index as usize]) else {
            return PRegSet::empty();
        };
        match inst.special {
            Special::YieldsRax => PRegSet::empty().with(preg(Reg::RDX)),
            Special::YieldsRdx => PRegSet::empty().with(preg(Reg::RAX)),
            Special::Call(_) => {
                let mut set = self.volatile;
                if inst.result.is_some() {
                    set.remove(preg(Reg::RAX));
                }
                set
            }
            _ => PRegSet::empty(),
        }
    }
    fn num_vregs(&self) -> usize {
        self.machine.virtual_registers as usize
    }
    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Float { self.machine.length.bytes() as usize / SLOT_BYTES } else { 1 }
    }
    fn is_block_cold(&self, block: ra::Block) -> bool {
        self.machine.blocks[block.index()].cold
    }
}

/// A copy between registers, or between a register and memory.
pub fn copy(to: Operand, from: Operand, length: Length) -> Option<Inst> {
    let forms = |reg: Reg| match reg.class() {
        Class::General => (opcodes::MOV, opcodes::MOV_STORE, Shape::WIDE),
        Class::Vector => (opcodes::VLOAD, opcodes::VSTORE, Shape::NARROW.of(length)),
        Class::Mask => (opcodes::KMOV, opcodes::KMOV_STORE, Shape::NARROW),
    };
    match (to, from) {
        (Operand::Reg(to), _) => Some(forms(to).0.unary(forms(to).2, from).to(to)),
        (_, Operand::Reg(from)) => Some(forms(from).1.binary(forms(from).2, from, to)),
        _ => None,
    }
}

pub fn allocate(machine: &mut Machine, avx512: bool) -> Result<Frame, String> {
    let (general, vectors, masks) = (0xFFEF, if avx512 { u32::MAX } else { 0xFFFF }, 0xFE);
    let preferred =
        [set(Class::General, general & !Reg::PRESERVED), set(Class::Vector, vectors), set(Class::Mask, masks)];
    let env = ra::MachineEnv {
        preferred_regs_by_class: preferred,
        non_preferred_regs_by_class: [set(Class::General, Reg::PRESERVED), PRegSet::empty(), PRegSet::empty()],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let count = machine.blocks.len();
    let mut view = View {
        machine,
        insts: Vec::new(),
        operands: Vec::new(),
        ranges: Vec::new(),
        params: Vec::new(),
        args: Vec::new(),
        successors: Vec::new(),
        predecessors: vec![SmallVec::new(); count],
        volatile: preferred[0] | preferred[1] | preferred[2],
    };
    for (index, block) in machine.blocks.iter().enumerate() {
        let start = view.insts.len();
        view.params.push(if index == 0 { Vec::new() } else { block.params.iter().map(|&reg| vreg(reg)).collect() });
        if index == 0 {
            view.insts.push((0, None, 0));
            let pins = block.params.iter().zip(Reg::ARGUMENTS);
            view.operands.extend(pins.map(|(&reg, pin)| ra::Operand::reg_fixed_def(vreg(reg), preg(pin))));
        }
        for at in block.insts.clone() {
            view.insts.push((view.operands.len() as u32, Some(at as u32), 0));
            visit(&mut machine.insts[at].clone(), |operand| {
                view.operands.push(operand);
                Operand::None
            });
            if let Special::Call(call) = machine.insts[at].special {
                let pins = machine.arguments[call as usize].iter().zip(Reg::ARGUMENTS);
                view.operands.extend(pins.map(|(&reg, pin)| ra::Operand::reg_fixed_use(vreg(reg), preg(pin))));
            }
        }
        view.insts.push((view.operands.len() as u32, None, if matches!(block.exit, Exit::Return(_)) { 2 } else { 1 }));
        if let Exit::Return(Some(reg)) = block.exit {
            view.operands.push(ra::Operand::reg_fixed_use(vreg(reg), preg(Reg::RAX)));
        }
        view.args.push(if let Exit::Jump(args) = &block.exit {
            args.iter().map(|&r| vreg(r)).collect()
        } else {
            vec![]
        });
        view.ranges.push(ra::InstRange::new(ra::Inst::new(start), ra::Inst::new(view.insts.len())));
        view.successors.push(block.successors.iter().map(|&to| ra::Block::new(to as usize)).collect());
        block.successors.iter().for_each(|&to| view.predecessors[to as usize].push(ra::Block::new(index)));
    }
    view.insts.push((view.operands.len() as u32, None, 0));
    let output = ra::run(&view, &env, &ra::RegallocOptions::default()).map_err(|error| error.to_string())?;

    let (mut insts, mut ranges) = (Vec::with_capacity(view.insts.len() + output.edits.len()), Vec::new());
    for index in 0..count {
        let start = insts.len();
        for item in output.block_insts_and_edits(&view, ra::Block::new(index)) {
            match item {
                InstOrEdit::Edit(&ra::Edit::Move { from, to }) => {
                    insts.extend(copy(place(to), place(from), machine.length))
                }
                InstOrEdit::Inst(at) => {
                    if let Some(index) = view.insts[at.index()].1 {
                        let (mut inst, mut places) = (machine.insts[index as usize], output.inst_allocs(at).iter());
                        visit(&mut inst, |_| places.next().map_or(Operand::None, |&next| place(next)));
                        insts.push(inst);
                    }
                }
            }
        }
        ranges.push(start..insts.len());
    }
    machine.blocks.iter_mut().zip(ranges).for_each(|(block, range)| block.insts = range);
    let results = insts.iter().filter_map(|inst| inst.result).filter(|reg| reg.class() == Class::General);
    let written = results.fold(0, |bits, reg| bits | 1 << reg.number());
    machine.insts = insts;
    Ok(Frame { spill_bytes: (output.num_spillslots * SLOT_BYTES) as u32, written })
}
