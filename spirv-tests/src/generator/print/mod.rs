//! Prints a program as a text case, leaving out the functions, variables and buffers that it does not use.

mod atomic;

use super::tree::*;
use crate::case::{Argument, Language};
use crate::number::Scalar;

const INDENT: &str = "    ";

/// `outputs` are the final contents of the program's buffers.
pub fn case_text(program: &Program, outputs: &[Vec<u8>]) -> String {
    let mut printer = Printer { program, setup: needed_setup(program), lines: Vec::new() };
    printer.directives(outputs);
    printer.lines.extend(
        ["", "#pragma OPENCL EXTENSION cl_khr_fp16 : enable", "#pragma OPENCL FP_CONTRACT OFF"].map(String::from),
    );
    let start = printer.lines.len();
    printer.globals();
    program.live_functions().into_iter().rev().for_each(|index| printer.function(index));
    if printer.lines[start..].iter().any(|line| line.contains("S v")) {
        let fields = program.fields.iter().enumerate().map(|(index, &ty)| declaration(ty, &format!("m{index}")) + ";");
        printer.lines.insert(start, format!("\ntypedef struct {{ {} }} S;", joined(fields, " ")));
    }
    printer.lines.join("\n") + "\n"
}

struct Printer<'a> {
    program: &'a Program,
    setup: Block,
    lines: Vec<String>,
}

