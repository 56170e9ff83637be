//! Runs one work-item of a function in work-item form.

use std::collections::HashMap;
use weft_ir::*;

/// The kernel's arguments: two global buffers, which may be one, and then a struct by value.
pub const BUFFER_BYTES: usize = 256;
pub const STRUCT_BYTES: usize = 64;
pub const LOCAL_ID: Query = Query::Axis(Axis::LocalId, 0);

/// Each space has its own range of addresses.
const SPACE_SHIFT: u32 = 40;

pub struct Launch {
    pub buffers: [Vec<u8>; 2],
    pub aliased: bool,
    pub by_value: Vec<u8>,
    pub local_id: u64,
}

/// The buffers at each barrier and at the end, and how the work-item ended.
#[derive(Debug, PartialEq)]
pub struct Trace {
    snapshots: Vec<Vec<u8>>,
    fault: Option<Fault>,
}

struct Machine<'a> {
    module: &'a Module,
    launch: &'a Launch,
    spaces: HashMap<Space, Vec<u8>>,
    arguments: Vec<u64>,
    globals: Vec<u64>,
    snapshots: Vec<Vec<u8>>,
}

pub fn run(module: &Module, entry: Func, launch: &Launch) -> Trace {
    let (spaces, arguments, globals, snapshots) = Default::default();
    let mut machine = Machine { module, launch, spaces, arguments, globals, snapshots };
    let [first, second] = launch.buffers.each_ref().map(|bytes| machine.allocate(Space::Global, bytes));
    let second = if launch.aliased { first } else { second };
    for bytes in [&first.to_le_bytes()[..], &second.to_le_bytes(), &launch.by_value] {
        let address = machine.allocate(Space::Launch, bytes);
        machine.arguments.push(address);
    }
    for global in module.globals.values() {
        let address = machine.allocate(global.space, &global.bytes);
        machine.globals.push(address);
    }
    let fault = machine.call(entry, &[]).err();
    machine.snapshot();
    Trace { snapshots: machine.snapshots, fault }
}

fn space_of(address: u64) -> Space {
    Space::ALL[(address >> SPACE_SHIFT) as usize - 1]
}

impl Machine<'_> {
    fn allocate(&mut self, space: Space, bytes: &[u8]) -> u64 {
        let memory = self.spaces.entry(space).or_default();
        memory.extend(bytes);
        (space as u64 + 1) << SPACE_SHIFT | (memory.len() - bytes.len()) as u64
    }

    fn snapshot(&mut self) {
        self.snapshots.push(self.spaces[&Space::Global].clone());
    }

    fn bytes(&mut self, claimed: Space, address: u64, size: u64) -> &mut [u8] {
        let space = space_of(address);
        let fits =
            claimed == space || claimed == Space::Generic || (claimed, space) == (Space::Constant, Space::Launch);
        assert!(fits, "a {claimed} access to {space} memory");
        let start = (address & ((1 << SPACE_SHIFT) - 1)) as usize;
        &mut self.spaces.get_mut(&space).unwrap()[start..start + size as usize]
    }

    fn load(&mut self, access: Access, ty: Type, address: u64) -> u64 {
        let bytes = self.bytes(access.space, address, access.lane_bytes(ty).into());
        bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }

    fn store(&mut self, access: Access, ty: Type, address: u64, value: u64) {
        let bytes = self.bytes(access.space, address, access.lane_bytes(ty).into());
        bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
    }

    fn call(&mut self, func: Func, args: &[u64]) -> Result<u64, Fault> {
        let func = &self.module[func];
        let slots: Vec<u64> =
            func.slots.values().map(|slot| self.allocate(Space::Private, &vec![0xa5; slot.size as usize])).collect();
        let mut values: Vec<u64> = func.values.keys().map(|value| func.as_const(value).unwrap_or(0)).collect();
        let read = |values: &[u64], list: &[Value]| list.iter().map(|value| values[value.index()]).collect::<Vec<_>>();
        let (mut block, mut args) = (Function::ENTRY, args.to_vec());
        loop {
            func[block].params.iter().zip(args).for_each(|(param, arg)| values[param.index()] = arg);
            for &inst in &func[block].insts {
                values[inst.index()] = self.execute(func, inst, &read(&values, &func[inst].args), &slots)?;
            }
            let edge = match &func[block].terminator {
                Terminator::Jump(edge) => edge,
                Terminator::Branch(condition, edges) => &edges[1 - values[condition.index()] as usize],
                Terminator::Return(result) => return Ok(result.map_or(0, |result| values[result.index()])),
                Terminator::Fault(fault) => return Err(*fault),
            };
            (block, args) = (edge.to, read(&values, &edge.args));
        }
    }

    fn execute(&mut self, func: &Function, inst: Value, args: &[u64], slots: &[u64]) -> Result<u64, Fault> {
        let Inst { op, ty, args: ref operands, .. } = func[inst];
        match op {
            Op::Slot(slot) => return Ok(slots[slot.index()]),
            Op::Global(global) => return Ok(self.globals[global.index()]),
            Op::Argument(index) => return Ok(self.arguments[index as usize]),
            Op::Query(LOCAL_ID) => return Ok(self.launch.local_id),
            Op::InSpace(space) => return Ok((space_of(args[0]) == space).into()),
            Op::Call(callee) => return self.call(callee, args),
            Op::Load(access) => return Ok(self.load(access, ty, args[0])),
            Op::Atomic(Atomic::Update(op), space, _) => {
                let old = self.load(Access::new(space), ty, args[0]);
                self.store(
                    Access::new(space),
                    ty,
                    args[0],
                    eval::lane(Op::Binary(op), ty, ty, &[old, args[1]]).unwrap(),
                );
                return Ok(old);
            }
            Op::Store(access) => self.store(access, func.ty(operands[1]), args[0], args[1]),
            Op::Fill(space) => self.bytes(space, args[0], args[2]).fill(args[1] as u8),
            Op::Copy(to, from) => {
                let bytes = self.bytes(from, args[1], args[2]).to_vec();
                self.bytes(to, args[0], args[2]).copy_from_slice(&bytes);
            }
            Op::Barrier => self.snapshot(),
            _ => return Ok(eval::lane(op, ty, func.ty(operands[0]), args).unwrap()),
        }
        Ok(0)
    }
}
