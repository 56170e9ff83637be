//! Takes OpenCL C through the stages ahead of the vectorizer, for an imagined machine and launch.

use weft_frontend::{Flags, Options};
use weft_ir::analysis::Field;
use weft_ir::*;
use weft_opt::Known;
use weft_spirv::ArgumentKind;
use weft_vectorize::*;

/// What a test may vary.
#[derive(Clone, Copy)]
pub struct Launch {
    pub lanes: u16,
    pub global: [u32; 3],
    pub local: [u32; 3],
    /// As for a hot kernel: every buffer has this size, and no two overlap.
    pub buffer_bytes: Option<u64>,
    pub style: Style,
    pub form: Form,
    pub flushes_denormals: bool,
    pub has_narrow_lanes: bool,
    pub keeps_array_loops: bool,
}

impl Default for Launch {
    fn default() -> Self {
        Self {
            lanes: 8,
            global: [4096, 1, 1],
            local: [64, 1, 1],
            buffer_bytes: None,
            style: Style::default(),
            form: Form::Scalar,
            flushes_denormals: false,
            has_narrow_lanes: false,
            keeps_array_loops: false,
        }
    }
}

struct Machine(Launch);

impl Target for Machine {
    fn description(&self) -> Description {
        Description {
            lanes: self.0.lanes,
            vector_registers: 16,
            has_fma: true,
            saturates_conversions: false,
            has_narrow_lanes: self.0.has_narrow_lanes,
            has_byte_products: false,
            has_streaming_stores: false,
            has_lane_permutes: true,
            shuffles_by_halves: self.0.lanes == 8,
            costs: Costs { table_registers: 4, ..Costs::typical(self.0.lanes) },
        }
    }

    fn supports(&self, _: &Function, _: Value) -> bool {
        unreachable!("nothing is legalized")
    }

    fn compile(&self, _: &Module, _: Func) -> Result<Code, CodegenError> {
        unreachable!("nothing is compiled")
    }
}

/// Each kernel's name and code, which has been verified.
pub fn vectorize_all(source: &str, launch: Launch) -> Vec<(String, Vectorized)> {
    let mut options = Options::parse("-cl-std=CL3.0").unwrap();
    options.flags |= Flags::WHOLE_PROGRAM;
    let compiled = weft_frontend::compile(source.as_bytes(), &options, &weft_frontend::Target::full(), &[]);
    let spirv =
        weft_spirv::Module::from_words(compiled.unwrap_or_else(|failure| panic!("{}", failure.log)).spirv).unwrap();
    let module = weft_lower::lower(&spirv, &weft_lower::Options::default()).unwrap();
    spirv.kernels().iter().map(|kernel| (kernel.name.clone(), vectorize_one(module.clone(), kernel, launch))).collect()
}

fn vectorize_one(mut module: Module, kernel: &weft_spirv::Kernel, launch: Launch) -> Vectorized {
    let mut known = Known::default();
    known.keeps_array_loops = launch.keeps_array_loops;
    let mut arguments = Vec::new();
    let mut unaliased = Vec::new();
    for (index, argument) in (0..).zip(&kernel.arguments) {
        let space = match argument.kind {
            ArgumentKind::Local => Space::Local,
            ArgumentKind::Constant => Space::Constant,
            _ => Space::Global,
        };
        known.set_space(index, space);
        let is_pointer = argument.kind != ArgumentKind::Value;
        let own_bytes = launch.buffer_bytes.filter(|_| is_pointer && space != Space::Local);
        if own_bytes.is_some() {
            known.set_unaliased(Field::pointer(index));
            unaliased.push(Field::pointer(index));
        }
        arguments.push(Parameter { bytes: argument.size as u32, small: is_pointer, own_bytes });
    }
    for axis in [Axis::GlobalId, Axis::GlobalSize, Axis::GlobalOffset, Axis::GroupId, Axis::NumGroups] {
        (0..3).for_each(|dimension| known.bound_query(Query::Axis(axis, dimension), i32::MAX as u64));
    }
    let entry = module.function(&kernel.name).unwrap();
    module.functions.values_mut().for_each(|func| func.flushes_denormals = launch.flushes_denormals);
    weft_opt::optimize_kernel(&mut module, entry, &known, &mut weft_builtins::define).unwrap();
    weft_opt::scalarize_kernel(&mut module, entry, launch.form, &known, &mut weft_builtins::define).unwrap();

    let needs = Needs::of(&module, &module[entry]);
    let flat = needs.groups && !needs.cooperation && is_flat(&module[entry], launch.local);
    let request = Request {
        target: &Machine(launch),
        arguments: &arguments,
        small_fields: &[],
        unaliased: &unaliased,
        range: if needs.groups && !flat { Range::Groups(launch.local) } else { Range::Items(launch.global) },
        flat_groups: flat.then_some(launch.local),
        global_size: None,
        small_ids: true,
        sub_group_size: launch.lanes.max(8),
        style: launch.style,
        max_instructions: usize::MAX,
        explain: true,
    };
    let vectorized = vectorize(&module, entry, &request).unwrap();
    vectorized.module.verify().unwrap();
    vectorized
}
