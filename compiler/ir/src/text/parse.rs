//! Parsing, a line at a time.

use super::{mnemonic, print::is_word_char};
use crate::*;
use rustc_hash::FxHashMap;
use std::str::FromStr;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: expected {expected} at `{found}`")]
pub struct ParseError {
    line: usize,
    expected: &'static str,
    found: String,
}

type Parsed<T> = Result<T, ParseError>;

impl FromStr for Module {
    type Err = ParseError;

    fn from_str(text: &str) -> Parsed<Self> {
        let mut module = Module::default();
        module.parse(text).map(|()| module)
    }
}

impl Module {
    /// Adds the definitions in `text`, and declares the names that they use.
    pub fn parse(&mut self, text: &str) -> Parsed<()> {
        let mut lines = (1..).zip(text.lines()).map(|(number, rest)| Line { number, rest }).filter(|line| !line.done());
        while let Some(mut line) = lines.next() {
            match line.word()? {
                "global" => self.parse_global(&mut line)?,
                "function" => {
                    let function = FunctionParser::new(self, &mut line)?.body(&mut lines)?;
                    self.define_function(function);
                }
                _ => return Err(line.error("a global or a function")),
            }
            line.finish()?;
        }
        Ok(())
    }

    fn parse_global(&mut self, line: &mut Line<'_>) -> Parsed<()> {
        let name = line.name("$")?.to_owned();
        let space = line.read("an address space", Space::from_name)?;
        let (size, align) = (line.field("size")?, line.field("align")?);
        let hex = |word: &str| -> Option<Vec<u8>> {
            (0..word.len()).step_by(2).map(|at| u8::from_str_radix(word.get(at..at + 2)?, 16).ok()).collect()
        };
        let bytes = if line.eat("bytes") { line.read("hexadecimal bytes", hex)? } else { Vec::new() };
        let mut addresses = Vec::new();
        while !line.done() {
            addresses.push((line.field("at")?, self.declare_global(line.name("$")?)));
        }
        self.define_global(GlobalData { name, space, size, align, bytes: bytes.into(), addresses });
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Line<'t> {
    number: usize,
    rest: &'t str,
}

impl<'t> Line<'t> {
    fn error(&self, expected: &'static str) -> ParseError {
        ParseError { line: self.number, expected, found: self.rest.trim().to_owned() }
    }

    fn done(&self) -> bool {
        matches!(self.rest.trim_ascii_start().bytes().next(), None | Some(b';'))
    }

    fn finish(&self) -> Parsed<()> {
        if self.done() { Ok(()) } else { Err(self.error("the end of the line")) }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_ascii_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &'static str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.error(token)) }
    }

    fn read<T>(&mut self, expected: &'static str, parse: impl FnOnce(&'t str) -> Option<T>) -> Parsed<T> {
        let text = self.rest.trim_ascii_start();
        let (word, rest) = text.split_at(text.bytes().position(|c| !is_word_char(c.into())).unwrap_or(text.len()));
        let item = parse(word).filter(|_| !word.is_empty()).ok_or_else(|| self.error(expected))?;
        self.rest = rest;
        Ok(item)
    }

    fn word(&mut self) -> Parsed<&'t str> {
        self.read("a word", Some)
    }

    fn field<T: FromStr>(&mut self, label: &'static str) -> Parsed<T> {
        self.expect(label)?;
        self.read("a number", |word| word.parse().ok())
    }

    fn name(&mut self, sigil: &'static str) -> Parsed<&'t str> {
        self.expect(sigil)?;
        if !self.eat("\"") {
            return self.word();
        }
        let (name, rest) = self.rest.split_once('"').ok_or_else(|| self.error("a closing quote"))?;
        self.rest = rest;
        Ok(name)
    }

    fn ty(&mut self) -> Parsed<Type> {
        self.read("a type", |word| {
            let (scalar, lanes) = word.split_once('x').unwrap_or((word, "1"));
            Some(Type::new(Scalar::from_name(scalar)?, lanes.parse().ok()?))
        })
    }

    /// The words up to a closing `>`.
    fn lanes(&mut self) -> Parsed<Vec<&'t str>> {
        std::iter::from_fn(|| (!self.eat(">")).then(|| self.word())).collect()
    }
}

fn bits(ty: Type, word: &str) -> Option<u64> {
    match (word.strip_prefix("0x"), ty.scalar) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok(),
        (None, Scalar::F16) => Some(ty.float_bits(word.parse().ok()?)),
        (None, Scalar::F32) => Some(word.parse::<f32>().ok()?.to_bits().into()),
        (None, Scalar::F64) => Some(word.parse::<f64>().ok()?.to_bits()),
        (None, _) => Some(word.parse::<i128>().ok()? as u64),
    }
}

/// Values and blocks are made at their first mention, so that a use may precede its definition.
struct FunctionParser<'m, 't> {
    module: &'m mut Module,
    func: Function,
    values: FxHashMap<&'t str, Value>,
    blocks: FxHashMap<&'t str, Block>,
    current: Block,
}

