//! Runs a grid, one block after another. Each thread runs alone until it must wait, and the last thread goes first. So a
//! collective with a wrong mask gives a wrong result or a deadlock.

use super::*;
use crate::Outcome;
use crate::array::View;
use crate::memory::Allocations;
use std::sync::{LazyLock, Mutex};
use std::time::Instant;
use weft_cuda::cu::{ERROR_ILLEGAL_ADDRESS, ERROR_MISALIGNED_ADDRESS};

const WARP: usize = 32;
/// How many statements a thread runs before another gets a turn.
const TURN: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    /// At a barrier or a collective.
    Waiting,
    Exited,
}

struct Thread {
    registers: Vec<u64>,
    local: Vec<u8>,
    next: usize,
    returns: Vec<usize>,
    state: State,
}

impl Thread {
    /// What a handle and its coordinates name.
    fn view(&self, geometry: &str, operands: &[Register]) -> (View, [u32; 3]) {
        let coordinates: Vec<u32> = operands[1..].iter().map(|&register| self.registers[register] as u32).collect();
        View::find(self.registers[operands[0]], geometry, &coordinates)
    }
}

struct Block<'a> {
    program: &'a Program,
    allocations: Allocations,
    parameters: &'a [u8],
    shared: Vec<u8>,
}

/// Each position in a box, with the first coordinate changing fastest.
fn positions([x, y, z]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..z).flat_map(move |k| (0..y).flat_map(move |j| (0..x).map(move |i| [i, j, k])))
}

impl Program {
    pub fn run(&self, grid: [u32; 3], size: [u32; 3], shared_bytes: u32, parameters: &[u8]) -> Outcome {
        let shared = vec![0xa5; SHARED_START as usize + shared_bytes as usize];
        let mut block = Block { program: self, allocations: Allocations::now(), parameters, shared };
        let (registers, local) = (&self.registers, vec![0xa5; self.local_bytes]);
        let new_thread = |_| Thread {
            registers: registers.clone(),
            local: local.clone(),
            next: 0,
            returns: Vec::new(),
            state: State::Exited,
        };
        let mut threads: Vec<Thread> = positions(size).map(new_thread).collect();
        for place in positions(grid) {
            for ((index, thread), id) in threads.iter_mut().enumerate().zip(positions(size)) {
                let special = [id, size, place, grid].into_iter().flatten().chain([(index % WARP) as u32]);
                thread.registers.iter_mut().zip(special).for_each(|(register, value)| *register = value.into());
                (thread.next, thread.state) = (self.entry, State::Running);
                thread.returns.clear();
            }
            block.run(&mut threads)?;
        }
        Ok(())
    }
}

