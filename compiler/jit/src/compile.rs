//! The order of the passes from a kernel's optimized IR to the CPU's machine code.

use crate::Error;
use crate::artifact::{Artifact, Imports};
use crate::debug::{Tools, show_code};
use std::hash::Hash;
use std::time::Instant;
use weft_ir::{Form, Func};
use weft_pipeline::Optimized;
use weft_vectorize::{Refusal, Request, Tile, Vectorized};

/// Takes the code from the cache, or else compiles it. Gives nothing if the plan comes to the `rival` tiles.
pub(crate) fn artifact(
    ir: &Optimized,
    tools: Tools,
    request: &Request<'_>,
    rival: Option<&[Tile]>,
) -> Result<Option<Artifact>, Error> {
    ir.cached(("code", key(request), rival), || compile(ir, tools, request, rival))
}

/// The cycles per work-item that the cost model expects of that code, unless it would pass the budget.
pub(crate) fn estimate(ir: &Optimized, request: &Request<'_>) -> Result<Option<f32>, Error> {
    ir.cached(("estimate", key(request)), || Ok(weft_vectorize::estimate(ir.module()?, ir.entry, request)))
}

fn key(request: &Request<'_>) -> impl Hash {
    // Every field is named, so that a new one cannot be left out of the key. The program's key has the features.
    let Request {
        target,
        flat_groups,
        global_size,
        arguments,
        small_fields,
        unaliased,
        range,
        small_ids,
        sub_group_size,
        style,
        max_instructions,
        explain: _,
    } = request;
    let launches = (arguments, small_fields, unaliased, range, flat_groups, global_size, small_ids, sub_group_size);
    (launches, target.lanes(), style, max_instructions)
}

fn compile(
    ir: &Optimized,
    tools: Tools,
    request: &Request<'_>,
    rival: Option<&[Tile]>,
) -> Result<Option<Artifact>, Error> {
    let module = ir.module()?;
    let observer = ir.program.observer;
    let start = Instant::now();
    let limit = request.max_instructions;
    let over_budget = || Error::OverBudget { kernel: ir.name().into(), limit };
    let mut vectorized = weft_vectorize::vectorize(module, ir.entry, request).map_err(|cause| match cause {
        Refusal::TooMuchCode => over_budget(),
        Refusal::TooMuchMemory(_) => Error::OutOfResources(cause.to_string()),
    })?;
    if rival.is_some_and(|rival| rival == vectorized.tiles) {
        return Ok(None);
    }
    let mut size = 0;
    for func in vectorized.module.functions.keys() {
        finish(ir, &mut vectorized, func, request, limit.saturating_sub(size)).ok_or_else(over_budget)?;
        size += vectorized.module[func].size();
    }
    for remark in &vectorized.remarks {
        let file = module.files.get(remark.location.file as usize);
        observer.remark(ir.name(), file.map_or("", String::as_str), remark.location.line, &remark.text);
    }
    if tools.wants_lines {
        vectorized.module.files.clone_from(&module.files);
    }
    let code = request.target.compile(&vectorized.module, vectorized.entry).map_err(Error::build)?;
    if let Some(disassemble) = request.target.disassembler().filter(|_| observer.wants("code")) {
        show_code(observer, &vectorized.module, &code, &disassemble(&code));
    }
    let image = tools.describe(ir.name(), module, &vectorized.module, &code)?;
    observer.worked("generate code", ir.name(), start.elapsed());
    Ok(Some(Artifact {
        code: code.bytes,
        image,
        entry: code.entry,
        stack_bytes: code.stack_bytes,
        imports: Imports::new(&ir.program.module, module, &vectorized.frame),
        frame: vectorized.frame,
        block: vectorized.block,
        nesting: vectorized.nesting,
        tiles: vectorized.tiles,
        compile_time: start.elapsed(),
    }))
}

/// From the vectorizer's output to legal form, unless that has more than `limit` instructions.
fn finish(ir: &Optimized, code: &mut Vectorized, func: Func, request: &Request<'_>, limit: usize) -> Option<()> {
    let Vectorized { module, frame, .. } = code;
    let Request { target, style, .. } = *request;
    module[func].flushes_denormals = ir.program.options.flush_denormals;
    ir.checkpoint("emitted", Form::Group, module, &module[func]);
    weft_opt::merge_fields(&mut module[func], &target.description());
    weft_opt::expand_divisions(&mut module[func]);
    if ir.known.keeps_array_loops {
        weft_opt::keep_sums_in_registers(&mut module[func]);
    }
    weft_opt::narrow_lanes(&mut module[func], &target.description());
    ir.checkpoint("vector", Form::Group, module, &module[func]);
    let function = &mut module[func];
    weft_legalize::legalize(function, target);
    if function.size() > limit {
        return None;
    }
    weft_opt::tidy(function);
    // A larger tile is tried to see whether more independent work in a loop outweighs the spills, so its loops stay whole.
    if style.doublings <= 0 {
        weft_opt::split_crowded_loops(function, target.description().vector_registers as usize);
    }
    weft_opt::hoist_invariants(function);
    // Many work-items hide the cost of their addresses behind wide tiles, so their first code is not kept waiting.
    if request.range.has_few_items() || style.allows_large_tiles {
        weft_opt::step_addresses(function, &|function, pointer| frame.is_small(function, pointer, request));
    }
    weft_opt::split_exit_tests(function);
    weft_opt::sink(function);
    weft_opt::relieve_pressure(function, target.description().vector_registers as usize - 2);
    if style.streams && target.description().has_streaming_stores {
        weft_opt::stream_stores(module, func, target.description().register_bytes());
    }
    ir.checkpoint("legal", Form::Legal(target.lanes()), module, &module[func]);
    Some(())
}
