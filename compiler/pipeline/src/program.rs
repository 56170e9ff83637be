//! A module that has been checked and translated.

use crate::{Error, Observer};
use std::hash::Hash;
use weft_builtins::FloatMode;
use weft_cache::{Cache, Key};
use weft_ir::{EntitySet, Form, Func, Function, Module, Op, Space, Type};
use weft_lower::DEVICE_SIDE_PREFIX;

#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct BuildOptions {
    pub relaxed_math: bool,
    /// For a GPU: see [`weft_lower::Options::estimate_reciprocals`].
    pub estimate_reciprocals: bool,
    /// The code may run with denormals taken for zero.
    pub flush_denormals: bool,
    /// Asks the consumer for plain code. The scalar passes run all the same, since no consumer can do without them.
    pub unoptimized: bool,
    /// The module gets [notes](weft_lower::notes), so only a [rewritten](Program::rewritten) program can be compiled.
    pub checked: bool,
}

/// What the pipeline knows of the device or tool that takes its IR.
pub struct Consumer {
    /// [`Form::Source`], which keeps vectors and narrow types, [`Form::Scalar`], or for a GPU [`Form::Thread`].
    pub form: Form,
    pub has_fma: bool,
    /// Whether its conversions to integers saturate.
    pub saturates_conversions: bool,
    pub services: HostServices,
    pub observer: &'static dyn Observer,
    /// With a key that covers the fields above, and all else that the consumer's code depends on.
    pub cache: Option<(Cache, Key)>,
}

/// What code may ask of the process that it runs in. A GPU's code has the default, which is nothing.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct HostServices {
    /// It writes `printf`'s text when it is told to, and so need not wait for the launch to end.
    pub flushes_output: bool,
    /// It has a debugger to stop in.
    pub debug_traps: bool,
    /// That debugger is to get [code for stepping](weft_ir::debug).
    pub stepping: bool,
}

pub struct Program {
    /// As it was lowered.
    pub module: Module,
    pub options: BuildOptions,
    pub observer: &'static dyn Observer,
    pub(crate) form: Form,
    pub(crate) stepping: bool,
    /// With the key of the module, the options and the consumer.
    pub(crate) cache: Option<(Cache, Key)>,
}

/// The size of the variables that a kernel and its callees declare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VariableBytes {
    /// For a work-group.
    pub local: u64,
    /// For a work-item, before any move to registers.
    pub private: u64,
}

/// What lowering takes at its peak, for each word of SPIR-V.
const MEMORY_PER_WORD: usize = 128;

impl Program {
    pub fn lower(spirv: &weft_spirv::Module, options: BuildOptions, consumer: Consumer) -> Result<Self, Error> {
        let _mode = FloatMode::standard();
        let HostServices { flushes_output, debug_traps, stepping } = consumer.services;
        let lowering = weft_lower::Options {
            fuse_mad: consumer.has_fma,
            saturate_conversions: consumer.saturates_conversions,
            relaxed_math: options.relaxed_math,
            for_gpu: consumer.form == Form::Thread,
            estimate_reciprocals: options.estimate_reciprocals,
            library: false,
            stepping,
            debug_traps,
            flushes_output,
            notes: options.checked,
        };
        weft_os::ensure_memory(MEMORY_PER_WORD * spirv.words().len(), "read this program").map_err(Error::new)?;
        let module = weft_lower::lower(spirv, &lowering).map_err(Error::new)?;
        let cache = consumer.cache.map(|(cache, own)| (cache, Key::of(&("program", spirv.words(), options, own))));
        Ok(Self { module, options, observer: consumer.observer, form: consumer.form, stepping, cache })
    }

    /// The program with another module, which has the same variables, and gets plain code. `how` must cover all that
    /// the new module depends on, beside the old one.
    pub fn rewritten(&self, module: Module, how: impl Hash) -> Self {
        let cache = self.cache.clone().map(|(cache, own)| (cache, Key::of(&("rewritten", own, how))));
        Self { module, options: BuildOptions { unoptimized: true, ..self.options }, cache, ..*self }
    }

    pub fn variable_bytes(&self, kernel: Func) -> VariableBytes {
        let module = &self.module;
        let mut bytes = VariableBytes::default();
        let mut seen = EntitySet::new();
        for function in module.reachable(kernel).into_iter().map(|func| &module[func]) {
            bytes.private = function.slots.values().fold(bytes.private, |sum, slot| sum.saturating_add(slot.size));
            for inst in function.insts() {
                if let Op::Global(global) = function[inst].op
                    && module[global].space == Space::Local
                    && seen.insert(global)
                {
                    bytes.local = bytes.local.saturating_add(module[global].size);
                }
            }
        }
        bytes
    }

    /// Whether a kernel or a callee uses a built-in function of device-side enqueue.
    pub fn enqueues(&self, kernel: Func) -> bool {
        let module = &self.module;
        let is_device_side = |op| matches!(op, Op::Call(callee) if module[callee].name.starts_with(DEVICE_SIDE_PREFIX));
        self.uses(kernel, is_device_side)
    }

    /// Whether a kernel or a callee has such an operation.
    pub fn uses(&self, kernel: Func, is_wanted: impl Fn(Op) -> bool) -> bool {
        let has_one = |function: &Function| function.insts().any(|inst| is_wanted(function[inst].op));
        self.module.reachable(kernel).into_iter().any(|func| has_one(&self.module[func]))
    }

    /// The type of each instruction of a kernel and its callees.
    pub fn types(&self, kernel: Func) -> impl Iterator<Item = Type> {
        let functions = self.module.reachable(kernel).into_iter().map(|func| &self.module[func]);
        functions.flat_map(|function| function.insts().map(|inst| function.ty(inst)))
    }

    /// A copy of the module in which only the functions that `entry` reaches have bodies.
    pub fn excerpt(&self, entry: Func) -> Module {
        let mut reached = EntitySet::new();
        reached.extend(self.module.reachable(entry));
        let mut excerpt = Module::default();
        for (func, function) in &self.module.functions {
            let declaration = || Function::new(function.name.clone(), function.result);
            excerpt.define_function(if reached.contains(func) { function.clone() } else { declaration() });
        }
        for global in self.module.globals.values() {
            excerpt.define_global(global.clone());
        }
        excerpt.files.clone_from(&self.module.files);
        excerpt.inlined_calls.clone_from(&self.module.inlined_calls);
        excerpt.debug = self.module.debug.clone();
        excerpt
    }
}
