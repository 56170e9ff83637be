//! Compiles `library/*.cl` into `library.txt`, the IR of every function one after another, and `index.rs`, which
//! says where each is, in the order of their names.
//!
//! A file's `static` functions are inlined here, once, and so are tiny `__weft_*` ones unless they are `noinline`.
//! The other calls are left to the JIT.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};
use weft_frontend::{Options, Target};
use weft_ir::{Func, Function, Hint, Inline, Module, Op, Value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=library");
    let mut definitions = BTreeMap::new();
    for entry in fs::read_dir("library")? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "cl") {
            definitions.extend(compile(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display())));
        }
    }

    let (mut text, mut index) = (String::new(), String::from("[\n"));
    for (name, definition) in definitions {
        let start = text.len();
        write!(text, "; {name}\n{definition}")?;
        writeln!(index, "    [{}, {}, {}],", start + 2, start + 2 + name.len(), text.len())?;
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("no OUT_DIR")?);
    fs::write(out.join("library.txt"), text)?;
    Ok(fs::write(out.join("index.rs"), index + "]")?)
}

/// The text of each function that the file exports, by name.
fn compile(path: &Path) -> Result<Vec<(String, String)>> {
    let source = format!("#pragma OPENCL FP_CONTRACT OFF\n#include \"{}\"\n", path.display());
    let options = Options::parse("-cl-std=CL3.0 -I .")?;
    let spirv = weft_frontend::compile(source.as_bytes(), &options, &Target::full(), &[])?.spirv;
    let options = weft_lower::Options { library: true, ..Default::default() };
    let mut module = weft_lower::lower(&weft_spirv::Module::from_words(spirv)?, &options)?;

    let marker = module.function("__weft_rarely");
    for function in module.functions.values_mut() {
        if let Some(marker) = marker {
            mark_cold_blocks(function, marker);
        }
        if !is_exported(function) {
            function.inline = Inline::Always;
        }
    }
    weft_opt::optimize_library(&mut module);
    module.functions.values_mut().for_each(|function| function.inline = Inline::Auto);
    let exports = module.functions.values().filter(|function| is_exported(function) && !function.is_declaration());
    exports.map(|function| Ok((function.name.clone(), definition(&module, function)?))).collect()
}

fn is_exported(function: &Function) -> bool {
    function.name.starts_with("__weft_")
}

/// Turns each call to `__weft_rarely` into a hint on its block.
fn mark_cold_blocks(function: &mut Function, marker: Func) {
    for block in function.blocks.values_mut() {
        if let Some(at) = block.insts.iter().position(|&inst| function.values[inst].op == Op::Call(marker)) {
            block.insts.remove(at);
            block.hint = Hint::Cold;
        }
    }
}

/// The function, after the variables that it names.
fn definition(module: &Module, function: &Function) -> Result<String> {
    let named = |inst: Value| if let Op::Global(global) = function[inst].op { Some(global) } else { None };
    let mut text = String::new();
    for global in function.insts().filter_map(named).collect::<BTreeSet<_>>() {
        write!(text, "{}", module.display_global(global))?;
    }
    write!(text, "{}", module.display_function(function))?;
    Ok(text)
}
