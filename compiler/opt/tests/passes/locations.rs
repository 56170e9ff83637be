//! Inlining keeps each instruction's place in the source, and the calls that led there.

use weft_ir::*;

#[test]
fn an_inlined_instruction_names_its_callers() {
    let text = "function @library -> void {\nb0(v0: i64):\nstore.global v0, 2:i64\n}\n\
        function @inner -> void {\nb0(v0: i64):\nstore.local v0, 1:i32\ncall @library v0\n}\n\
        function @outer -> void {\nb0(v0: i64):\ncall @inner v0\n}\n\
        function @kernel -> void {\nb0(v0: i64):\ncall @outer v0\n}";
    let mut module: Module = text.parse().unwrap();
    module.files.push("blur.cl".into());
    for (line, name) in [(10, "inner"), (20, "outer"), (30, "kernel")] {
        let func = module.function(name).unwrap();
        for (column, inst) in (1..).zip(module[func].insts().collect::<Vec<_>>()) {
            module[func][inst].location = Location { line, column, ..Location::default() };
        }
    }
    let entry = module.function("kernel").unwrap();
    crate::both_pipelines(&mut module, entry, &weft_opt::Known::default()).unwrap();

    let printed = format!("{:#}", module.display_function(&module[entry]));
    let callers = "inlined at blur.cl:20:1, inlined at blur.cl:30:1";
    assert!(printed.contains(&format!("1:i32  ; blur.cl:10:1, {callers}\n")), "{printed}");
    // The library has no locations, so its code is charged to the call.
    assert!(printed.contains(&format!("2:i64  ; blur.cl:10:2, {callers}\n")), "{printed}");
    let first = module[entry][module[entry].insts().next().unwrap()].location;
    let callees: Vec<&str> = module.calls_leading_to(first).map(|call| module[call.callee].name.as_str()).collect();
    assert_eq!(callees, ["inner", "outer"]);
}
