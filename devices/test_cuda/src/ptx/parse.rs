//! Reads PTX that `ptxas` has accepted.

use super::*;
use std::collections::HashMap;

const GARBAGE: u64 = 0xa5a5_a5a5;

#[derive(Default)]
struct Parser<'t> {
    program: Program,
    function: &'t str,
    /// By function and name. Constants and what belongs to the module have no function.
    registers: HashMap<(&'t str, &'t str), Register>,
    labels: HashMap<(&'t str, &'t str), usize>,
    symbols: HashMap<&'t str, u64>,
    parameters: HashMap<&'t str, Vec<&'t str>>,
}

impl Program {
    pub fn parse(text: &str) -> Self {
        let symbols = [("shared", SHARED_START), ("parameters", 0)].into();
        let mut parser = Parser { symbols, ..Parser::default() };
        SPECIAL_REGISTERS.into_iter().for_each(|name| _ = parser.register(name));
        text.lines().for_each(|line| parser.line(line));
        parser.program
    }
}

fn literal(word: &str) -> Option<u64> {
    match word.split_at_checked(2) {
        Some(("0f" | "0d", digits)) => u64::from_str_radix(digits, 16).ok(),
        _ => word.parse::<i64>().ok().map(|number| number as u64),
    }
}

fn number(word: &str) -> usize {
    word.parse().expect("it is a number")
}

fn window(parts: &[&str]) -> u64 {
    let windows = [("shared", SHARED_WINDOW), ("local", LOCAL_WINDOW), ("param", PARAMETER_WINDOW)];
    windows.into_iter().find(|(name, _)| parts.contains(name)).map_or(0, |(_, window)| window)
}

impl<'t> Parser<'t> {
    fn line(&mut self, line: &'t str) {
        let words: Vec<&str> =
            line.split(|letter| " ,;(){}[]=".contains(letter)).filter(|word| !word.is_empty()).collect();
        let next = self.program.statements.len();
        match words[..] {
            [".visible", ".entry", name, .., bytes] => {
                (self.program.name, self.program.parameter_bytes) = (name.into(), number(bytes));
                (self.function, self.program.entry) = (name, next);
            }
            [".reqntid", x, y, z] => self.program.required_block = Some([x, y, z].map(|size| number(size) as u32)),
            [".func", ref rest @ ..] => {
                let mut names = rest.iter().copied().filter(|word| !word.starts_with('.') && *word != "%result");
                self.function = names.next().expect("a function has a name");
                self.parameters.insert(self.function, names.collect());
                let label = self.label("", self.function);
                self.program.labels[label] = next;
            }
            [".global", ".align", align, _, name, size, ref bytes @ ..] => {
                let tables = &mut self.program.tables;
                let start = tables.len().next_multiple_of(number(align));
                tables.resize(start, 0);
                tables.extend(bytes.iter().map(|byte| number(byte) as u8));
                tables.resize(start + number(size), 0);
                self.symbols.insert(name, TABLE_WINDOW + start as u64);
            }
            [".local", ".align", align, _, name, size] => {
                let start = self.program.local_bytes.next_multiple_of(number(align));
                self.program.local_bytes = start + number(size);
                self.symbols.insert(name, start as u64);
            }
            [word] if let Some(name) = word.strip_suffix(':') => {
                let label = self.label(self.function, name);
                self.program.labels[label] = next;
            }
            [guard, mnemonic, ref operands @ ..] if let Some(guard) = guard.strip_prefix('@') => {
                let guard = (self.register(guard.trim_start_matches('!')), !guard.starts_with('!'));
                self.instruction(mnemonic, operands);
                self.program.statements[next].guard = Some(guard);
            }
            [mnemonic, ref operands @ ..] if !mnemonic.starts_with('.') => self.instruction(mnemonic, operands),
            _ => {}
        }
    }

    fn label(&mut self, function: &'t str, name: &'t str) -> usize {
        let labels = &mut self.program.labels;
        *self.labels.entry((function, name)).or_insert_with(|| {
            labels.push(0);
            labels.len() - 1
        })
    }

    fn register(&mut self, name: &'t str) -> Register {
        self.register_in(if SPECIAL_REGISTERS.contains(&name) { "" } else { self.function }, name)
    }

    fn register_in(&mut self, function: &'t str, name: &'t str) -> Register {
        let registers = &mut self.program.registers;
        *self.registers.entry((function, name)).or_insert_with(|| {
            registers.push(literal(name).or_else(|| self.symbols.get(name).copied()).unwrap_or(GARBAGE));
            registers.len() - 1
        })
    }

