//! Runs the library's functions through the JIT and compares them with references written in Rust.

mod images;
mod kernel;
mod math;

use weft_ir::{Module, Op};

#[test]
fn every_function_is_valid_and_calls_only_what_exists() {
    let mut module = Module::default();
    for name in weft_builtins::names() {
        let func = module.declare_function(name);
        assert!(weft_builtins::define(&mut module, func), "{name}");
        module[func].verify().unwrap_or_else(|error| panic!("{name}: {error}"));
    }
    // A GPU's versions call the general ones by other names, which only a GPU resolves.
    for func in module.functions.keys() {
        if module[func].name.starts_with("__weft_general_") {
            assert!(weft_builtins::define_for_gpu(&mut module, func), "{}", module[func].name);
        }
    }
    for function in module.functions.values() {
        for inst in function.insts() {
            let Op::Call(callee) = function[inst].op else { continue };
            let (callee, passed) = (&module[callee], function[inst].args.iter().map(|&arg| function.ty(arg)));
            let fits = match callee.is_declaration() {
                true => weft_builtins::host_function(&callee.name).is_some(),
                false => passed.eq(callee.params().iter().map(|&param| callee.ty(param))),
            };
            assert!(fits, "{} calls {}", function.name, callee.name);
        }
    }
}

#[test]
fn other_names_stay_undefined() {
    let mut module = Module::default();
    let func = module.declare_function("exp");
    assert!(!weft_builtins::define(&mut module, func));
    assert!(weft_builtins::host_function("exp").is_none());
}
