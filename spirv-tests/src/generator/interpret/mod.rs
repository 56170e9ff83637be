//! Runs a generated program directly from its tree. This shares nothing with the driver.
//!
//! It also decides whether a program has one right result. A race, a barrier that not all reach together, an access
//! out of bounds, a read of an undefined value and a signed overflow are each a [`Flaw`]. So neither the builder nor
//! the shrinker has to be careful.

mod arithmetic;
mod atomic;
mod code;
mod evaluate;
mod memory;

use std::ptr;

use super::tree::*;
use crate::case::{Argument, Launch};
use code::{Action, Code};
use evaluate::Undefined;
use memory::{Memory, Pointer};

/// How many instructions all work-items together may run.
const STEP_LIMIT: usize = 800_000;

/// Why a program has no one right result. The addresses serve only to find the node again.
pub enum Flaw {
    Value(*const Expr),
    Statement(*const Statement),
    Program,
}

/// The flaws that checked mode looks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Bug {
    OutOfBounds,
    Race,
    Divergence,
    Unwritten,
}

impl Flaw {
    fn of(statement: &Statement, undefined: Undefined) -> Self {
        undefined.map_or(Self::Statement(statement), |value| Self::Value(value))
    }
}

/// The final contents of the program's buffers.
pub fn run(program: &Program) -> Result<Vec<Vec<u8>>, Flaw> {
    let code = Code::new(program).ok_or(Flaw::Program)?;
    run_on(&mut Machine::new(program, &code))
}

/// The program's first flaw, if that is one that a checker must find.
pub fn bug_in(program: &Program) -> Option<Bug> {
    let code = Code::new(program)?;
    let mut machine = Machine::new(program, &code);
    run_on(&mut machine).err().and(machine.memory.bug)
}

fn run_on(machine: &mut Machine<'_>) -> Result<Vec<Vec<u8>>, Flaw> {
    let counts = std::array::from_fn(|axis| machine.range.global[axis].div_ceil(machine.range.local[axis]));
    for (arguments, times) in machine.program.runs() {
        machine.arguments = arguments;
        machine.run_setup().map_err(|_| Flaw::Program)?;
        for _ in 0..times {
            machine.launch_count += 1;
            machine.memory.begin_launch();
            points(counts).try_for_each(|id| machine.run_group(id))?;
        }
    }
    Ok(machine.buffers.iter().map(|&buffer| machine.memory.contents(buffer)).collect())
}

/// Every point of a box, in the order of their linear ids.
fn points([width, height, depth]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..width * height * depth).map(move |index| [index % width, index / width % height, index / width / height])
}

fn initialize(memory: &mut Memory, object: Pointer, variable: &Variable) {
    memory.reset(object, variable.initial.first().map(|_| 0));
    memory.initialize(object, variable.initial.iter().flat_map(|&bits| variable.ty.scalar().bytes(bits)));
}

struct Range {
    global: [usize; 3],
    /// Without groups, each work-item is taken as one.
    local: [usize; 3],
    offset: [usize; 3],
    has_groups: bool,
}

impl Range {
    fn of(launch: &Launch) -> Self {
        let padded = |extents: &[usize], rest| std::array::from_fn(|axis| extents.get(axis).copied().unwrap_or(rest));
        let (global, local, offset) = (padded(&launch.global, 1), padded(&launch.local, 1), padded(&launch.offset, 0));
        Self { global, local, offset, has_groups: !launch.local.is_empty() }
    }
}

#[derive(Default)]
struct WorkGroup {
    id: [usize; 3],
    size: [usize; 3],
}

struct WorkItem {
    index: usize,
    local_id: [usize; 3],
    /// Each running function and the instruction that it is at. Empty once the kernel has returned.
    frames: Vec<(usize, usize)>,
    /// How often each of [`Code::loops`] has gone round since it was entered.
    iterations: Vec<usize>,
}

impl WorkItem {
    fn function(&self) -> usize {
        self.frames.last().map_or(0, |frame| frame.0)
    }

    fn position(&self) -> Option<usize> {
        self.frames.last().map(|frame| frame.1)
    }

    fn advance(&mut self) {
        self.frames.last_mut().into_iter().for_each(|frame| frame.1 += 1);
    }
}