    fn push(&mut self, action: Action, operands: Vec<Register>) {
        self.program.statements.push(Statement { guard: None, action, operands });
    }

    fn instruction(&mut self, mnemonic: &'t str, words: &[&'t str]) {
        let (parts, mut words): (Vec<&str>, _) = (mnemonic.split('.').collect(), words.to_vec());
        let mut address = |parser: &mut Self, position: usize| {
            let word = words.remove(position.min(words.len() - 1));
            let (base, offset) = word.split_once('+').unwrap_or((word, "0"));
            let lane_bytes = number(&parts[parts.len() - 1][1..]) / 8;
            Address {
                window: window(&parts),
                base: parser.register(base),
                offset: literal(offset).unwrap(),
                lane_bytes,
            }
        };
        self.program.has_incoherent_loads |= parts.contains(&"nc") || parts[0] == "tex";
        let action = match parts[..] {
            ["ld", ..] => Action::Load(address(self, usize::MAX)),
            ["st", ..] => Action::Store(address(self, 0)),
            ["atom", .., operation, ty] => {
                Action::Atomic(address(self, 1), arithmetic::atomic(operation, ty, window(&parts) == 0))
            }
            ["tex", geometry, "v4", "f32", "f32"] => Action::Texture(geometry.into(), Lookup::Filter),
            ["tex", geometry, "v4", ty, "s32"] => {
                Action::Texture(geometry.into(), Lookup::Fetch { as_integers: ty != "f32" })
            }
            ["suld", "b", geometry, "cv", ty, _] => Action::SurfaceLoad(geometry.into(), number(&ty[1..]) / 8),
            ["sust", "b", geometry, ty, _] => Action::SurfaceStore(geometry.into(), number(&ty[1..]) / 8),
            ["sust", "b", geometry, lanes, "b32", _] => Action::SurfaceStore(geometry.into(), 4 * number(&lanes[1..])),
            ["bra"] => Action::Branch(self.label(self.function, words.remove(0))),
            ["call"] => return self.call(&words),
            ["ret"] => Action::Return,
            ["exit"] => Action::Exit,
            ["fence", ..] => return,
            ["griddepcontrol", "wait"] => {
                let Program { statements, entry, waits_first, .. } = &mut self.program;
                *waits_first = statements[*entry..].iter().all(|before| matches!(before.action, Action::Compute(_)));
                return;
            }
            ["mov", "u64"] if words[1] == "%globaltimer" => Action::ReadTimer,
            ["bar", "sync"] => Action::Barrier,
            ["bar", "warp", "sync"] => Action::Warp(Collective::Barrier),
            ["vote", "sync", "ballot", _] => Action::Warp(Collective::Ballot),
            ["shfl", "sync", "idx", _] => Action::Warp(Collective::Shuffle),
            ["redux", "sync", operation, ty] => Action::Warp(Collective::Reduce(arithmetic::decode(&[operation, ty]))),
            ["cvta", ..] => {
                let shift = if parts[1] == "to" { window(&parts).wrapping_neg() } else { window(&parts) };
                Action::Compute(Box::new(move |[address, ..]| address.wrapping_add(shift)))
            }
            ["isspacep", _] => {
                let (wanted, others) = (window(&parts), [SHARED_WINDOW, LOCAL_WINDOW, PARAMETER_WINDOW]);
                let window_of =
                    move |address| others.into_iter().find(|&window| window == address & WINDOW_MASK).unwrap_or(0);
                Action::Compute(Box::new(move |[address, ..]| (window_of(address) == wanted).into()))
            }
            _ => Action::Compute(arithmetic::decode(&parts)),
        };
        let operands = words.into_iter().map(|word| self.register(word)).collect();
        self.push(action, operands);
    }

    /// Arguments and the result are moved to and from the callee's registers.
    fn call(&mut self, words: &[&'t str]) {
        let (result, words) = words.split_at(words[0].starts_with('%').into());
        let (callee, copy) = (words[0], || Action::Compute(Box::new(|[x, ..]| x)));
        for (parameter, argument) in self.parameters[callee].clone().into_iter().zip(&words[1..]) {
            let operands = vec![self.register_in(callee, parameter), self.register(argument)];
            self.push(copy(), operands);
        }
        let label = self.label("", callee);
        self.push(Action::Call(label), Vec::new());
        for result in result {
            let operands = vec![self.register(result), self.register_in(callee, "%result")];
            self.push(copy(), operands);
        }
    }
}