impl Printer<'_> {
    fn directives(&mut self, outputs: &[Vec<u8>]) {
        let Program { launch, buffers, functions, .. } = self.program;
        let kernel = &functions[functions.len() - 1];
        let is_used = self.used_variables(functions.len() - 1);
        let mut is_passed = vec![false; buffers.len()];
        let clauses = [("global", &launch.global), ("local", &launch.local), ("offset", &launch.offset)];
        let clauses = clauses.iter().filter(|clause| !clause.1.is_empty());
        let clauses = joined(clauses.map(|(name, extents)| format!("{name} {}", joined(*extents, ", "))), " ");
        let mut runs = Vec::new();
        for (arguments, times) in self.program.runs() {
            let arguments = (0..arguments.len()).filter(|&index| is_used[index]).map(|index| match arguments[index] {
                Argument::Memory(buffer) => {
                    is_passed[buffer] = true;
                    buffers[buffer].memory.name.clone()
                }
                Argument::Local(size) => format!("local {size}"),
                Argument::Value(ref bytes) => self.argument(kernel.variables[index].ty, bytes),
                Argument::Null | Argument::Sampler { .. } => "null".to_owned(),
            });
            let arguments = joined(arguments, ", ");
            runs.extend((!self.setup.is_empty()).then(|| format!("//! run setup({arguments})")));
            runs.push(format!("//! run test({arguments}) {clauses} times {times}"));
        }
        let passed = || buffers.iter().zip(outputs).zip(&is_passed).filter(|pair| *pair.1).map(|pair| pair.0);
        let flushing = if self.program.flushes_denormals { " -cl-denorms-are-zero" } else { "" };
        self.lines.push(format!("//! options -cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt{flushing}"));
        self.lines.extend(functions.iter().any(waits).then(|| "//! needs cpu".to_owned()));
        for (Buffer { memory, formula, .. }, _) in passed() {
            let (scalar, placement) = (memory.scalar.name(), if memory.follows_guard { " after guard" } else { "" });
            self.lines.push(format!("//! {scalar} {}[{}]{placement} = {formula}", memory.name, memory.count()));
        }
        self.lines.extend(runs);
        for (Buffer { memory, outcome, .. }, output) in passed() {
            self.lines.push(match &memory.name {
                name if *outcome == Outcome::Addresses => format!("//! expect {name} = _"),
                name if *outcome == Outcome::Stable => format!("//! expect {name} stable"),
                name if *output == memory.bytes => format!("//! expect {name} = {name}[i]"),
                name => Language::OpenClC.expectation(name, memory.scalar, output),
            });
        }
        // A case must expect something, even one that has shrunk to a crash.
        if !is_passed.contains(&true) {
            self.lines.extend(["//! int unused[1]", "//! expect unused = 0"].map(String::from));
        }
    }

    fn argument(&self, ty: Type, bytes: &[u8]) -> String {
        let values = |count| ty.scalar().read_all(bytes).take(count).map(|bits| ty.scalar().show(bits));
        match ty {
            Type::Struct => {
                let fields = self.program.fields.iter().enumerate();
                let fields = fields.map(|(index, &ty)| self.argument(ty, &bytes[self.program.field_offset(index)..]));
                format!("{{{}}}", joined(fields, ", "))
            }
            Type::Array(_, scalar, length) => {
                format!("{{{}}}", joined(values(length).map(|value| format!("{}({value})", scalar.name())), ", "))
            }
            _ => format!("{}({})", type_name(ty), joined(values(ty.lanes()), ", ")),
        }
    }

    fn is_restricted(&self, parameter: usize) -> bool {
        let is_alone = |(arguments, _): (&[Argument], usize)| match arguments.get(parameter) {
            Some(buffer @ Argument::Memory(_)) => arguments.iter().filter(|&other| other == buffer).count() == 1,
            _ => false,
        };
        self.program.is_restricted && self.program.setup.is_empty() && self.program.runs().all(is_alone)
    }

    /// The kernel takes the buffers that it reaches through stored pointers too, since a driver may move any other.
    fn used_variables(&self, function: usize) -> Vec<bool> {
        let functions = &self.program.functions;
        let mut is_used = vec![false; functions[function].variables.len()];
        let mut note = |expression: &Expr| {
            if let ExprKind::Variable(variable) = expression.kind {
                is_used[variable] = true;
            }
        };
        visit_expressions(&functions[function].body, &mut note);
        if function + 1 == functions.len() {
            visit_expressions(&self.setup, &mut note);
        }
        is_used
    }

    fn globals(&mut self) {
        for (number, variable) in self.program.globals.iter().enumerate() {
            if kernel_names(self.program, &ExprKind::Global(number)) {
                let space = if matches!(variable.ty, Type::Pointer(..)) { "global " } else { "" };
                self.lines.push(declaration(variable.ty, &format!("{space}g{number}")) + &initializer(variable) + ";");
            }
        }
    }

    fn function(&mut self, index: usize) {
        let function = &self.program.functions[index];
        let is_kernel = index + 1 == self.program.functions.len();
        let (mut parameters, mut locals) = (Vec::new(), Vec::new());
        for (number, (variable, is_used)) in function.variables.iter().zip(self.used_variables(index)).enumerate() {
            let qualifier = if is_kernel && self.is_restricted(number) { "restrict " } else { "" };
            let declared = declaration(variable.ty, &format!("{qualifier}v{number}"));
            if number < function.parameter_count && (is_used || !is_kernel) {
                parameters.push(declared);
            } else if is_used {
                locals.push(format!("{INDENT}{declared}{};", initializer(variable)));
            }
        }
        if is_kernel && !self.setup.is_empty() {
            self.lines.push(format!("\nkernel void setup({}) {{", parameters.join(", ")));
            self.block(&self.setup.clone(), 1);
            self.lines.push("}".to_owned());
        }
        self.lines.push(String::new());
        if is_kernel && self.program.functions.iter().any(uses_sub_groups) {
            self.lines.push(format!("__attribute__((intel_reqd_sub_group_size({})))", self.program.sub_group_size));
        } else if function.is_noinline {
            self.lines.push("__attribute__((noinline))".to_owned());
        }
        let result = function.result.map_or("void".to_owned(), type_name);
        let head = if is_kernel { "kernel void test".to_owned() } else { format!("{result} f{index}") };
        self.lines.push(format!("{head}({}) {{", parameters.join(", ")));
        self.lines.extend(locals);
        self.block(&function.body, 1);
        self.lines.push("}".to_owned());
    }

    fn block(&mut self, block: &Block, depth: usize) {
        for statement in block {
            let parts = self.parts(statement);
            for (index, part) in parts.iter().enumerate() {
                self.lines.extend(part.lines().map(|line| INDENT.repeat(depth) + line));
                if let Some(inner) = statement.blocks.get(index) {
                    self.block(inner, depth + 1);
                }
            }
        }
    }

    /// The lines before, between and after the statement's blocks.
    fn parts(&self, statement: &Statement) -> Vec<String> {
        let operands: Vec<_> = statement.operands.iter().map(bare).collect();
        let assigned = |value: &str| match &statement.target {
            Some(Expr { kind: ExprKind::Element, ty: Type::Number(_, lanes @ 2..), operands }) => {
                format!("vstore{lanes}({value}, 0, {})", joined(operands.iter().map(expression), " + "))
            }
            Some(Expr { kind: ExprKind::Vector { is_aligned: false }, ty, operands }) => {
                format!("vstore{}({value}, {}, {})", ty.lanes(), bare(&operands[1]), bare(&operands[0]))
            }
            Some(Expr { kind: ExprKind::StoredPointer, operands, .. }) if let [table, index, base] = &operands[..] => {
                format!("{}[{}] = (ulong)({value}) - (ulong){}", expression(table), bare(index), expression(base))
            }
            Some(target) => format!("{} = {value}", bare(target)),
            None => value.to_owned(),
        };
        let call = |name: String, rest: &str| vec![assigned(&format!("{name}({}{rest})", operands.join(", "))) + ";"];
        let atomic_call = |name: &str, ordering| {
            let object = atomic::atomic_pointer(statement.operands[0].ty, &operands[0]);
            let arguments = [&[object], &operands[1..], &[atomic::ordering(ordering)]].concat();
            vec![assigned(&format!("atomic_{name}_explicit({})", arguments.join(", "))) + ";"]
        };
        let braced = |head: String| vec![head + " {", "}".to_owned()];
        match &statement.kind {
            StatementKind::Assign => vec![assigned(&operands[0]) + ";"],
            StatementKind::If if statement.blocks[1].is_empty() => braced(format!("if ({})", operands[0])),
            StatementKind::If => vec![format!("if ({}) {{", operands[0]), "} else {".to_owned(), "}".to_owned()],
            StatementKind::For => {
                braced(format!("for ({}; {}; {})", assigned(&operands[0]), operands[1], assigned(&operands[2])))
            }
            StatementKind::While => braced(format!("while ({})", operands[0])),
            StatementKind::DoWhile => vec!["do {".to_owned(), format!("}} while ({});", operands[0])],
            StatementKind::Switch(labels) => {
                let label =
                    |label: &Option<i32>| label.map_or("default:;".to_owned(), |value| format!("case {value}:;"));
                let mut parts: Vec<_> = labels.iter().map(label).chain(["}".to_owned()]).collect();
                parts[0] = format!("switch ({}) {{ {}", operands[0], parts[0]);
                parts
            }
            StatementKind::Break => vec!["break;".to_owned()],
            StatementKind::Continue => vec!["continue;".to_owned()],
            StatementKind::Return => vec![format!("return {}", operands.concat()).trim_end().to_owned() + ";"],
            StatementKind::Label(label) => vec![format!("l{label}:;")],
            StatementKind::Goto(label) => vec![format!("goto l{label};")],
            StatementKind::Barrier => vec!["barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);".to_owned()],
            StatementKind::Call(callee) => call(format!("f{callee}"), ""),
            &StatementKind::Atomic(combine, means) => {
                vec![atomic::update(combine, means, &statement.operands, assigned)]
            }
            &StatementKind::AtomicLoad(ordering) => atomic_call("load", ordering),
            &StatementKind::AtomicStore(ordering) => atomic_call("store", ordering),
            &StatementKind::Fence(ordering) => {
                vec![format!("atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, {});", atomic::ordering(ordering))]
            }
            &StatementKind::Ticket { means, mark_count } => atomic::ticket(means, mark_count, &statement.operands),
            &StatementKind::Relay(poll) => vec![atomic::relay(poll, &operands, assigned)],
            &StatementKind::Collective(group, collective, combine) => {
                let words = [group.spelling(), collective.spelling()].into_iter().chain(combine.map(Combine::spelling));
                let takes_each_dimension = (group, collective) == (Group::Work, Collective::Broadcast);
                let zeros = if takes_each_dimension { self.program.launch.global.len() - 1 } else { 0 };
                call(joined(words, "_"), &", 0".repeat(zeros))
            }
        }
    }
}