struct Machine<'a> {
    program: &'a Program,
    code: &'a Code<'a>,
    arguments: &'a [Argument],
    range: Range,
    group: WorkGroup,
    memory: Memory,
    buffers: Vec<Pointer>,
    globals: Vec<Pointer>,
    /// The kernel's local arrays and local arguments, by variable.
    local_memory: Vec<Pointer>,
    /// For each function, where its variables are in a work-item's private memory. With no recursion, that is fixed.
    offsets: Vec<Vec<usize>>,
    private_memory: Vec<Pointer>,
    steps: usize,
    /// The launches of the kernel so far, the current one included.
    launch_count: u64,
    /// Whether a denormal has no one value, because the driver may flush it.
    refuses_denormals: bool,
}

impl<'a> Machine<'a> {
    fn new(program: &'a Program, code: &'a Code<'a>) -> Self {
        let (range, mut memory) = (Range::of(&program.launch), Memory::default());
        let buffers = program.buffers.iter().map(|Buffer { memory: buffer, .. }| {
            let object = memory.allocate(buffer.bytes.len(), true);
            memory.initialize(object, buffer.bytes.iter().copied());
            object
        });
        let buffers = buffers.collect();
        let globals = program.globals.iter().map(|variable| {
            let object = memory.allocate(program.size_of(variable.ty), true);
            initialize(&mut memory, object, variable);
            object
        });
        let globals = globals.collect();
        let variables = program.functions[program.functions.len() - 1].variables.iter().enumerate();
        let local_sizes = variables.map(|(index, variable)| match (variable.ty, program.launch.arguments.get(index)) {
            (Type::Array(Space::Local, ..), _) => program.size_of(variable.ty),
            (_, Some(&Argument::Local(size))) => size,
            _ => 0,
        });
        let local_memory = local_sizes.map(|size| memory.allocate(size, true)).collect();
        let mut size = 0;
        let mut place = |variable: &Variable| {
            let offset = size;
            size += if let Type::Array(Space::Local, ..) = variable.ty { 0 } else { program.size_of(variable.ty) };
            offset
        };
        let offsets = program.functions.iter().map(|function| function.variables.iter().map(&mut place).collect());
        let offsets = offsets.collect();
        let private_memory = points(range.local).map(|_| memory.allocate(size, false)).collect();
        let group = WorkGroup::default();
        Self {
            program,
            code,
            arguments: &[],
            range,
            group,
            memory,
            buffers,
            globals,
            local_memory,
            offsets,
            private_memory,
            steps: 0,
            launch_count: 0,
            refuses_denormals: program.flushes_denormals,
        }
    }

    fn variable(&self, item: &WorkItem, function: usize, variable: usize) -> Pointer {
        match self.program.functions[function].variables[variable].ty {
            Type::Array(Space::Local, ..) => self.local_memory[variable],
            ty => self.private_memory[item.index]
                .part(self.offsets[function][variable], self.program.size_of(ty))
                .expect("private memory has room for every variable"),
        }
    }

    /// Drivers agree on how sub-groups are formed only if none could span two rows of a group.
    fn sub_group_size(&self) -> Option<usize> {
        let size = self.program.sub_group_size;
        let [row, rest @ ..] = self.group.size;
        (rest == [1, 1] || row.is_multiple_of(size)).then_some(size)
    }

