//! Votes, ballots, shuffles and block accesses, from the IR's ballot and shuffle.

use super::collective;
use crate::body::{Body, Lowered, Operand};
use crate::builtins::{fact, sub_group_mask};
use crate::convert::reinterpret;
use crate::number::{Number, from_word, to_word, wrap_long};
use smallvec::smallvec;
use weft_ir::{Binary, Builder, Collective, Compare, Fact, Query, Type, Unary, Value, Values};
use weft_spirv::spirv::{BuiltIn, GroupOperation, Op};
use weft_spirv::{Id, Inst, Result};

fn shuffle(b: &mut Builder, number: Number, x: Value, source: Value) -> Value {
    if number.bits() >= 32 {
        return collective(b, Collective::Shuffle, &[x, source]);
    }
    let word = to_word(b, number, x);
    let word = collective(b, Collective::Shuffle, &[word, source]);
    from_word(b, number, word)
}

fn any(b: &mut Builder, condition: Value) -> Value {
    let ballot = collective(b, Collective::Ballot, &[condition]);
    b.compare_imm(Compare::Ne, ballot, 0)
}

fn all(b: &mut Builder, condition: Value) -> Value {
    let fails = b.not(condition);
    let some_fail = any(b, fails);
    b.not(some_fail)
}

fn first_active(b: &mut Builder) -> Value {
    let yes = b.bool(true);
    let active = collective(b, Collective::Ballot, &[yes]);
    let first = b.unary(Unary::Ctz, active);
    wrap_long(b, first)
}

/// Applies `op` to this work-item's id and an operand.
fn relative(b: &mut Builder, op: Binary, operand: Value) -> Value {
    let own = fact(b, Fact::SubGroupLocalId);
    b.binary(op, own, operand)
}