/// Whether the kernel names this variable. It alone can name parameters and variables at program scope.
fn kernel_names(program: &Program, variable: &ExprKind) -> bool {
    let mut found = false;
    visit_expressions(&program.functions[program.functions.len() - 1].body, &mut |node| {
        found |= node.kind == *variable
    });
    found
}

/// The stores of the setup whose variable or table the kernel uses.
fn needed_setup(program: &Program) -> Block {
    let is_needed = |store: &&Statement| {
        store.target.iter().any(|target| kernel_names(program, &target.operands.first().unwrap_or(target).kind))
    };
    program.setup.iter().filter(is_needed).cloned().collect()
}

/// Whether a work-item may wait for another, which on a GPU need not ever run.
fn waits(function: &Function) -> bool {
    let mut found = false;
    visit_statements(&function.body, &mut |statement| {
        use StatementKind::*;
        found |=
            matches!(statement.kind, Relay(_) | Atomic(_, Means::Locked(_)) | Ticket { means: Means::Locked(_), .. });
    });
    found
}

fn uses_sub_groups(function: &Function) -> bool {
    let mut found = false;
    visit_expressions(&function.body, &mut |expression| {
        found |= matches!(expression.kind, ExprKind::Query(query, _) if query.is_of_sub_groups());
    });
    visit_statements(&function.body, &mut |statement| {
        found |= matches!(statement.kind, StatementKind::Collective(Group::Sub, ..));
    });
    found
}

