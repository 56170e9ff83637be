mod constants;
mod tools;

use tools::{assemble, mutate, run};
use weft_spirv::spirv::Op;
use weft_spirv::{ArgumentKind, Error, Module, SpecConstant, link};

fn caller() -> Module {
    Module::parse(&assemble(include_str!("caller.spvasm"))).unwrap()
}

fn callee() -> Module {
    Module::parse(&assemble(include_str!("callee.spvasm"))).unwrap()
}

fn refusal(words: &[u32]) -> String {
    Module::parse(words).unwrap_err().to_string()
}

#[test]
fn kernels_are_reflected() {
    let module = caller();
    let [kernel] = module.kernels() else { panic!("there is one kernel") };
    assert_eq!(
        (&*kernel.name, kernel.required_work_group_size, kernel.contraction_off),
        ("main", Some([8, 4, 1]), true)
    );
    let arguments = kernel.arguments.iter().map(|a| (a.kind, a.size, a.type_name.as_deref().unwrap(), a.is_restrict));
    let expected = [
        (ArgumentKind::Global, 8, "node*", false),
        (ArgumentKind::Value, 16, "pair<char, long>", false),
        (ArgumentKind::Value, 4, "uchar3", false),
        (ArgumentKind::Local, 8, "uint*", true),
    ];
    assert_eq!(arguments.collect::<Vec<_>>(), expected);
    assert_eq!((kernel.arguments[0].name.as_deref(), kernel.arguments[0].is_volatile), (Some("list"), true));
}

#[test]
fn either_byte_order_is_read() {
    let module = caller();
    for order in [u32::to_be_bytes, u32::to_le_bytes] {
        let bytes: Vec<u8> = module.words().iter().copied().flat_map(order).collect();
        assert_eq!(Module::from_bytes(&bytes).unwrap().words(), module.words());
    }
}

#[test]
fn specialization_reaches_array_lengths() {
    let module = caller();
    assert_eq!(module.spec_constants(), [SpecConstant { id: 7, size: 4 }, SpecConstant { id: 8, size: 1 }]);
    let special = module.specialize(&[(7, &10u32.to_le_bytes()[..]), (8, &[2])]).unwrap();
    assert_eq!(special.kernels()[0].arguments[1].size, 32);
    assert!(special.instructions().any(|inst| inst.op == Op::SpecConstantTrue));
    assert_eq!(module.specialize(&[(7, [1])]).unwrap_err(), Error::SpecConstant { id: 7, size: 1 });
}

#[test]
fn linked_modules_are_valid_in_either_order() {
    let (caller, callee) = (caller(), callee());
    assert_eq!(caller.imports(), ["counter", "visit"]);
    for modules in [[&caller, &callee], [&callee, &caller]] {
        let linked = link(&modules).unwrap();
        assert!(linked.imports().is_empty());
        assert_eq!(linked.kernels()[0].arguments, caller.kernels()[0].arguments);
        assert_eq!(linked.instructions().filter(|inst| inst.op == Op::Function).count(), 3);
        run("spirv-val", &["-"], &linked.words().iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<_>>());
    }
}

#[test]
fn a_name_has_one_definition() {
    let (caller, callee) = (caller(), callee());
    assert_eq!(link(&[&callee, &callee]).unwrap_err(), Error::Duplicate("counter".into()));
    assert_eq!(link(&[&caller, &caller]).unwrap_err(), Error::Duplicate("main".into()));
}

#[test]
fn excesses_are_refused() {
    let mut words = assemble("");
    words[3] = u32::MAX;
    assert!(refusal(&words).contains("ids up to 4294967295"));
    let nested = |levels: u32, members: usize| {
        let level = |n: u32| format!("%t{} = OpTypeStruct{}\n", n + 1, format!(" %t{n}").repeat(members));
        assemble(&format!("%t0 = OpTypeInt 8 0\n{}", (0..levels).map(level).collect::<String>()))
    };
    assert!(refusal(&nested(300, 1)).contains("nested more than 255 deep"));
    assert!(refusal(&nested(100, 2)).contains("a type of more than"));
    assert!(refusal(&assemble("%self = OpTypeStruct %self")).contains("not a known type"));
}

#[test]
fn zero_is_no_type() {
    let mut words = assemble("%int = OpTypeInt 32 0\n%nothing = OpUndef %int");
    let ty = words.len() - 2;
    words[ty] = 0;
    assert!(refusal(&words).contains("OpUndef is cut short, or has 0 for its result or its type"));
}

#[test]
fn damage_is_an_error_at_worst() {
    let (mut random, modules) = (fastrand::Rng::with_seed(1), [caller(), callee()]);
    let mut linked = 0;
    for round in 0..20_000 {
        let Ok(damaged) = Module::from_words(mutate(&mut random, modules[round % 2].words())) else { continue };
        let zeros = damaged.spec_constants().into_iter().map(|constant| (constant.id, vec![0; constant.size]));
        let _ = damaged.specialize(&zeros.collect::<Vec<_>>());
        linked += usize::from(link(&[&modules[1 - round % 2], &damaged]).is_ok());
    }
    assert!(linked > 1000, "only {linked} damaged modules got as far as the end of the linker");
}
