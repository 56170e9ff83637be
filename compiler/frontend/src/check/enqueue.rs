//! The types and the built-in functions of device-side enqueue, and calls of blocks.
//!
//! These functions take blocks, or any number of arguments, so they are not in the tables of overloads. Each call becomes
//! one SPIR-V instruction, whose operands are put in order here.

use super::candidates::count_arguments;
use super::{Checker, Node};
use crate::AddressSpace;
use crate::builtins::{Action, Instruction};
use crate::diagnostics::{Note, Result, error_at, fail};
use crate::names::Name;
use crate::source::Pos;
use crate::tree::{Closure, ExprKind, Part};
use crate::types::{Array, Field, Layout, Qualifiers, Record, Scalar, Type};
use spirv::{Capability, Op};

/// What a built-in function's arguments are like.
#[derive(Clone, Copy)]
pub enum EnqueueFunction {
    /// An instruction whose operands are the arguments.
    Plain(Op),
    Enqueue,
    /// Builds a range of so many dimensions.
    Range(u64),
    /// Asks about a block, and a range if `true`.
    Query(Op, bool),
}

impl EnqueueFunction {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "enqueue_kernel" => Self::Enqueue,
            "enqueue_marker" => Self::Plain(Op::EnqueueMarker),
            "get_default_queue" => Self::Plain(Op::GetDefaultQueue),
            "create_user_event" => Self::Plain(Op::CreateUserEvent),
            "retain_event" => Self::Plain(Op::RetainEvent),
            "release_event" => Self::Plain(Op::ReleaseEvent),
            "is_valid_event" => Self::Plain(Op::IsValidEvent),
            "set_user_event_status" => Self::Plain(Op::SetUserEventStatus),
            "capture_event_profiling_info" => Self::Plain(Op::CaptureEventProfilingInfo),
            "ndrange_1D" => Self::Range(1),
            "ndrange_2D" => Self::Range(2),
            "ndrange_3D" => Self::Range(3),
            "get_kernel_work_group_size" => Self::Query(Op::GetKernelWorkGroupSize, false),
            "get_kernel_preferred_work_group_size_multiple" => {
                Self::Query(Op::GetKernelPreferredWorkGroupSizeMultiple, false)
            }
            "get_kernel_sub_group_count_for_ndrange" => Self::Query(Op::GetKernelNDrangeSubGroupCount, true),
            "get_kernel_max_sub_group_size_for_ndrange" => Self::Query(Op::GetKernelNDrangeMaxSubGroupSize, true),
            _ => return None,
        })
    }
}

fn require_count(name: &str, count: usize, arguments: &[Node], pos: Pos) -> Result<()> {
    if arguments.len() != count {
        fail!(pos, "{name} takes {}, but has {}", count_arguments(count), arguments.len());
    }
    Ok(())
}

