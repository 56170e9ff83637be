//! Vector loads and stores, shuffles and selections.

use crate::body::{Body, Lowered, Operand, first};
use crate::convert::float_to_float;
use crate::memory::Pointer;
use crate::number::{Number, pick};
use weft_ir::{Compare, Op, Type, Values};
use weft_spirv::spirv::{FPRoundingMode as Rounding, OpenclStd100Op as Std};
use weft_spirv::{Id, Inst, Result, invalid};

impl<'m> Body<'_, 'm> {
    pub(super) fn vector_function(&mut self, op: Std, inst: Inst<'m>) -> Lowered {
        use Std::*;
        let args = inst.args;
        let is_padded = matches!(op, vloada_halfn | vstorea_halfn | vstorea_halfn_r);
        let values = match op {
            vloadn | vload_half | vload_halfn | vloada_halfn => {
                let (number, count) = self.shape(inst)?;
                let stored = if op == vloadn { number } else { Number::HALF };
                let (pointers, b) = (self.components(first(args)?, stored, count, is_padded)?, &mut self.b);
                let load = |pointer: Pointer| {
                    let value = pointer.load(b, stored);
                    if op == vloadn { value } else { float_to_float(b, value, stored, number, Rounding::RTE) }
                };
                pointers.into_iter().map(load).collect()
            }
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn | vstorea_halfn_r => {
                let [data, offset, pointer] = first(args)?;
                let rounding = args.get(3).and_then(|&mode| Rounding::from_u32(mode)).unwrap_or(Rounding::RTE);
                let Operand { number, values } = self.operand(data)?;
                let stored = if op == vstoren { number } else { Number::HALF };
                let pointers = self.components([offset, pointer], stored, values.len(), is_padded)?;
                for (pointer, value) in pointers.into_iter().zip(values) {
                    let value = if op == vstoren {
                        value
                    } else {
                        float_to_float(&mut self.b, value, number, stored, rounding)
                    };
                    pointer.store(&mut self.b, stored, value);
                }
                Values::new()
            }
            shuffle | shuffle2 => {
                let (mask, sources) = args.split_last().filter(|(_, sources)| matches!(sources.len(), 1 | 2)).unzip();
                let mask = *mask.ok_or_else(|| invalid!("a shuffle has the wrong number of operands"))?;
                let (sources, _) = self.operands(sources.unwrap_or_default())?;
                let table: Values = sources.into_iter().flat_map(|source| source.values).collect();
                self.map(&[mask], |b, number, [index]| {
                    let index = number.resize(b, index, Number::I32, false);
                    pick(b, &table, index)
                })?
            }
            select => {
                let [_, _, condition] = first(args)?;
                let Operand { number: test, values } = self.operand(condition)?;
                self.map(args, |b, _, [no, yes, condition]| {
                    let holds = match values.len() {
                        1 => b.compare_imm(Compare::Ne, condition, 0),
                        _ => test.sign_bit(b, condition),
                    };
                    b.select(holds, yes, no)
                })?
            }
            bitselect => self.map(args, |b, number, [no, yes, mask]| {
                let mask = number.bits_of(b, mask);
                number.blend(b, no, yes, mask)
            })?,
            prefetch => {
                let pointer = self.pointer(first::<1>(args)?[0])?;
                self.b.inst(Op::Prefetch, Type::VOID, &[pointer.address]);
                Values::new()
            }
            _ => return Ok(None),
        };
        Ok(Some(values))
    }

    /// Where the components of the `offset`th vector of an array are.
    fn components(
        &mut self,
        [offset, array]: [Id; 2],
        number: Number,
        count: usize,
        is_padded: bool,
    ) -> Result<Vec<Pointer>> {
        let (index, array) = (self.integer(offset, Number::I64, false)?, self.pointer(array)?);
        let (size, stride) = (u64::from(number.bytes()), if is_padded { count.next_power_of_two() } else { count });
        let start = array.element(&mut self.b, index, size * stride as u64);
        Ok((0..count as u64).map(|index| start.offset(&mut self.b, index * size)).collect())
    }
}
