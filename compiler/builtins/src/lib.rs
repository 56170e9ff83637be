//! The built-in functions that take more than a few instructions.
//!
//! They are written in OpenCL C under `library/`, and the build turns each into IR text. A kernel pays only for
//! the functions that it still calls after pruning: [`define`] parses one on demand, and [`host_function`] gives
//! the address of the few that run in Rust.

pub mod enqueue;
mod float_mode;
mod host;
mod image;
mod printf;

pub use float_mode::FloatMode;
pub use host::host_function;
pub use image::{ImageDescriptor, ImageFormat, ImageHandles, ImageShape, Texture, image_formats, sampler_bits};
pub use printf::{Output, Printed};

use weft_ir::{Func, Module};

static LIBRARY: &str = include_str!(concat!(env!("OUT_DIR"), "/library.txt"));

/// Where in [`LIBRARY`] each function's name starts, its text starts, and its text ends. Offsets, unlike pointers,
/// cost nothing when the driver is loaded.
static INDEX: &[[u32; 3]] = &include!(concat!(env!("OUT_DIR"), "/index.rs"));

/// Gives a body to the declaration `func`, and says whether the library has one. What the body calls is declared.
pub fn define(module: &mut Module, func: Func) -> bool {
    definition(&module[func].name).is_some_and(|text| module.parse(text).is_ok())
}

/// Where a GPU looks first for a function whose name starts in one way: under the name that starts in another.
const GPU_SUBSTITUTES: [(&str, &str); 3] = [
    // It cannot call the host. Only the functions that print have no substitute.
    ("__weft_host_", "__weft_device_"),
    // A GPU's version of a function may call the general one by this name.
    ("__weft_general_", "__weft_"),
    ("__weft_", "__weft_gpu_"),
];

/// As [`define`], but with the versions that the library has for GPUs.
pub fn define_for_gpu(module: &mut Module, func: Func) -> bool {
    let name = module[func].name.clone();
    let substitute = |&(asked, found): &(&str, &str)| {
        let substitute = format!("{found}{}", name.strip_prefix(asked)?);
        definition(&substitute).map(|text| text.replacen(&substitute, &name, 1))
    };
    match GPU_SUBSTITUTES.iter().find_map(substitute) {
        Some(text) => module.parse(&text).is_ok(),
        None => define(module, func),
    }
}

fn definition(name: &str) -> Option<&'static str> {
    let at = INDEX.binary_search_by(|&[start, name_end, _]| text(start, name_end).cmp(name)).ok()?;
    Some(text(INDEX[at][1], INDEX[at][2]))
}

/// The names that [`define`] knows.
pub fn names() -> impl Iterator<Item = &'static str> {
    INDEX.iter().map(|&[start, name_end, _]| text(start, name_end))
}

fn text(start: u32, end: u32) -> &'static str {
    &LIBRARY[start as usize..end as usize]
}
