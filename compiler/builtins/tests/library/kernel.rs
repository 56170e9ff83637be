//! Runs a kernel named `test` on this thread.

use weft_frontend::{Options, Target};
use weft_jit::{Argument, BuildOptions, NdRange, Program, WorkerMemory, suggest_local_size};

pub fn input<T>(items: &[T]) -> Argument<'static> {
    Argument::Pointer { address: items.as_ptr() as usize, reach: None }
}

pub fn output<T>(items: &mut [T]) -> Argument<'static> {
    Argument::Pointer { address: items.as_mut_ptr() as usize, reach: None }
}

pub fn run(source: &str, items: usize, arguments: &[Argument]) {
    let options = Options::parse("-cl-std=CL3.0").unwrap();
    let compiled = weft_frontend::compile(source.as_bytes(), &options, &Target::full(), &[]);
    let spirv = weft_spirv::Module::from_words(compiled.unwrap_or_else(|log| panic!("{log}")).spirv).unwrap();
    let kernel = Program::build(&spirv, BuildOptions::default()).unwrap().kernel("test").unwrap();
    let global = [items, 1, 1];
    let range = NdRange { dimensions: 1, offset: [0; 3], global, local: suggest_local_size(global) };
    let launch = kernel.prepare(&range, arguments).unwrap();
    // SAFETY: each test passes memory that outlives this call, with room for what its kernel touches.
    unsafe { launch.run(0..launch.tasks(), &mut WorkerMemory::default()) }.unwrap();
}
