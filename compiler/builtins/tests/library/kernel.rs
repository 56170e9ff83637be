//! Runs a kernel named `test` on this thread.

use weft_builtins::ImageDescriptor;
use weft_frontend::{Options, Target};
use weft_jit::{BuildOptions, NdRange, Program, Worker, suggest_local_size};

pub enum Argument {
    Buffer(usize),
    Image(ImageDescriptor),
    Sampler(u32),
}

impl Argument {
    pub fn input<T>(items: &[T]) -> Self {
        Self::Buffer(items.as_ptr() as usize)
    }

    pub fn output<T>(items: &mut [T]) -> Self {
        Self::Buffer(items.as_mut_ptr() as usize)
    }

    fn for_jit(&self) -> weft_jit::Argument<'_> {
        match self {
            &Self::Buffer(address) => weft_jit::Argument::Pointer { address, reach: None },
            Self::Image(descriptor) => weft_jit::Argument::Image(descriptor),
            Self::Sampler(bits) => weft_jit::Argument::Bytes(bytemuck::bytes_of(bits)),
        }
    }
}

pub fn run(source: &str, items: usize, arguments: &[Argument]) {
    let options = Options::parse("-cl-std=CL3.0").unwrap();
    let compiled = weft_frontend::compile(source.as_bytes(), &options, &Target::full(), &[]);
    let spirv = weft_spirv::Module::from_words(compiled.unwrap_or_else(|log| panic!("{log}")).spirv).unwrap();
    let kernel = Program::build(&spirv, BuildOptions::default()).unwrap().kernel("test").unwrap();
    let global = [items, 1, 1];
    let range = NdRange { dimensions: 1, offset: [0; 3], global, local: suggest_local_size(global) };
    let launch = kernel.prepare(&range, &arguments.iter().map(Argument::for_jit).collect::<Vec<_>>()).unwrap();
    // SAFETY: each test passes memory that outlives this call, with room for what its kernel touches.
    unsafe { launch.run(0..launch.tasks(), &mut Worker::default()) }.unwrap();
}
