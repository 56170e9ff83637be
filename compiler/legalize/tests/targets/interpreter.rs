//! Group form and legal form, one lane at a time, straight from the definitions of the operations.

use weft_ir::*;

type Lanes = Vec<u64>;

/// Stands for the address that [`Op::Zeros`] gives.
const ZEROS: u64 = 1 << 63;

pub struct Interpreter<'a> {
    pub module: &'a Module,
    /// Stands for the memory at `base`. An access outside it panics.
    pub memory: &'a mut [u8],
    pub base: u64,
}

impl Interpreter<'_> {
    pub fn call(&mut self, func: Func, args: &[u64]) -> Lanes {
        let func = &self.module[func];
        let mut values = SecondaryMap::<Value, Lanes>::new();
        let get = |values: &SecondaryMap<Value, Lanes>, value: Value| -> Lanes {
            let lane = |lane| func.const_lane(value, lane).unwrap_or_else(|| values[value][lane]);
            (0..func.ty(value).lanes.into()).map(lane).collect()
        };
        let (mut block, mut passed) = (Function::ENTRY, args.iter().map(|&arg| vec![arg]).collect::<Vec<_>>());
        loop {
            func[block].params.iter().zip(passed).for_each(|(&param, lanes)| values[param] = lanes);
            for &inst in &func[block].insts {
                let args: Vec<Lanes> = func[inst].args.iter().map(|&arg| get(&values, arg)).collect();
                values[inst] = self.inst(func, &func[inst], &args);
            }
            let edge = match &func[block].terminator {
                Terminator::Jump(edge) => edge,
                Terminator::Branch(condition, edges) => &edges[usize::from(get(&values, *condition)[0] == 0)],
                other => return other.operand().map_or(Vec::new(), |result| get(&values, result)),
            };
            (block, passed) = (edge.to, edge.args.iter().map(|&arg| get(&values, arg)).collect());
        }
    }

    fn inst(&mut self, func: &Function, inst: &Inst, args: &[Lanes]) -> Lanes {
        let lanes = 0..usize::from(inst.ty.lanes);
        let scalars = || args.iter().map(|arg| arg[0]).collect::<Vec<_>>();
        match inst.op {
            Op::Extract(lane) => vec![args[0][usize::from(lane)]],
            Op::Insert(at) => {
                lanes.map(|lane| if lane == usize::from(at) { args[1][0] } else { args[0][lane] }).collect()
            }
            Op::Shuffle(pattern) => {
                let both = args.concat();
                func[pattern].iter().map(|&from| both[from as usize]).collect()
            }
            Op::Permute => args[1].iter().map(|&from| args[0][from as usize % args[0].len()]).collect(),
            Op::LookUpByte(entries) => {
                let byte = |at: usize| args[0][at / 4] >> (8 * (at % 4)) & 0xff;
                args[1].iter().map(|&index| byte(index as usize % usize::from(entries))).collect()
            }
            Op::DotQuads => {
                let product = |lane: usize| args[0][lane] as i64 * Type::I8.signed(args[1][lane]);
                lanes.map(|lane| u64::from((4 * lane..4 * lane + 4).map(product).sum::<i64>() as u32)).collect()
            }
            Op::DotPairs => {
                let product = |lane: usize| Type::I16.signed(args[0][lane]) * Type::I16.signed(args[1][lane]);
                lanes.map(|lane| u64::from((product(2 * lane) + product(2 * lane + 1)) as u32)).collect()
            }
            Op::SumDistances => {
                let sum = |first: usize| (first..first + 8).map(|lane| args[0][lane].abs_diff(args[1][lane])).sum();
                lanes.map(|lane| if lane % 2 == 0 { sum(4 * lane) } else { 0 }).collect()
            }
            Op::PickBytes => {
                let pick = |lane: usize| args[0][lane - lane % BYTE_GROUP + args[1][lane] as usize % BYTE_GROUP];
                lanes.map(|lane| if args[1][lane] < 0x80 { pick(lane) } else { 0 }).collect()
            }
            Op::Reinterpret => {
                let size = func.ty(inst.args[0]).lane_bytes() as usize;
                let bytes: Vec<u8> =
                    args[0].iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(size)).collect();
                bytes.chunks(inst.ty.lane_bytes() as usize).map(little_endian).collect()
            }
            Op::Zeros => vec![ZEROS],
            Op::Widen(op, _) | Op::Narrow(op) => {
                let (all, from) = (args.concat(), func.ty(inst.args[0]));
                let first = if matches!(inst.op, Op::Widen(_, Half::High)) { lanes.len() } else { 0 };
                lanes.map(|lane| eval::lane(Op::Convert(op), inst.ty, from, &[all[first + lane]]).unwrap()).collect()
            }
            Op::Any => vec![args[0].contains(&1).into()],
            Op::MaskBits => vec![args[0].iter().enumerate().map(|(lane, bit)| bit << lane).sum()],
            Op::Fence(_) | Op::Prefetch => Vec::new(),
            Op::Call(callee) => self.call(callee, &scalars()),
            Op::CallHost => {
                let &[_, a, b, c, d, e, f] = &scalars()[..] else { panic!("the host function takes six arguments") };
                vec![crate::random::host_function(a, b, c, d, e, f)]
            }
            Op::Atomic(op, ..) => self.atomic(op, func.ty(inst.args[inst.args.len() - 1]), inst.ty, &scalars()),
            op if let Some(access) = op.access() => self.access(func, inst, access, args),
            op => {
                let operands = |lane: usize| args.iter().map(|arg| arg[lane % arg.len()]).collect::<Vec<_>>();
                lanes.map(|lane| eval::lane(op, inst.ty, func.ty(inst.args[0]), &operands(lane)).unwrap()).collect()
            }
        }
    }

    /// Reads `size` bytes, and writes what `update` makes of them.
    fn exchange(&mut self, address: u64, size: u32, update: impl FnOnce(u64) -> u64) -> u64 {
        let bytes = &mut self.memory[address.wrapping_sub(self.base) as usize..][..size as usize];
        let old = little_endian(bytes);
        bytes.copy_from_slice(&update(old).to_le_bytes()[..size as usize]);
        old
    }

    fn atomic(&mut self, op: Atomic, operand: Type, result: Type, args: &[u64]) -> Lanes {
        let ty = if op == Atomic::Load { result } else { operand };
        vec![self.exchange(args[0], ty.lane_bytes(), |old| match op {
            Atomic::Store | Atomic::Exchange => args[1],
            Atomic::CompareExchange if old == args[1] => args[2],
            Atomic::Load | Atomic::CompareExchange => old,
            Atomic::Update(op) => eval::lane(Op::Binary(op), ty, ty, &[old, args[1]]).unwrap(),
        })]
    }

    fn access(&mut self, func: &Function, inst: &Inst, access: Access, args: &[Lanes]) -> Lanes {
        let masked = !matches!(inst.op, Op::Load(_) | Op::Store(_));
        let stored = (inst.ty == Type::VOID).then_some(1 + usize::from(masked));
        let ty = stored.map_or(inst.ty, |position| func.ty(inst.args[position]));
        let (size, last) = (access.lane_bytes(ty), args.len() - 1);
        let indices = args[(2 + usize::from(stored.is_some())).min(last)..].concat();
        let lane = |lane: usize| {
            let offset = match inst.op {
                Op::Gather(_, scale) | Op::Scatter(_, scale) => {
                    func.ty(inst.args[last]).signed(indices[lane]).wrapping_mul(scale.into())
                }
                _ => lane as i64 * i64::from(size),
            };
            if masked && args[1][lane] == 0 || stored.is_none() && !masked && args[0][0] == ZEROS {
                return 0;
            }
            let address = args[0][0].wrapping_add_signed(offset);
            self.exchange(address, size, |old| stored.map_or(old, |position| args[position][lane]))
        };
        (0..ty.lanes.into()).map(lane).collect()
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
