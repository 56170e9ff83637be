//! Printing.

use crate::analysis::Cfg;
use crate::*;
use std::fmt::{self, Display, Formatter, from_fn};

pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-' | '+')
}

fn name(text: &str) -> impl Display {
    from_fn(move |f| match !text.is_empty() && text.chars().all(is_word_char) {
        true => f.write_str(text),
        false => write!(f, "\"{}\"", text.replace(['"', '\n'], "?")),
    })
}

fn list<T: Display>(items: impl Iterator<Item = T> + Clone, separator: &str) -> impl Display {
    from_fn(move |f| {
        items.clone().enumerate().try_for_each(|(i, item)| write!(f, "{}{item}", if i > 0 { separator } else { "" }))
    })
}

fn number(ty: Type, bits: u64) -> impl Display {
    from_fn(move |f| match ty.scalar {
        _ if ty.is_int() => write!(f, "{}", ty.signed(bits)),
        Scalar::Bool | Scalar::Void => write!(f, "{bits}"),
        _ if !ty.float_value(bits).is_finite() => write!(f, "{bits:#x}"),
        Scalar::F64 => write!(f, "{:?}", ty.float_value(bits)),
        _ => write!(f, "{:?}", ty.float_value(bits) as f32),
    })
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.is_vector() { write!(f, "{}x{}", self.scalar, self.lanes) } else { self.scalar.fmt(f) }
    }
}

struct Printer<'a> {
    module: Option<&'a Module>,
    func: &'a Function,
    cfg: Cfg,
    numbers: SecondaryMap<Value, Option<u32>>,
}

impl<'a> Printer<'a> {
    fn new(module: Option<&'a Module>, func: &'a Function) -> Self {
        let cfg = Cfg::new(func);
        let mut numbers = SecondaryMap::new();
        let values = cfg.order.iter().flat_map(|&block| func[block].params.iter().chain(&func[block].insts));
        for (number, &value) in (0..).zip(values.filter(|&&value| func.ty(value) != Type::VOID)) {
            numbers[value] = Some(number);
        }
        Self { module, func, cfg, numbers }
    }

    fn value(&self, value: Value) -> impl Display {
        let ty = self.func.ty(value);
        from_fn(move |f| match (self.func[value].op, self.numbers[value]) {
            (Op::Const(bits), _) => write!(f, "{}:{ty}", number(ty, bits)),
            (Op::Lanes(lanes), _) => write!(f, "<{}>:{ty}", list(self.func[lanes].iter().map(|&x| number(ty, x)), " ")),
            (_, Some(number)) => write!(f, "v{number}"),
            (op, None) => write!(f, "undefined.{op}.{value}"),
        })
    }

    fn values(&self, values: &[Value]) -> impl Display {
        list(values.iter().map(|&value| self.value(value)), ", ")
    }

    fn edge(&self, edge: &Edge) -> impl Display {
        from_fn(move |f| {
            write!(f, "b{}", self.cfg.position(edge.to))?;
            if edge.args.is_empty() { Ok(()) } else { write!(f, "({})", self.values(&edge.args)) }
        })
    }

    fn inst(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let Inst { op, ty, ref args, location } = self.func[value];
        if ty != Type::VOID {
            write!(f, "{}: {ty} = ", self.value(value))?;
        }
        write!(f, "{op}")?;
        match (op, self.module) {
            (Op::Call(callee) | Op::CallEach(callee), Some(module)) => write!(f, " @{}", name(&module[callee].name))?,
            (Op::Call(callee) | Op::CallEach(callee), None) => write!(f, " @{callee}")?,
            (Op::Global(global), Some(module)) => write!(f, " ${}", name(&module[global].name))?,
            (Op::Global(global), None) => write!(f, " ${global}")?,
            (Op::Shuffle(lanes), _) => write!(f, " <{}>", list(self.func[lanes].iter(), " "))?,
            _ => {}
        }
        if !args.is_empty() {
            write!(f, " {}", self.values(args))?;
        }
        match self.module.filter(|_| f.alternate() && location.is_known()) {
            Some(module) => writeln!(f, "  ; {}", module.display_location(location)),
            None => writeln!(f),
        }
    }

    fn block(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let BlockData { params, insts, terminator, hint } = &self.func[block];
        write!(f, "b{}", self.cfg.position(block))?;
        if !params.is_empty() {
            let typed = |&param: &Value| format!("{}: {}", self.value(param), self.func.ty(param));
            write!(f, "({})", list(params.iter().map(typed), ", "))?;
        }
        if *hint == Hint::None { writeln!(f, ":") } else { writeln!(f, ": {hint}") }?;
        for &inst in insts {
            f.write_str("  ")?;
            self.inst(f, inst)?;
        }
        match terminator {
            Terminator::Jump(edge) => writeln!(f, "  jump {}", self.edge(edge)),
            Terminator::Branch(condition, [yes, no]) => {
                writeln!(f, "  branch {}, {}, {}", self.value(*condition), self.edge(yes), self.edge(no))
            }
            Terminator::Return(Some(value)) => writeln!(f, "  return {}", self.value(*value)),
            Terminator::Return(None) => writeln!(f, "  return"),
            Terminator::Fault(fault) => writeln!(f, "  fault {fault}"),
        }
    }
}

fn function(f: &mut Formatter<'_>, module: Option<&Module>, func: &Function) -> fmt::Result {
    if func.is_declaration() {
        return Ok(());
    }
    write!(f, "function @{} -> {}", name(&func.name), func.result)?;
    if func.inline == Inline::Auto { writeln!(f, " {{") } else { writeln!(f, " {} {{", func.inline) }?;
    for (slot, SlotData { size, align }) in &func.slots {
        writeln!(f, "  slot {slot} size {size} align {align}")?;
    }
    let printer = Printer::new(module, func);
    printer.cfg.order.iter().try_for_each(|&block| printer.block(f, block))?;
    writeln!(f, "}}")
}

/// Names functions and variables by number; [`Module::display_function`] knows their names.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        function(f, None, self)
    }
}

impl Module {
    pub fn display_function(&self, func: &Function) -> impl Display {
        from_fn(move |f| function(f, Some(self), func))
    }

    pub fn display_global(&self, global: Global) -> impl Display {
        from_fn(move |f| {
            let GlobalData { name: own, space, size, align, bytes, addresses } = &self[global];
            write!(f, "global ${} {space} size {size} align {align}", name(own))?;
            if !bytes.is_empty() {
                f.write_str(" bytes ")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
            }
            addresses.iter().try_for_each(|&(offset, of)| write!(f, " at {offset} ${}", name(&self[of].name)))?;
            writeln!(f)
        })
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.globals.keys().try_for_each(|global| self.display_global(global).fmt(f))?;
        self.functions.values().try_for_each(|func| function(f, Some(self), func))
    }
}
