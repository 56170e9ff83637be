//! Tests of the optimizer: snapshots of text cases, random programs against an interpreter, and huge inputs.

mod expressions;
mod generator;
mod interpreter;
mod locations;
mod random;
mod scale;
mod snapshots;

fn both_pipelines(
    module: &mut weft_ir::Module,
    entry: weft_ir::Func,
    known: &weft_opt::Known,
) -> Result<(), weft_opt::Error> {
    weft_opt::optimize_kernel(module, entry, known, &mut |_, _| false)?;
    weft_opt::scalarize_kernel(module, entry, weft_ir::Form::Scalar, known, &mut |_, _| false)
}
