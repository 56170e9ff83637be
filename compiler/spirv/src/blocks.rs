//! The blocks that a module's kernels enqueue, or ask about.
//!
//! Each is described as a [`Kernel`] that the host cannot name. Its arguments are the bytes that it has captured, then
//! the images among those, then its local memory.

use crate::{Argument, ArgumentKind, Error, Id, Inst, Kernel, Kind, Member, Module, Result, invalid, unsupported};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, StorageClass};

/// That of the widest type.
const MAX_ALIGN: u64 = 128;
/// More casts than this between a variable and an instruction are not followed.
const MAX_CASTS: usize = 16;

/// The operands by which an instruction names a block.
#[derive(Clone, Copy)]
pub struct BlockOperands<'m> {
    pub function: Id,
    /// A pointer.
    pub captures: Id,
    size: Id,
    pub local_sizes: &'m [Id],
}

impl<'m> Inst<'m> {
    pub fn block_operands(self) -> Option<BlockOperands<'m>> {
        let first = match self.op {
            Op::EnqueueKernel => 6,
            Op::GetKernelNDrangeSubGroupCount
            | Op::GetKernelNDrangeMaxSubGroupSize
            | Op::GetKernelLocalSizeForSubgroupCount => 1,
            Op::GetKernelWorkGroupSize | Op::GetKernelPreferredWorkGroupSizeMultiple | Op::GetKernelMaxNumSubgroups => {
                0
            }
            _ => return None,
        };
        let &[function, captures, size, _align, ref local_sizes @ ..] = self.args.get(first..)? else { return None };
        Some(BlockOperands { function, captures, size, local_sizes })
    }
}

/// llvm-spirv also makes each block an entry point, though no host could give it a generic pointer.
pub(crate) fn is_block_entry(module: &Module, kernel: &Kernel) -> bool {
    let first = module.parameters(kernel.function).next().and_then(|parameter| module.ty(parameter.ty).ok());
    first.is_some_and(|ty| matches!(ty.kind, Kind::Pointer { class: StorageClass::Generic, .. }))
}

/// In the order of their functions' ids.
pub(crate) fn blocks(module: &Module) -> Result<Vec<Kernel>> {
    let mut first_uses = FxHashMap::<Id, BlockOperands>::default();
    for operands in module.instructions().filter_map(Inst::block_operands) {
        let first = first_uses.entry(operands.function).or_insert(operands);
        if module.integer(first.size)? != module.integer(operands.size)? {
            return Err(unsupported!("a block whose captures have more than one size"));
        }
    }
    let mut first_uses: Vec<_> = first_uses.into_values().collect();
    first_uses.sort_unstable_by_key(|operands| operands.function);
    let taken: FxHashSet<_> = module.kernels().iter().map(|kernel| &kernel.name).collect();
    let describe = |(index, operands): (usize, BlockOperands)| {
        let name = format!("{}:{index}", module.name(operands.function).as_deref().unwrap_or("block"));
        if taken.contains(&name) { Err(Error::Duplicate(name)) } else { describe(module, name, operands) }
    };
    first_uses.into_iter().enumerate().map(describe).collect()
}

fn describe(
    module: &Module,
    name: String,
    BlockOperands { function, captures, size, .. }: BlockOperands,
) -> Result<Kernel> {
    if module.definition(function)?.op != Op::Function || module.following(function).all(|inst| inst.op != Op::Label) {
        return Err(invalid!("%{function} is a block, but no function that the module defines"));
    }
    let size = u64::from(u32::try_from(module.integer(size)?).map_err(|_| invalid!("a block captures too much"))?);
    // llvm-spirv states the alignment of a pointer, whatever is captured.
    let align = size.next_power_of_two().min(MAX_ALIGN) as u32;
    let mut arguments = vec![Argument::unnamed(ArgumentKind::Value, size, align)];
    let mut captured_images = Vec::new();
    for member in members_behind(module, captures).iter().filter(|member| member.offset + 8 <= size) {
        if let Ok(&crate::Type { kind: Kind::Image(image), .. }) = module.ty(member.ty) {
            arguments.push(Argument::unnamed(ArgumentKind::Image(image), 8, 8));
            captured_images.push(member.offset);
        }
    }
    for parameter in module.parameters(function).skip(1) {
        let argument = Argument::read(module, parameter, None, "")?;
        if argument.kind != ArgumentKind::Local {
            return Err(invalid!("%{} is a block's parameter, but no pointer to local memory", parameter.id));
        }
        arguments.push(argument);
    }
    Ok(Kernel { name, function, arguments, is_block: true, captured_images, ..Kernel::default() })
}

/// The members of the structure that a pointer was first cast from. clang goes by way of one that has only a block's header.
fn members_behind(module: &Module, pointer: Id) -> &[Member] {
    let source = |cast: &Inst| {
        let is_cast = matches!(cast.op, Op::Bitcast | Op::PtrCastToGeneric | Op::CopyObject);
        module.definition(*cast.args.first().filter(|_| is_cast)?).ok()
    };
    let members = |inst: Inst| {
        let Kind::Pointer { pointee, .. } = module.ty(inst.ty).ok()?.kind else { return None };
        if let Kind::Struct(members) = &module.ty(pointee).ok()?.kind { Some(&members[..]) } else { None }
    };
    let chain = std::iter::successors(module.definition(pointer).ok(), source).take(MAX_CASTS);
    chain.filter_map(members).last().unwrap_or_default()
}