impl<'a> Checker<'a, '_> {
    /// The type that `name` stands for unless the source declares it.
    pub fn enqueue_type(&self, name: &str) -> Option<Type<'a>> {
        Some(match name {
            _ if !self.cx.dialect.has_device_enqueue => return None,
            "queue_t" => Type::Queue,
            "clk_event_t" => Type::DeviceEvent,
            "kernel_enqueue_flags_t" | "clk_profiling_info" => Type::INT,
            "ndrange_t" => self.range_type(),
            _ => return None,
        })
    }

    /// As `OpBuildNDRange` has it: the number of dimensions, then the offsets, the global sizes and the local sizes.
    fn range_type(&self) -> Type<'a> {
        *self.range_type.get_or_init(|| {
            let sizes = (Name::NONE, self.sizes(3));
            Type::Record(self.plain_record("ndrange_t", &[(Name::NONE, Type::UINT), sizes, sizes, sizes]))
        })
    }

    pub fn is_range_type(&self, ty: Type<'a>) -> bool {
        self.range_type.get() == Some(&ty)
    }

    fn sizes(&self, count: u64) -> Type<'a> {
        Type::Array(self.cx.arena.alloc(Array { element: Type::ULONG, length: Some(count) }))
    }

    /// A structure whose members are naturally aligned, and out of the source's reach.
    pub fn plain_record(&self, tag: &'a str, members: &[(Name, Type<'a>)]) -> &'a Record<'a> {
        let (mut size, mut align, mut depth) = (0u64, 1, 1);
        let fields = self.cx.arena.alloc_slice_fill_iter(members.iter().map(|&(name, ty)| {
            let offset = size.next_multiple_of(ty.align().into());
            (size, align, depth) = (offset + ty.size(), align.max(ty.align()), depth.max(ty.depth() + 1));
            Field { name, ty: ty.unqualified(), offset }
        }));
        let layout = Layout { fields, names: &[], size: size.next_multiple_of(align.into()), align, depth };
        self.cx.arena.alloc(Record { tag, is_union: false, layout: layout.into() })
    }

    pub fn generic_pointer_to(&self, ty: Type<'a>) -> Type<'a> {
        self.pointer_to(ty.qualified(Qualifiers::in_space(AddressSpace::Generic)))
    }

    pub fn closure_of(&self, block: Node<'a>) -> Result<&'a Closure<'a>> {
        match (block.kind, block.ty) {
            (ExprKind::Block(closure), _) => Ok(closure),
            (_, Type::Block(_)) => fail!(block.pos, "a block must be a literal or the name of a block variable"),
            (_, other) => fail!(block.pos, "expected a block, but the type is '{other}'"),
        }
    }

    fn address_of_captures(&mut self, closure: &Closure<'a>, pos: Pos) -> Result<Node<'a>> {
        let address = self.address_of(closure.captures, pos)?;
        Ok(self.convert(address, self.generic_pointer_to(Type::Void)))
    }

    pub fn call_block(&mut self, block: Node<'a>, arguments: &[Node<'a>], pos: Pos) -> Result<Node<'a>> {
        let closure = self.closure_of(block)?;
        require_count("the block", closure.function.signature.parameters.len() - 1, arguments, pos)?;
        let all = [&[self.address_of_captures(closure, pos)?], arguments].concat();
        self.call_function(closure.function, self.cx.arena.alloc_slice_copy(&all), pos)
    }

    /// The bits of a queue or an event, which SPIR-V has no way to compare.
    pub(super) fn handle_bits(&mut self, handle: Node<'a>, ty: Type<'a>) -> Result<Node<'a>> {
        let (pos, value) = (handle.pos, self.coerce(handle, ty)?);
        let copy = self.temporary(self.cx.arena.alloc([Part { offset: 0, value }]), ty.unqualified(), pos);
        let address = self.address_of(copy, pos)?;
        let bits = self.pointer_to(Type::ULONG.qualified(Qualifiers::in_space(AddressSpace::Private)));
        let bits = self.dereference(self.convert(address, bits), pos)?;
        self.value(bits)
    }

    /// The arguments are values.
    pub(super) fn call_enqueue_function(
        &mut self,
        function: EnqueueFunction,
        name: &str,
        arguments: &[Node<'a>],
        pos: Pos,
    ) -> Result<Node<'a>> {
        let name = &format!("'{name}'");
        let (op, result, operands) = match function {
            EnqueueFunction::Plain(op) => {
                let (parameters, result) = self.plain_signature(op);
                require_count(name, parameters.len(), arguments, pos)?;
                (op, result, self.coerce_each(arguments, &parameters)?)
            }
            EnqueueFunction::Enqueue => (Op::EnqueueKernel, Type::INT, self.enqueue_operands(arguments, pos)?),
            EnqueueFunction::Range(dimensions) => {
                (Op::BuildNDRange, self.range_type(), self.range_operands(name, dimensions, arguments, pos)?)
            }
            EnqueueFunction::Query(op, takes_range) => {
                require_count(name, 1 + usize::from(takes_range), arguments, pos)?;
                let (range, block) = arguments.split_at(takes_range.into());
                let mut operands = self.coerce_each(range, &[self.range_type()])?;
                operands.extend(self.block_operands(block[0])?);
                (op, Type::UINT, operands)
            }
        };
        let instruction = Instruction {
            ops: [op; 3],
            capability: Some(Capability::DeviceEnqueue),
            scope: None,
            operation: None,
            takes_truth: false,
            gives_truth: result == Type::BOOL,
        };
        let (action, operands) =
            (self.cx.arena.alloc(Action::from(instruction)), self.cx.arena.alloc_slice_copy(&operands));
        Ok(self.node(ExprKind::Builtin(action, Scalar::Int, operands), result, pos))
    }

    fn coerce_each(&mut self, arguments: &[Node<'a>], parameters: &[Type<'a>]) -> Result<Vec<Node<'a>>> {
        arguments.iter().zip(parameters).map(|(argument, &parameter)| self.coerce(argument, parameter)).collect()
    }

    /// The parameters for a wait list and a new event.
    fn event_parameters(&self) -> [Type<'a>; 3] {
        let list = Qualifiers { is_const: true, ..Qualifiers::in_space(AddressSpace::Generic) };
        [Type::UINT, self.pointer_to(Type::DeviceEvent.qualified(list)), self.generic_pointer_to(Type::DeviceEvent)]
    }

    fn plain_signature(&self, op: Op) -> (Vec<Type<'a>>, Type<'a>) {
        match op {
            Op::EnqueueMarker => ([&[Type::Queue], &self.event_parameters()[..]].concat(), Type::INT),
            Op::GetDefaultQueue => (vec![], Type::Queue),
            Op::CreateUserEvent => (vec![], Type::DeviceEvent),
            Op::IsValidEvent => (vec![Type::DeviceEvent], Type::BOOL),
            Op::SetUserEventStatus => (vec![Type::DeviceEvent, Type::INT], Type::Void),
            Op::CaptureEventProfilingInfo => {
                let times = self.pointer_to(Type::Void.qualified(Qualifiers::in_space(AddressSpace::Global)));
                (vec![Type::DeviceEvent, Type::INT, times], Type::Void)
            }
            _ => (vec![Type::DeviceEvent], Type::Void),
        }
    }

    /// The function of a block that may be a kernel, and the address, the size and the alignment of its captures.
    fn block_operands(&mut self, block: Node<'a>) -> Result<[Node<'a>; 4]> {
        let (closure, pos) = (self.closure_of(block)?, block.pos);
        let (signature, captures) = (closure.function.signature, closure.captures.ty);
        let is_local = |ty: &Type| ty.pointee().is_some_and(|to| to.qualifiers.space() == AddressSpace::Local);
        if signature.result != Type::Void || !signature.parameters[1..].iter().all(is_local) {
            fail!(
                pos,
                "an enqueued block must return void and take only local pointers, but the type is '{}'",
                block.ty
            );
        } else if captures.size() > i32::MAX as u64 {
            fail!(pos, "an enqueued block cannot capture 2 GiB or more");
        }
        let [size, align] =
            [captures.size(), captures.align().into()].map(|bytes| self.constant(bytes, Type::UINT, pos));
        Ok([block, self.address_of_captures(closure, pos)?, size, align])
    }

    fn enqueue_operands(&mut self, arguments: &[Node<'a>], pos: Pos) -> Result<Vec<Node<'a>>> {
        let Some(at @ (3 | 6)) = arguments.iter().position(|argument| matches!(argument.ty, Type::Block(_))) else {
            fail!(pos, "'enqueue_kernel' takes a block as its fourth argument, or as its seventh after the events");
        };
        let (block, sizes) = (arguments[at], &arguments[at + 1..]);
        let parameters = [[Type::Queue, Type::INT, self.range_type()], self.event_parameters()].concat();
        let mut operands = self.coerce_each(&arguments[..at], &parameters)?;
        operands.extend(parameters[at..].iter().map(|&absent| self.constant(0, absent, pos)));
        operands.extend(self.block_operands(block)?);

        let closure = self.closure_of(block)?;
        let locals = closure.function.signature.parameters.len() - 1;
        if let Some(variable) = closure.unshared {
            let message = format_args!("an enqueued block cannot reach its parent's private or local memory");
            let mut error = error_at(block.pos, message);
            error
                .notes
                .push(Note { pos: Some(variable.pos), message: format!("it captures '{}' here", variable.name) });
            return Err(error);
        } else if sizes.len() != locals {
            fail!(
                pos,
                "the block takes {}, so as many sizes must follow it, not {}",
                count_arguments(locals),
                sizes.len()
            );
        }
        for size in sizes {
            if !size.ty.is_integer() {
                fail!(size.pos, "the size of local memory must be an integer, but the type is '{}'", size.ty);
            }
            operands.push(self.convert(size, Type::UINT));
        }
        Ok(operands)
    }

    /// The global size, the local size and the offset. Those that are not given are zero.
    fn range_operands(
        &mut self,
        name: &str,
        dimensions: u64,
        arguments: &[Node<'a>],
        pos: Pos,
    ) -> Result<Vec<Node<'a>>> {
        let given = match *arguments {
            [global] => [Some(global), None, None],
            [global, local] => [Some(global), Some(local), None],
            [offset, global, local] => [Some(global), Some(local), Some(offset)],
            _ => fail!(pos, "{name} takes 1, 2 or 3 arguments, but has {}", arguments.len()),
        };
        let ty = if dimensions == 1 { Type::ULONG } else { self.sizes(dimensions) };
        let operand = |argument: Option<Node<'a>>| match (argument, argument.and_then(|it| it.ty.pointee())) {
            (None, _) => Ok(self.constant(0, ty, pos)),
            (Some(size), _) if dimensions == 1 => self.coerce(size, ty),
            (Some(pointer), Some(sizes)) if sizes.ty.is_integer() && sizes.ty.size() == 8 => {
                let whole = self.pointer_to(ty.qualified(sizes.qualifiers));
                let whole = self.dereference(self.convert(pointer, whole), pos)?;
                Ok(self.node(ExprKind::Load(whole), ty, pos))
            }
            (Some(other), _) => fail!(other.pos, "{name} takes arrays of size_t, but the type is '{}'", other.ty),
        };
        given.into_iter().map(operand).collect()
    }
}