fn joined(items: impl IntoIterator<Item: ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn qualifier(space: Space) -> &'static str {
    match space {
        Space::Global => "global ",
        Space::Constant => "constant ",
        Space::Local => "local ",
        Space::Private => "private ",
        Space::Generic => "",
    }
}

fn type_name(ty: Type) -> String {
    let scalar = ty.scalar().name();
    let space = qualifier(ty.space());
    match ty {
        Type::Number(_, 1) | Type::Array(Space::Private, ..) => scalar.to_owned(),
        Type::Number(_, lanes) => format!("{scalar}{lanes}"),
        Type::Pointer(..) => format!("{space}{scalar} *"),
        Type::Array(..) => format!("{space}{scalar}"),
        Type::Bool => "bool".to_owned(),
        Type::Struct => "S".to_owned(),
    }
}

fn declaration(ty: Type, name: &str) -> String {
    match ty {
        Type::Pointer(..) => type_name(ty) + name,
        Type::Array(.., length) => format!("{} {name}[{length}]", type_name(ty)),
        _ => format!("{} {name}", type_name(ty)),
    }
}

fn initializer(variable: &Variable) -> String {
    let values = joined(variable.initial.iter().map(|&bits| constant(variable.ty.scalar(), bits)), ", ");
    match variable.ty {
        _ if variable.initial.is_empty() => String::new(),
        Type::Number(_, 1) => format!(" = {values}"),
        Type::Struct => " = {0}".to_owned(),
        _ => format!(" = {{{values}}}"),
    }
}

fn constant(scalar: Scalar, bits: u64) -> String {
    let value = scalar.show(bits);
    let literal = match scalar {
        _ if value.ends_with("NaN") || value.ends_with("inf") => {
            format!("({}){}", scalar.name(), value.replace("NaN", "NAN").replace("inf", "INFINITY"))
        }
        // The literal of the lowest value would have a wider type, or none.
        Scalar::Int | Scalar::Long if bits == 1 << (scalar.width() - 1) => format!("({}){bits:#x}ul", scalar.name()),
        Scalar::Int | Scalar::Double => value,
        Scalar::UInt => value + "u",
        Scalar::Long => value + "l",
        Scalar::ULong => value + "ul",
        Scalar::Float => value + "f",
        _ => format!("({}){value}", scalar.name()),
    };
    if literal.starts_with('-') { format!("({literal})") } else { literal }
}