    fn run_setup(&mut self) -> Result<(), Undefined<'a>> {
        self.memory.begin_launch();
        self.memory.begin_group(&self.local_memory);
        let mut item = self.start(0, [0; 3]);
        for store in &self.program.setup {
            let pointer = self.lanes(&item, &store.operands[0])?;
            self.finish(&mut item, store, pointer)?;
        }
        Ok(())
    }

    fn run_group(&mut self, id: [usize; 3]) -> Result<(), Flaw> {
        let Range { global, local, .. } = self.range;
        let size = std::array::from_fn(|axis| local[axis].min(global[axis] - id[axis] * local[axis]));
        self.group = WorkGroup { id, size };
        self.memory.begin_group(&self.local_memory);
        let mut items: Vec<_> = points(size).enumerate().map(|(index, local_id)| self.start(index, local_id)).collect();
        loop {
            items.iter_mut().try_for_each(|item| self.run_until_waiting(item))?;
            let mut has_met = false;
            for sub_group in items.chunks_mut(self.program.sub_group_size) {
                has_met |= self.meet(sub_group, Group::Sub)?;
            }
            if !has_met && !self.meet(&mut items, Group::Work)? {
                return Ok(());
            }
        }
    }

    fn start(&mut self, index: usize, local_id: [usize; 3]) -> WorkItem {
        let mut item = WorkItem { index, local_id, frames: Vec::new(), iterations: vec![0; self.code.loops.len()] };
        let kernel = self.program.functions.len() - 1;
        self.enter(&mut item, kernel);
        for (number, argument) in self.arguments.iter().enumerate() {
            let parameter = self.variable(&item, kernel, number);
            let object = match *argument {
                Argument::Value(ref bytes) => {
                    self.memory.initialize(parameter, bytes.iter().copied());
                    continue;
                }
                Argument::Memory(buffer) => self.buffers[buffer],
                _ => self.local_memory[number],
            };
            self.memory.initialize(parameter, object.to_bits().to_le_bytes());
        }
        item
    }

    fn enter(&mut self, item: &mut WorkItem, function: usize) {
        for (number, variable) in self.program.functions[function].variables.iter().enumerate() {
            if !matches!(variable.ty, Type::Array(Space::Local, ..)) {
                let object = self.variable(item, function, number);
                initialize(&mut self.memory, object, variable);
            }
        }
        let body = &self.code.functions[function];
        for (range, count) in self.code.loops.iter().zip(&mut item.iterations) {
            *count *= usize::from(!body.contains(range.start()));
        }
        item.frames.push((function, *body.start()));
    }

    /// Runs a work-item to its end, or to a statement that needs its neighbours.
    fn run_until_waiting(&mut self, item: &mut WorkItem) -> Result<(), Flaw> {
        self.memory.work_item = item.index as u32;
        while let Some(position) = item.position() {
            self.steps += 1;
            match self.code.instructions[position] {
                _ if self.steps > STEP_LIMIT => return Err(Flaw::Program),
                Some((Statement { kind: StatementKind::Barrier | StatementKind::Collective(..), .. }, _)) => break,
                Some((statement, action)) => {
                    self.step(item, position, statement, action).map_err(|undefined| Flaw::of(statement, undefined))?;
                }
                None if self.program.functions[item.function()].result.is_some() => return Err(Flaw::Program),
                None => self.leave(item, [0; MAX_LANES]).map_err(|_| Flaw::Program)?,
            }
        }
        Ok(())
    }

    fn step(
        &mut self,
        item: &mut WorkItem,
        at: usize,
        statement: &'a Statement,
        action: Action<'a>,
    ) -> Result<(), Undefined<'a>> {
        let jump = match action {
            Action::Perform => return self.perform(item, statement),
            Action::Assign(value) => {
                let lanes = self.lanes(item, value)?;
                return self.finish(item, statement, lanes);
            }
            Action::Jump(mark) => Some(mark),
            Action::JumpUnless(condition, mark) => (self.value(item, condition, 0)? == 0).then_some(mark),
            Action::JumpIfEqual(value, label, mark) => (self.value(item, value, 0)? as i32 == label).then_some(mark),
        };
        let to = jump.map_or(at + 1, |mark| self.code.marks[mark]);
        if to <= at {
            for (range, count) in self.code.loops.iter().zip(&mut item.iterations) {
                if to <= *range.start() && *range.end() <= at {
                    *count = if *range.end() == at { *count + 1 } else { 0 };
                }
            }
        }
        item.frames.last_mut().into_iter().for_each(|frame| frame.1 = to);
        Ok(())
    }

    /// Gives the statement's target, if it has one, its value, and moves on.
    fn finish(
        &mut self,
        item: &mut WorkItem,
        statement: &'a Statement,
        lanes: [u64; MAX_LANES],
    ) -> Result<(), Undefined<'a>> {
        if let Some(target) = &statement.target {
            let place = self.place(item, target)?;
            self.store(place, target.ty, lanes)?;
        }
        item.advance();
        Ok(())
    }

    fn perform(&mut self, item: &mut WorkItem, statement: &'a Statement) -> Result<(), Undefined<'a>> {
        let operands = statement.operands.iter().map(|operand| self.lanes(item, operand));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        match statement.kind {
            StatementKind::Call(callee) => {
                self.enter(item, callee);
                let parameters = self.program.functions[callee].variables.iter().zip(operands).enumerate();
                for (number, (parameter, lanes)) in parameters {
                    self.store(self.variable(item, callee, number), parameter.ty, lanes)?;
                }
                Ok(())
            }
            StatementKind::Return => self.leave(item, operands.first().copied().unwrap_or_default()),
            _ => {
                let scalars: Vec<_> = operands.iter().map(|lanes| lanes[0]).collect();
                self.memory.atomic_reach = atomic::reach(statement);
                let result = self.synchronize(statement, &scalars).ok_or(None)?;
                self.memory.atomic_reach = [false; 2];
                self.finish(item, statement, [result; MAX_LANES])
            }
        }
    }

    fn leave(&mut self, item: &mut WorkItem, result: [u64; MAX_LANES]) -> Result<(), Undefined<'a>> {
        item.frames.pop();
        self.waiting_at(item).map_or(Ok(()), |call| self.finish(item, call, result))
    }

    fn waiting_at(&self, item: &WorkItem) -> Option<&'a Statement> {
        Some(self.code.instructions[item.position()?]?.0)
    }

    /// If any of `items` waits for a group of this kind, all must be at the same statement, through the same calls
    /// and in the same iterations. Performs it, and returns whether there was one.
    fn meet(&mut self, items: &mut [WorkItem], group: Group) -> Result<bool, Flaw> {
        let awaited = |statement: &&Statement| {
            matches!(statement.kind, StatementKind::Collective(Group::Sub, ..)) == (group == Group::Sub)
        };
        let Some(statement) = items.iter().filter_map(|item| self.waiting_at(item)).find(awaited) else {
            return Ok(false);
        };
        let first = &items[0];
        let is_with_first = |item: &WorkItem| {
            let is_around = |index: &usize| item.frames.iter().any(|frame| self.code.loops[*index].contains(&frame.1));
            let mut loops = (0..self.code.loops.len()).filter(is_around);
            item.frames == first.frames && loops.all(|index| item.iterations[index] == first.iterations[index])
        };
        let is_defined = self.range.has_groups && (group == Group::Work || self.sub_group_size().is_some());
        if !is_defined || !items.iter().all(is_with_first) {
            self.memory.bug = is_defined.then_some(Bug::Divergence);
            return Err(Flaw::Statement(ptr::from_ref(statement)));
        }
        if let StatementKind::Collective(_, collective, combine) = statement.kind {
            self.collect(items, statement, group, collective, combine)
                .map_err(|undefined| Flaw::of(statement, undefined))?;
        } else {
            self.memory.pass_barrier();
            items.iter_mut().for_each(WorkItem::advance);
        }
        Ok(true)
    }

    fn collect(
        &mut self,
        items: &mut [WorkItem],
        statement: &'a Statement,
        group: Group,
        collective: Collective,
        combine: Option<Combine>,
    ) -> Result<(), Undefined<'a>> {
        let (mut values, mut sources) = (Vec::new(), Vec::new());
        for item in items.iter() {
            self.memory.work_item = item.index as u32;
            for (operand, list) in statement.operands.iter().zip([&mut values, &mut sources]) {
                list.push(self.value(item, operand, 0)?);
            }
        }
        let scalar = statement.operands[0].ty.scalar();
        let mut prefixes = Vec::from_iter(combine.map(|combine| arithmetic::identity(combine, scalar)));
        for (index, &value) in values.iter().enumerate() {
            prefixes.extend(combine.map(|combine| arithmetic::combine(combine, scalar, prefixes[index], value)));
        }
        let reach = if group == Group::Work { self.group.size[0] } else { items.len() };
        for (index, item) in items.iter_mut().enumerate() {
            let result = match collective {
                Collective::Reduce => prefixes[values.len()],
                Collective::InclusiveScan => prefixes[index + 1],
                Collective::ExclusiveScan => prefixes[index],
                Collective::Any => values.iter().any(|&value| value != 0).into(),
                Collective::All => values.iter().all(|&value| value != 0).into(),
                Collective::Broadcast if sources[index] != sources[0] => return Err(None),
                Collective::Broadcast | Collective::Shuffle => {
                    *values[..reach].get(sources[index] as usize).ok_or(None)?
                }
            };
            self.memory.work_item = item.index as u32;
            self.finish(item, statement, [result; MAX_LANES])?;
        }
        Ok(())
    }
}
