//! Compiles a function and its callees into one run of bytes, in which nothing is left to relocate.

use crate::machine::Machine;
use crate::translate::translate;
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{ExternalName, LibCall};
use cranelift_codegen::{Context, FinalizedRelocTarget};
use weft_ir::{Code, CodegenError, EntityRef, Func, Module, SecondaryMap};

const FUNCTION_ALIGNMENT: usize = 64;

/// The return address and the frame pointer.
const FRAME_RECORD: usize = 16;

/// A call from one function to another, whose place may not be known yet.
struct Call {
    site: usize,
    kind: Reloc,
    addend: i64,
    callee: Func,
}

pub fn compile(machine: &Machine, module: &Module, entry: Func) -> Result<Code, CodegenError> {
    let failure = |func: Func| move |reason| CodegenError { function: module[func].name.clone(), reason };
    let mut code = Code::default();
    let mut starts = SecondaryMap::new();
    starts[entry] = Some(0);
    let mut calls = append(machine, module, entry, &mut code).map_err(failure(entry))?;
    while let Some(call) = calls.pop() {
        let start = starts[call.callee].unwrap_or_else(|| code.bytes.len().next_multiple_of(FUNCTION_ALIGNMENT));
        if starts[call.callee].replace(start).is_none() {
            code.bytes.resize(start, 0);
            calls.extend(append(machine, module, call.callee, &mut code).map_err(failure(call.callee))?);
        }
        patch_call(&mut code.bytes, &call, start).map_err(failure(call.callee))?;
    }
    Ok(code)
}

fn append(machine: &Machine, module: &Module, func: Func, code: &mut Code) -> Result<Vec<Call>, String> {
    let function = &module[func];
    if function.is_declaration() {
        return Err("it has no definition".into());
    }
    let isa = machine.isa()?;
    let (translated, record_slot) = translate(machine, function, !module.files.is_empty())?;
    let mut context = Context::for_function(translated);
    let callees = context.func.params.user_named_funcs().clone();
    let compiled = context.compile(isa, &mut ControlPlane::default()).map_err(|error| format!("{:?}", error.inner))?;
    let start = code.bytes.len();
    code.bytes.extend_from_slice(compiled.code_buffer());
    code.routines.push(crate::debug::routine(machine, func, start, compiled, record_slot));
    // No function is on the stack twice, so the sum of all frames is a bound.
    code.stack_bytes += FRAME_RECORD + compiled.buffer.frame_layout().map_or(0, |it| it.frame_to_fp_offset as usize);
    let mut calls = Vec::new();
    for reloc in compiled.buffer.relocs() {
        let (site, kind, addend) = (start + reloc.offset as usize, reloc.kind, reloc.addend);
        let address = match (&reloc.target, kind) {
            (&FinalizedRelocTarget::ExternalName(ExternalName::User(name)), _) => {
                calls.push(Call { site, kind, addend, callee: Func::new(callees[name].index as usize) });
                continue;
            }
            (FinalizedRelocTarget::ExternalName(ExternalName::LibCall(LibCall::FmaF32)), Reloc::Abs8) => {
                fma_f32 as *const ()
            }
            (FinalizedRelocTarget::ExternalName(ExternalName::LibCall(LibCall::FmaF64)), Reloc::Abs8) => {
                fma_f64 as *const ()
            }
            (target, _) => return Err(format!("it refers to {target:?} by {kind}")),
        };
        code.bytes[site..site + 8].copy_from_slice(&(address as i64 + addend).to_le_bytes());
    }
    Ok(calls)
}

fn patch_call(bytes: &mut [u8], call: &Call, callee: usize) -> Result<(), String> {
    let distance = callee as i64 + call.addend - call.site as i64;
    let reaches = |bits: u32| matches!(distance >> (bits - 1), 0 | -1);
    let field = match call.kind {
        Reloc::X86CallPCRel4 if reaches(32) => distance as u32,
        Reloc::Arm64Call if reaches(28) => (distance >> 2) as u32 & 0x03ff_ffff,
        kind => return Err(format!("{kind} cannot reach it from {distance} bytes away")),
    };
    bytes[call.site..].iter_mut().zip(field.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
    Ok(())
}

extern "C" fn fma_f32(x: f32, y: f32, z: f32) -> f32 {
    x.mul_add(y, z)
}

extern "C" fn fma_f64(x: f64, y: f64, z: f64) -> f64 {
    x.mul_add(y, z)
}