/// How these lanes of a vector of `count` are named.
fn swizzle(lanes: &[usize], count: usize) -> String {
    let halves = [("lo", 0, 1), ("hi", count / 2, 1), ("even", 0, 2), ("odd", 1, 2)];
    let is_half = |&(_, first, step): &(&str, usize, usize)| {
        count > 3 && lanes.iter().copied().eq((first..).step_by(step).take(count / 2))
    };
    match halves.into_iter().find(is_half) {
        Some((name, ..)) => name.to_owned(),
        None => format!("s{}", joined(lanes.iter().map(|lane| format!("{lane:x}")), "")),
    }
}

/// Text that may be any operator's operand.
fn expression(expression: &Expr) -> String {
    let (text, is_loose) = spelling(expression);
    if is_loose { format!("({text})") } else { text }
}

/// Text that stands by itself.
fn bare(expression: &Expr) -> String {
    spelling(expression).0
}

/// The text, and whether it needs parentheses as an operand.
fn spelling(node: &Expr) -> (String, bool) {
    let Expr { kind, ty, operands } = node;
    let operand = |index: usize| expression(&operands[index]);
    let arguments = || joined(operands.iter().map(bare), ", ");
    let call = |name: &str| (format!("{name}({})", arguments()), false);
    let name = type_name(*ty);
    // C widens a narrow scalar before any operator.
    let narrowed = |text: String| {
        let is_narrow = matches!(ty, Type::Number(scalar, 1) if scalar.size() < 4);
        (if is_narrow { format!("({name})({text})") } else { text }, true)
    };
    match kind {
        &ExprKind::Constant(bits) if ty.lanes() == 1 => (constant(ty.scalar(), bits), false),
        &ExprKind::Constant(bits) => (format!("({name})({})", constant(ty.scalar(), bits)), true),
        ExprKind::Variable(variable) => (format!("v{variable}"), false),
        ExprKind::Global(variable) => (format!("g{variable}"), false),
        ExprKind::Field(field) => (format!("{}.m{field}", operand(0)), false),
        ExprKind::Element if ty.lanes() == 1 => (format!("{}[{}]", operand(0), bare(&operands[1])), false),
        ExprKind::Element => (format!("vload{}(0, {} + {})", ty.lanes(), operand(0), operand(1)), false),
        ExprKind::Vector { is_aligned: true } => {
            let space = qualifier(operands[0].ty.space());
            (format!("(({space}{name} *){})[{}]", operand(0), bare(&operands[1])), false)
        }
        ExprKind::Vector { .. } => (format!("vload{}({}, {})", ty.lanes(), bare(&operands[1]), operand(0)), false),
        ExprKind::StoredPointer if operands.len() == 3 => {
            (format!("({name})({} + (long){}[{}])", operand(2), operand(0), bare(&operands[1])), true)
        }
        ExprKind::StoredPointer => (format!("(({name}global *){})[{}]", operand(0), bare(&operands[1])), false),
        ExprKind::Swizzle(lanes) => (format!("{}.{}", operand(0), swizzle(lanes, operands[0].ty.lanes())), false),
        ExprKind::Shuffle => call(if operands.len() == 2 { "shuffle" } else { "shuffle2" }),
        ExprKind::MayFlush => spelling(&operands[0]),
        ExprKind::Compose => (format!("({name})({})", arguments()), true),
        ExprKind::Address => (format!("&{}", operand(0)), true),
        ExprKind::Offset => (format!("{} + {}", operand(0), operand(1)), true),
        ExprKind::Cast if ty.lanes() == 1 => (format!("({name}){}", operand(0)), !ty.is_number()),
        ExprKind::Cast => call(&format!("convert_{name}")),
        ExprKind::Saturate => call(&format!("convert_{name}_sat")),
        ExprKind::Reinterpret => call(&format!("as_{name}")),
        ExprKind::Query(query, dimension) => (format!("{}({})", query.spelling(), joined(dimension, "")), false),
        ExprKind::Apply(op) => match op.spelling() {
            function if function.starts_with(char::is_alphabetic) => call(function),
            sign if operands.len() == 1 => narrowed(format!("{sign}{}", operand(0))),
            sign => narrowed(format!("{} {sign} {}", operand(0), operand(1))),
        },
        ExprKind::Choose => narrowed(format!("{} ? {} : {}", operand(0), operand(1), operand(2))),
    }
}