impl<'m, 't> FunctionParser<'m, 't> {
    fn new(module: &'m mut Module, line: &mut Line<'t>) -> Parsed<Self> {
        let name = line.name("@")?;
        line.expect("->")?;
        let mut func = Function::new(name, line.ty()?);
        func.inline = line.read("", Inline::from_name).unwrap_or(Inline::Auto);
        line.expect("{")?;
        let current = func.add_block();
        Ok(Self { module, func, values: FxHashMap::default(), blocks: FxHashMap::default(), current })
    }

    fn body(mut self, lines: &mut impl Iterator<Item = Line<'t>>) -> Parsed<Function> {
        for mut line in lines {
            if line.eat("}") {
                return Ok(self.func);
            }
            self.statement(&mut line)?;
            line.finish()?;
        }
        Err(Line { number: 0, rest: &self.func.name }.error("the end of the function"))
    }

    fn statement(&mut self, line: &mut Line<'t>) -> Parsed<()> {
        let word = line.word()?;
        let numbered = |prefix| word.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_numeric));
        self.func[self.current].terminator = match word {
            "jump" => Terminator::Jump(self.edge(line)?),
            "branch" => {
                let condition = self.operand(line)?;
                let mut edge = || line.expect(",").and_then(|()| self.edge(line));
                Terminator::Branch(condition, [edge()?, edge()?])
            }
            "return" => Terminator::Return(self.operands(line)?.first().copied()),
            "fault" => Terminator::Fault(line.read("a fault", Fault::from_name)?),
            "slot" => {
                line.word()?;
                self.func.slots.push(SlotData { size: line.field("size")?, align: line.field("align")? });
                return Ok(());
            }
            _ if numbered('b') => return self.block_header(word, line),
            _ if numbered('v') => {
                let value = self.definition(word, line)?;
                line.expect("=")?;
                return self.inst(value, line.word()?, line);
            }
            _ => {
                let value = self.func.add_value(Op::Param, Type::VOID, &[], Location::default());
                return self.inst(value, word, line);
            }
        };
        Ok(())
    }

    fn block_header(&mut self, name: &'t str, line: &mut Line<'t>) -> Parsed<()> {
        if self.blocks.is_empty() {
            self.blocks.insert(name, Function::ENTRY);
        }
        self.current = self.block(name);
        if line.eat("(") {
            while !line.eat(")") {
                let param = self.definition(line.word()?, line)?;
                self.func[self.current].params.push(param);
                line.eat(",");
            }
        }
        line.expect(":")?;
        self.func[self.current].hint = line.read("", Hint::from_name).unwrap_or(Hint::None);
        Ok(())
    }

    fn definition(&mut self, name: &'t str, line: &mut Line<'t>) -> Parsed<Value> {
        let value = self.value(name);
        line.expect(":")?;
        self.func[value].ty = line.ty()?;
        Ok(value)
    }

    fn inst(&mut self, value: Value, word: &str, line: &mut Line<'t>) -> Parsed<()> {
        self.func[value].op = match word {
            "call" => Op::Call(self.module.declare_function(line.name("@")?)),
            "call_each" => Op::CallEach(self.module.declare_function(line.name("@")?)),
            "global" => Op::Global(self.module.declare_global(line.name("$")?)),
            "shuffle" => {
                line.expect("<")?;
                let lanes: Result<Vec<u64>, _> = line.lanes()?.into_iter().map(str::parse).collect();
                Op::Shuffle(self.func.add_pattern(&lanes.map_err(|_| line.error("lane numbers"))?))
            }
            _ => mnemonic::parse(word).ok_or_else(|| Line { rest: word, ..*line }.error("an operation"))?,
        };
        self.func[value].args = self.operands(line)?;
        self.func[self.current].insts.push(value);
        Ok(())
    }

    fn value(&mut self, name: &'t str) -> Value {
        *self.values.entry(name).or_insert_with(|| self.func.add_value(Op::Param, Type::VOID, &[], Location::default()))
    }

    fn block(&mut self, name: &'t str) -> Block {
        *self.blocks.entry(name).or_insert_with(|| self.func.add_block())
    }

    fn edge(&mut self, line: &mut Line<'t>) -> Parsed<Edge> {
        let mut edge = Edge::from(self.block(line.word()?));
        if line.eat("(") {
            edge.args = self.operands(line)?;
            line.expect(")")?;
        }
        Ok(edge)
    }

    fn operands(&mut self, line: &mut Line<'t>) -> Parsed<Values> {
        let mut operands = Values::new();
        while !line.done() && (operands.is_empty() || line.eat(",")) {
            operands.push(self.operand(line)?);
        }
        Ok(operands)
    }

    fn operand(&mut self, line: &mut Line<'t>) -> Parsed<Value> {
        if line.eat("<") {
            let words = line.lanes()?;
            let ty = line.expect(":").and_then(|()| line.ty())?;
            let lanes: Option<Vec<u64>> = words.iter().map(|word| bits(ty, word)).collect();
            let lanes =
                lanes.filter(|lanes| lanes.len() == ty.lanes.into()).ok_or_else(|| line.error("one number a lane"))?;
            return Ok(self.func.lane_constant(ty, |lane| lanes[lane as usize]));
        }
        let word = line.word()?;
        if !line.eat(":") {
            return Ok(self.value(word));
        }
        let ty = line.ty()?;
        Ok(self.func.constant(ty, bits(ty, word).ok_or_else(|| line.error("a number"))?))
    }
}
