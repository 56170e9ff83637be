//! Checking a module against a device.
//!
//! A capability that Level Zero has no query for is left for the device's compiler to judge, as DPC++ relies on many.

use crate::offers::{FLOAT_ATOMICS, OFFERS, Space};
use crate::properties::Properties;
use weft_runtime::{Result, bail, ensure};
use weft_spirv::spirv::Op;
use weft_spirv::{Inst, Kind, Module, StorageClass};

/// The instructions that have no form in earlier versions, with the minor version that brought them.
const LATER_OPS: [(Op, u8); 5] =
    [(Op::SizeOf, 1), (Op::CopyLogical, 4), (Op::PtrEqual, 4), (Op::PtrNotEqual, 4), (Op::PtrDiff, 4)];

pub fn check(module: &Module, device: &Properties) -> Result {
    let has_pipes = module.capabilities().contains(&weft_spirv::Capability::Pipes);
    ensure!(!has_pipes, BuildProgramFailure, "the program needs pipes, which the device lacks");
    let enqueues = module.capabilities().contains(&weft_spirv::Capability::DeviceEnqueue);
    ensure!(!enqueues, BuildProgramFailure, "the program needs device-side enqueue, which the device lacks");
    for capability in module.capabilities() {
        if let Some(offer) =
            OFFERS.iter().find(|offer| offer.capabilities.contains(capability) && !(offer.when)(device))
        {
            let name = offer.names.split_whitespace().next().unwrap_or_default();
            bail!(BuildProgramFailure, "the program needs {name} (capability {capability:?}), which the device lacks");
        }
    }
    for weft_spirv::Kernel { name, required_sub_group_size, .. } in module.kernels() {
        if let Some(size) = required_sub_group_size.filter(|&size| device.sub_group_sizes().all(|own| own != size)) {
            let sizes: Vec<_> = device.sub_group_sizes().collect();
            bail!(BuildProgramFailure, "{name} requires sub-groups of {size}, and the device has {sizes:?}");
        }
    }
    let version = device.spirv_version();
    for inst in module.instructions() {
        if let Some((op, minor)) = LATER_OPS.iter().find(|&&(op, minor)| op == inst.op && minor > version.minor) {
            bail!(BuildProgramFailure, "the program needs SPIR-V 1.{minor} (Op{op:?}), and the device takes {version}");
        }
        check_float_atomic(module, inst, device)?;
    }
    Ok(())
}

fn check_float_atomic(module: &Module, inst: Inst, device: &Properties) -> Result {
    for atomic in FLOAT_ATOMICS.iter().filter(|atomic| atomic.ops.contains(&inst.op)) {
        if let Ok(&Kind::Pointer { class, pointee }) = module.type_of(inst.args[0]).map(|ty| &ty.kind)
            && module.ty(pointee).is_ok_and(|ty| ty.kind == Kind::Float(atomic.bits))
        {
            let has = |space| atomic.is_on(device, space);
            // A generic pointer is mostly a converted one, which the device's compiler sees through.
            let space = match class {
                StorageClass::Workgroup => Space::Local,
                StorageClass::Generic if has(Space::Local) => Space::Local,
                _ => Space::Global,
            };
            let feature = || atomic.feature(space);
            ensure!(has(space), BuildProgramFailure, "the program needs {}, which the device lacks", feature());
        }
    }
    Ok(())
}
