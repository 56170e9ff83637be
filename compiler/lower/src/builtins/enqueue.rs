//! Device-side enqueue. The host keeps the queues and the events, and kernels call its `__weft_host_device_*` functions.
//!
//! A queue or an event is a number of the host's. To enqueue, a work-item fills in a *request* of 64-bit words:
//!
//! | words | hold |
//! |---|---|
//! | 0..4 | The queue, the length and the address of the wait list, and whether an event is wanted. A marker has no more. |
//! | 4..14 | The range: its number of dimensions, then three offsets, three global sizes and three local sizes |
//! | 14.. | The size of each local argument |
//!
//! The answer is an error if it is negative, and else the event or zero.

use crate::body::{Body, Lowered, Origin};
use crate::groups::when;
use crate::memory::Pointer;
use crate::number::Number;
use smallvec::smallvec;
use weft_ir::{Binary, Compare, Hint, Scalar, Space, Type, Value, Values};
use weft_spirv::spirv::Op;
use weft_spirv::{BlockOperands, Id, Inst, Kernel, Kind, Result, invalid};

/// What the names of those functions start with.
pub const DEVICE_SIDE_PREFIX: &str = "__weft_host_device_";
const RANGE_WORDS: usize = 10;

impl<'m> Body<'_, 'm> {
    /// The kernel of a block. An image is the address of its description, so a captured one is replaced by the argument
    /// that describes it in this launch.
    pub fn block_kernel(&mut self, block: &Kernel) -> Result<()> {
        let mut taken = 0;
        let mut next = |b: &mut weft_ir::Builder| {
            taken += 1;
            Pointer::new(b.inst(weft_ir::Op::Argument(taken - 1), Type::I64, &[]), Space::Launch)
        };
        let (size, align) = (block.arguments[0].size, block.arguments[0].align);
        let captures = Pointer::private(self.slot(size, align));
        let given = next(&mut self.b);
        captures.copy(&mut self.b, given, size);
        for &offset in &block.captured_images {
            let image = next(&mut self.b).address;
            captures.offset(&mut self.b, offset).store(&mut self.b, Number::I64, image);
        }
        let mut parameters = self.spirv.parameters(block.function);
        if let Some(first) = parameters.next() {
            self.define(first, &[captures.address], Origin::Space(Space::Private))?;
        }
        for parameter in parameters {
            let address = next(&mut self.b).load(&mut self.b, Number::I64);
            self.define(parameter, &[address], Origin::Unknown)?;
        }
        self.lower_blocks(block.function)
    }

    pub fn device_enqueue(&mut self, inst: Inst<'m>) -> Lowered {
        let Inst { op, args, .. } = inst;
        Ok(Some(match op {
            _ if let Some(block) = inst.block_operands() => self.on_block(inst, block)?,
            Op::EnqueueMarker => {
                let (words, event) = self.request_header(args[0], &args[1..4])?;
                let request = self.in_memory(&words);
                let answer = self.ask_host("marker", Type::I64, &[request]);
                smallvec![self.status_of(answer, event)]
            }
            Op::BuildNDRange => self.build_range(args)?,
            Op::GetDefaultQueue => smallvec![self.ask_host("default_queue", Type::I64, &[])],
            Op::CreateUserEvent => smallvec![self.ask_host("user_event", Type::I64, &[])],
            Op::IsValidEvent => {
                let event = self.word(args[0])?;
                smallvec![self.is_event(event)]
            }
            Op::RetainEvent | Op::ReleaseEvent => {
                let event = self.word(args[0])?;
                self.ask_host(if op == Op::RetainEvent { "retain" } else { "release" }, Type::I64, &[event]);
                Values::new()
            }
            Op::SetUserEventStatus => {
                let operands = [self.word(args[0])?, self.integer(args[1], Number::I32, true)?];
                self.ask_host("set_status", Type::I64, &operands);
                Values::new()
            }
            Op::CaptureEventProfilingInfo => {
                let (event, times) = (self.word(args[0])?, self.pointer(args[2])?);
                let times = if self.program.options.notes { self.if_writable(times) } else { times.address };
                self.ask_host("capture_times", Type::I64, &[event, times]);
                Values::new()
            }
            _ => return Ok(None),
        }))
    }

    fn ask_host(&mut self, name: &str, result: Type, args: &[Value]) -> Value {
        let func = self.program.external(&format!("{DEVICE_SIDE_PREFIX}{name}"), result);
        self.b.inst(weft_ir::Op::Call(func), result, args)
    }

    fn word(&mut self, id: Id) -> Result<Value> {
        self.integer(id, Number::I64, false)
    }

    fn is_event(&mut self, event: Value) -> Value {
        let answer = self.ask_host("is_event", Type::I64, &[event]);
        self.b.compare_imm(Compare::Ne, answer, 0)
    }

    fn in_memory(&mut self, words: &[Value]) -> Value {
        let start = Pointer::private(self.slot(8 * words.len() as u64, 8));
        for (index, &word) in (0..).zip(words) {
            start.offset(&mut self.b, 8 * index).store(&mut self.b, Number::I64, word);
        }
        start.address
    }

    fn on_block(&mut self, Inst { op, args, ty, .. }: Inst<'m>, operands: BlockOperands) -> Result<Values> {
        let blocks = self.spirv.blocks();
        let index = blocks.binary_search_by_key(&operands.function, |block| block.function);
        let index = index.map_err(|_| invalid!("Op{op:?} needs the capability DeviceEnqueue"))?;
        let number = self.b.int(Type::I64, index as i64);
        if op == Op::EnqueueKernel {
            return Ok(smallvec![self.enqueue_block(args, operands, &blocks[index], number)?]);
        }
        let sub_group = self.ask_host("sub_group_size", Type::I32, &[number]);
        let items = if let Op::GetKernelNDrangeSubGroupCount | Op::GetKernelNDrangeMaxSubGroupSize = op {
            let words = self.range_words(args[0])?;
            let range = self.in_memory(&words);
            self.ask_host("group_size", Type::I32, &[range])
        } else {
            self.ask_host("max_group_size", Type::I32, &[])
        };
        let answer = match op {
            Op::GetKernelWorkGroupSize => items,
            Op::GetKernelPreferredWorkGroupSizeMultiple | Op::GetKernelNDrangeMaxSubGroupSize => sub_group,
            Op::GetKernelLocalSizeForSubgroupCount => {
                let count = self.integer(args[0], Number::I32, false)?;
                let b = &mut self.b;
                let (most, size) = (b.binary(Binary::UDiv, items, sub_group), b.binary(Binary::Mul, count, sub_group));
                let (is_too_many, none) = (b.compare(Compare::ULt, most, count), b.int(Type::I32, 0));
                b.select(is_too_many, none, size)
            }
            _ => {
                let b = &mut self.b;
                let slack = b.binary_imm(Binary::Add, sub_group, -1);
                let rounded = b.binary(Binary::Add, items, slack);
                b.binary(Binary::UDiv, rounded, sub_group)
            }
        };
        let to = self.number(self.spirv.ty(ty)?)?;
        Ok(smallvec![Number::I32.resize(&mut self.b, answer, to, false)])
    }

    /// The flags are not passed on, since a child never starts before its parent has ended.
    fn enqueue_block(&mut self, args: &[Id], operands: BlockOperands, block: &Kernel, number: Value) -> Result<Value> {
        let locals = block.arguments.len() - 1 - block.captured_images.len();
        if operands.local_sizes.len() != locals {
            return Err(invalid!(
                "a block with {locals} local arguments is given {} sizes",
                operands.local_sizes.len()
            ));
        }
        let (mut words, event) = self.request_header(args[0], &args[3..6])?;
        words.extend(self.range_words(args[2])?);
        for &size in operands.local_sizes {
            let (ty, values) = self.value_or_pointee(size)?;
            let number = self.number(ty)?;
            words.push(number.resize(&mut self.b, values[0], Number::I64, false));
        }
        let (request, captures) = (self.in_memory(&words), self.pointer(operands.captures)?.address);
        let [size, locals] = [block.arguments[0].size, locals as u64].map(|count| self.b.int(Type::I64, count as i64));
        let answer = self.ask_host("enqueue", Type::I64, &[request, number, captures, size, locals]);
        Ok(self.status_of(answer, event))
    }

    /// Where SPIR-V has a range or a size, llvm-spirv gives a pointer to one.
    fn value_or_pointee(&mut self, id: Id) -> Result<(&'m weft_spirv::Type, Values)> {
        if !matches!(self.entry(id)?.ty.kind, Kind::Pointer { .. }) {
            return self.typed(id);
        }
        let (ty, pointer) = (self.pointee(id)?, self.pointer(id)?);
        Ok((ty, self.load(ty, pointer)?))
    }

    /// Also gives where the event goes. `events` are the length of the wait list, the list, and that place.
    fn request_header(&mut self, queue: Id, events: &[Id]) -> Result<(Vec<Value>, Pointer)> {
        let (queue, count) = (self.word(queue)?, self.word(events[0])?);
        let (list, event) = (self.pointer(events[1])?, self.pointer(events[2])?);
        let list = if self.program.options.notes { self.if_readable(list, count) } else { list.address };
        let is_wanted = self.b.compare_imm(Compare::Ne, event.address, 0);
        let [yes, no] = [1, 0].map(|word| self.b.int(Type::I64, word));
        Ok((vec![queue, count, list, self.b.select(is_wanted, yes, no)], event))
    }

    /// Stores the event of an answer, if it has one, and gives what the built-in function returns.
    fn status_of(&mut self, answer: Value, event: Pointer) -> Value {
        let b = &mut self.b;
        let (zero, is_wanted) = (b.int(Type::I64, 0), b.compare_imm(Compare::Ne, event.address, 0));
        let has_event = b.compare(Compare::SLt, zero, answer);
        let stores = b.binary(Binary::And, is_wanted, has_event);
        when(b, stores, |b| event.store(b, Number::I64, answer));
        let status = b.binary(Binary::SMin, answer, zero);
        b.resize(status, Scalar::I32, false)
    }

    fn range_words(&mut self, range: Id) -> Result<Values> {
        let (_, values) = self.value_or_pointee(range)?;
        if values.len() != RANGE_WORDS || values.iter().any(|&value| !matches!(self.b.ty(value), Type::I32 | Type::I64))
        {
            return Err(invalid!("%{range} is no range"));
        }
        Ok(values.into_iter().map(|value| self.b.resize(value, Scalar::I64, false)).collect())
    }

    fn build_range(&mut self, args: &[Id]) -> Result<Values> {
        let (global, local, offset) = (self.values(args[0])?, self.values(args[1])?, self.values(args[2])?);
        let zero = self.b.int(Type::I64, 0);
        let mut range: Values = smallvec![self.b.int(Type::I32, global.len() as i64)];
        for sizes in [offset, global, local] {
            range.extend((0..3).map(|axis| sizes.get(axis).copied().unwrap_or(zero)));
        }
        Ok(range)
    }

    /// The checker does not see the host's accesses. So a checked kernel first reads its wait list itself, and passes null
    /// unless that gave events. A read that is refused gives zero.
    fn if_readable(&mut self, list: Pointer, count: Value) -> Value {
        let is_event = self.program.external(&format!("{DEVICE_SIDE_PREFIX}is_event"), Type::I64);
        let b = &mut self.b;
        let [has_length, has_address] = [count, list.address].map(|word| b.compare_imm(Compare::Ne, word, 0));
        let (is_read, zero) = (b.binary(Binary::And, has_length, has_address), b.int(Type::I64, 0));
        b.if_else(is_read, Hint::None, |b, is_read| {
            if !is_read {
                return smallvec![list.address];
            }
            let ended = b.do_while(&[zero, zero], |b, state| {
                let event = list.element(b, state[0], 8).load(b, Number::I64);
                let answer = b.inst(weft_ir::Op::Call(is_event), Type::I64, &[event]);
                let next = b.binary_imm(Binary::Add, state[0], 1);
                let (is_valid, has_more) =
                    (b.compare_imm(Compare::Ne, answer, 0), b.compare(Compare::ULt, next, count));
                (b.binary(Binary::And, is_valid, has_more), smallvec![next, answer])
            });
            let are_valid = b.compare_imm(Compare::Ne, ended[1], 0);
            smallvec![b.select(are_valid, list.address, zero)]
        })[0]
    }

    /// The same for the two times that the host will write: the kernel writes there, and sees whether that stays.
    fn if_writable(&mut self, times: Pointer) -> Value {
        let b = &mut self.b;
        let [mark, null] = [-1, 0].map(|word| b.int(Type::I64, word));
        let kept = [0, 8].map(|offset| {
            let time = times.offset(b, offset);
            time.store(b, Number::I64, mark);
            time.load(b, Number::I64)
        });
        let both = b.binary(Binary::And, kept[0], kept[1]);
        let is_writable = b.compare(Compare::Eq, both, mark);
        b.select(is_writable, times.address, null)
    }
}