impl<'m> Body<'_, 'm> {
    pub(super) fn sub_group(&mut self, inst: Inst<'m>) -> Lowered {
        use Op::*;
        let Inst { op, args, .. } = inst;
        let values = match op {
            GroupAll | GroupNonUniformAll => self.map_components(&args[1..], |b, _, [x]| all(b, x))?,
            GroupAny | GroupNonUniformAny => self.map_components(&args[1..], |b, _, [x]| any(b, x))?,
            GroupNonUniformElect => {
                let (first, own) = (first_active(&mut self.b), fact(&mut self.b, Fact::SubGroupLocalId));
                smallvec![self.b.compare(Compare::Eq, own, first)]
            }
            GroupNonUniformAllEqual => {
                let (first, mut same) = (first_active(&mut self.b), self.b.bool(true));
                self.map_components(&args[1..], |b, number, [x]| {
                    let other = shuffle(b, number, x, first);
                    let test = if matches!(number, Number::Float(_)) { Compare::FEq } else { Compare::Eq };
                    let equal = number.compare(b, test, x, other);
                    same = b.binary(Binary::And, same, equal);
                    same
                })?;
                smallvec![all(&mut self.b, same)]
            }
            GroupNonUniformBallot => {
                let condition = self.condition(args[1])?;
                let values =
                    smallvec![collective(&mut self.b, Collective::Ballot, &[condition]), self.b.int(Type::I64, 0)];
                reinterpret(&mut self.b, &Operand { number: Number::I64, values }, Number::I32)?
            }
            GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract => {
                let index = match args.get(2) {
                    Some(&index) => self.integer(index, Number::I64, false)?,
                    None => self.b.query(Query::Fact(Fact::SubGroupLocalId)),
                };
                let ballot = self.ballot(args[1])?;
                let bit = self.b.binary(Binary::LShr, ballot, index);
                let bit = self.b.binary_imm(Binary::And, bit, 1);
                smallvec![self.b.compare_imm(Compare::Ne, bit, 0)]
            }
            GroupNonUniformBallotBitCount | GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => {
                smallvec![self.search_ballot(inst)?]
            }
            GroupNonUniformBroadcastFirst => {
                let first = first_active(&mut self.b);
                self.map_components(&args[1..], |b, number, [x]| shuffle(b, number, x, first))?
            }
            GroupBroadcast | GroupNonUniformBroadcast | GroupNonUniformShuffle => self.shuffle(&args[1..], None)?,
            SubgroupShuffleINTEL => self.shuffle(args, None)?,
            GroupNonUniformShuffleXor => self.shuffle(&args[1..], Some(Binary::Xor))?,
            SubgroupShuffleXorINTEL => self.shuffle(args, Some(Binary::Xor))?,
            GroupNonUniformShuffleUp => self.shuffle(&args[1..], Some(Binary::Sub))?,
            GroupNonUniformShuffleDown => self.shuffle(&args[1..], Some(Binary::Add))?,
            GroupNonUniformRotateKHR => {
                let cluster = match args.get(3) {
                    Some(&size) => self.integer(size, Number::I32, false)?,
                    None => fact(&mut self.b, Fact::SubGroupMaxSize),
                };
                let (distance, b) = (self.integer(args[2], Number::I32, false)?, &mut self.b);
                let (own, ahead) = (fact(b, Fact::SubGroupLocalId), relative(b, Binary::Add, distance));
                let within = b.binary_imm(Binary::Add, cluster, -1);
                let source = Number::I32.blend(b, own, ahead, within);
                self.map_components(&args[1..], |b, number, [x]| shuffle(b, number, x, source))?
            }
            // These index into two values laid end to end.
            SubgroupShuffleDownINTEL | SubgroupShuffleUpINTEL => {
                let (distance, b) = (self.integer(args[2], Number::I32, false)?, &mut self.b);
                let is_down = op == SubgroupShuffleDownINTEL;
                let source = relative(b, if is_down { Binary::Add } else { Binary::Sub }, distance);
                let boundary = if is_down { fact(b, Fact::SubGroupMaxSize) } else { b.int(Type::I32, 0) };
                let is_first = b.compare(Compare::SLt, source, boundary);
                self.map_components(args, |b, number, pair: [Value; 2]| {
                    let [first, second] = pair.map(|x| shuffle(b, number, x, source));
                    b.select(is_first, first, second)
                })?
            }
            SubgroupBlockReadINTEL | SubgroupBlockWriteINTEL => self.block_access(inst)?,
            _ => return Ok(None),
        };
        Ok(Some(values))
    }

    /// `args` are the value and an id, which `relation` combines with this work-item's own.
    fn shuffle(&mut self, args: &[Id], relation: Option<Binary>) -> Result<Values> {
        let operand = self.integer(args[1], Number::I32, false)?;
        let source = relation.map_or(operand, |op| relative(&mut self.b, op, operand));
        self.map_components(args, |b, number, [x]| shuffle(b, number, x, source))
    }

    /// The part of a ballot that a sub-group can fill, as an `i64`.
    fn ballot(&mut self, id: Id) -> Result<Value> {
        let operand = self.operand(id)?;
        Ok(reinterpret(&mut self.b, &operand, Number::I64)?[0])
    }

    fn search_ballot(&mut self, inst: Inst) -> Result<Value> {
        let counts = inst.op == Op::GroupNonUniformBallotBitCount;
        let (ballot, (to, _)) = (self.ballot(inst.args[1 + usize::from(counts)])?, self.shape(inst)?);
        let relation = match GroupOperation::from_u32(inst.args[1]).filter(|_| counts) {
            Some(GroupOperation::InclusiveScan) => BuiltIn::SubgroupLeMask,
            Some(GroupOperation::ExclusiveScan) => BuiltIn::SubgroupLtMask,
            _ => BuiltIn::SubgroupMaxSize,
        };
        let b = &mut self.b;
        let considered = sub_group_mask(b, relation);
        let bits = b.binary(Binary::And, ballot, considered);
        let result = match inst.op {
            Op::GroupNonUniformBallotFindLSB => b.unary(Unary::Ctz, bits),
            Op::GroupNonUniformBallotFindMSB => {
                let zeros = b.unary(Unary::Clz, bits);
                b.binary_imm(Binary::Xor, zeros, 63)
            }
            _ => b.unary(Unary::Popcount, bits),
        };
        Ok(Number::I64.resize(b, result, to, false))
    }

    /// Each component is a row with an element for each work-item that a sub-group can have.
    fn block_access(&mut self, inst: Inst) -> Result<Values> {
        let (pointer, data) = (self.pointer(inst.args[0])?, inst.args.get(1).map(|&id| self.operand(id)).transpose()?);
        let (number, rows) =
            data.as_ref().map_or_else(|| self.shape(inst), |data| Ok((data.number, data.values.len())))?;
        let (b, size) = (&mut self.b, u64::from(number.bytes()));
        let (own, width) = (b.query(Query::Fact(Fact::SubGroupLocalId)), b.query(Query::Fact(Fact::SubGroupMaxSize)));
        let (column, mut loaded) = (pointer.element(b, own, size), Values::new());
        for row in 0..rows {
            let place = column.element(b, width, size * row as u64);
            match &data {
                Some(data) => place.store(b, number, data.values[row]),
                None => loaded.push(place.load(b, number)),
            }
        }
        Ok(loaded)
    }
}