impl Block<'_> {
    fn run(&mut self, threads: &mut [Thread]) -> Outcome {
        let statements = &self.program.statements;
        while threads.iter().any(|thread| thread.state != State::Exited) {
            threads.iter_mut().rev().try_for_each(|thread| self.take_turn(thread))?;
            threads.chunks_mut(WARP).for_each(|warp| (0..warp.len()).for_each(|lane| meet(statements, warp, lane)));
            if threads.iter().all(|thread| thread.state != State::Running) {
                for thread in threads.iter_mut().filter(|thread| thread.state == State::Waiting) {
                    assert!(matches!(statements[thread.next].action, Action::Barrier), "a collective waits for ever");
                    (thread.next, thread.state) = (thread.next + 1, State::Running);
                }
            }
        }
        Ok(())
    }

    fn take_turn(&mut self, thread: &mut Thread) -> Outcome {
        static ATOMICS: Mutex<()> = Mutex::new(());
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        for _ in 0..TURN {
            if thread.state != State::Running {
                break;
            }
            let Statement { guard, action, operands } = &self.program.statements[thread.next];
            thread.next += 1;
            if guard.is_some_and(|(register, wanted)| (thread.registers[register] != 0) != wanted) {
                continue;
            }
            let source = |index: usize| operands.get(index).map_or(0, |&register| thread.registers[register]);
            let sources = [source(1), source(2), source(3)];
            match action {
                Action::Compute(function) => thread.registers[operands[0]] = function(sources),
                &Action::Load(address) => {
                    let lanes = self.bytes(thread, address, operands.len())?.chunks(address.lane_bytes);
                    operands.iter().zip(lanes).for_each(|(&register, lane)| thread.registers[register] = read(lane));
                }
                &Action::Store(address) => {
                    let lanes = self.bytes(thread, address, operands.len())?.chunks_mut(address.lane_bytes);
                    operands.iter().zip(lanes).for_each(|(&register, lane)| write(lane, thread.registers[register]));
                }
                Action::Atomic(address, function) => {
                    let (bytes, _alone) = (self.bytes(thread, *address, 1)?, ATOMICS.lock());
                    thread.registers[operands[0]] = read(bytes);
                    write(bytes, function([read(bytes), sources[0], sources[1]]));
                }
                Action::Texture(geometry, lookup) => {
                    let (view, place) = thread.view(geometry, &operands[4..]);
                    let texel = match *lookup {
                        Lookup::Fetch { as_integers } => view.fetch(&self.allocations, place, as_integers)?,
                        Lookup::Filter => view.filter(&self.allocations, place)?,
                    };
                    operands.iter().zip(texel).for_each(|(&register, bits)| thread.registers[register] = bits.into());
                }
                &Action::SurfaceLoad(ref geometry, bytes) => {
                    thread.registers[operands[0]] = read(self.surface(thread.view(geometry, &operands[1..]), bytes)?);
                }
                &Action::SurfaceStore(ref geometry, bytes) => {
                    let (place, words) = operands.split_at(operands.len() - bytes.div_ceil(4));
                    let lanes = self.surface(thread.view(geometry, place), bytes)?.chunks_mut(4);
                    words.iter().zip(lanes).for_each(|(&register, lane)| write(lane, thread.registers[register]));
                }
                Action::ReadTimer => thread.registers[operands[0]] = EPOCH.elapsed().as_nanos() as u64,
                &Action::Branch(label) => thread.next = self.program.labels[label],
                &Action::Call(label) => {
                    thread.returns.push(std::mem::replace(&mut thread.next, self.program.labels[label]))
                }
                Action::Return if let Some(caller) = thread.returns.pop() => thread.next = caller,
                Action::Return | Action::Exit => thread.state = State::Exited,
                Action::Barrier | Action::Warp(_) => (thread.next, thread.state) = (thread.next - 1, State::Waiting),
            }
        }
        Ok(())
    }

    /// Like those of [`Self::bytes`], they are used at once.
    fn surface<'b>(&self, (view, place): (View, [u32; 3]), bytes: usize) -> Outcome<&'b mut [u8]> {
        // SAFETY: they are within an array.
        Ok(unsafe {
            std::slice::from_raw_parts_mut(self.allocations.reach(view.address(place, bytes)?, bytes)?, bytes)
        })
    }

    /// The bytes of an access. They are used at once, while all that they may be in is alive.
    fn bytes<'b>(&mut self, thread: &mut Thread, address: Address, lanes: usize) -> Outcome<&'b mut [u8]> {
        let (size, sum) = (address.lane_bytes * lanes, thread.registers[address.base].wrapping_add(address.offset));
        let generic = if address.window == 0 { sum } else { address.window | sum & !WINDOW_MASK };
        if !generic.is_multiple_of(size as u64) {
            return Err(ERROR_MISALIGNED_ADDRESS);
        }
        let offset = (generic & !WINDOW_MASK) as usize;
        let within = |start: *const u8, length| {
            (offset + size <= length).then(|| start.cast_mut().wrapping_add(offset)).ok_or(ERROR_ILLEGAL_ADDRESS)
        };
        let start = match generic & WINDOW_MASK {
            SHARED_WINDOW if offset >= SHARED_START as usize => within(self.shared.as_mut_ptr(), self.shared.len()),
            LOCAL_WINDOW => within(thread.local.as_mut_ptr(), thread.local.len()),
            PARAMETER_WINDOW => within(self.parameters.as_ptr(), self.parameters.len()),
            TABLE_WINDOW => within(self.program.tables.as_ptr(), self.program.tables.len()),
            _ => self.allocations.reach(generic as usize, size),
        };
        // SAFETY: they are within one of the kernel's memories, of which it writes only those that it may.
        Ok(unsafe { std::slice::from_raw_parts_mut(start?, size) })
    }
}

fn read(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

fn write(bytes: &mut [u8], value: u64) {
    bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
}

/// Does the collective that a thread waits at, if all in its mask that have not exited wait there with the same mask.
fn meet(statements: &[Statement], warp: &mut [Thread], lane: usize) {
    let (State::Waiting, at) = (warp[lane].state, warp[lane].next) else { return };
    let Statement { action: Action::Warp(collective), operands, .. } = &statements[at] else { return };
    let mask_of = |thread: &Thread| thread.registers[operands[operands.len() - 1]] as u32;
    let mask = mask_of(&warp[lane]);
    assert!(mask >> lane & 1 == 1, "a thread is not in its own mask");
    let members = || (0..warp.len()).filter(|&other| mask >> other & 1 == 1 && warp[other].state != State::Exited);
    if !members()
        .all(|other| (warp[other].state, warp[other].next, mask_of(&warp[other])) == (State::Waiting, at, mask))
    {
        return;
    }
    let operand = |lane: usize, index: usize| warp[lane].registers[operands[index]] as u32 as u64;
    let result = |own: usize| match collective {
        Collective::Barrier => None,
        Collective::Ballot => Some(members().map(|other| operand(other, 1) << other).sum()),
        Collective::Shuffle => {
            let source = operand(own, 2) as usize % WARP;
            Some(if members().any(|member| member == source) { operand(source, 1) } else { 0xbad })
        }
        Collective::Reduce(function) => members().map(|other| operand(other, 1)).reduce(|x, y| function([x, y, 0])),
    };
    for (member, result) in members().map(|member| (member, result(member))).collect::<Vec<_>>() {
        let thread = &mut warp[member];
        result.inspect(|&value| thread.registers[operands[0]] = value);
        (thread.next, thread.state) = (at + 1, State::Running);
    }
}
