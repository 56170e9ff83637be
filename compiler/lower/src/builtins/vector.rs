//! Vector loads and stores, shuffles and selections.

use crate::body::{Body, Lowered, first};
use crate::convert::float_to_float;
use crate::memory::Pointer;
use crate::number::Number;
use smallvec::smallvec;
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
                let (pointer, b) = (self.nth_vector(first(args)?, stored, count, is_padded)?, &mut self.b);
                let value = pointer.load_lanes(b, stored, count as u16);
                smallvec![if op == vloadn { value } else { float_to_float(b, value, stored, number, Rounding::RTE) }]
            }
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn | vstorea_halfn_r => {
                let [data, offset, pointer] = first(args)?;
                let rounding = args.get(3).and_then(|&mode| Rounding::from_u32(mode)).unwrap_or(Rounding::RTE);
                let (number, mut value) = self.whole(data)?;
                let stored = if op == vstoren { number } else { Number::HALF };
                let pointer = self.nth_vector([offset, pointer], stored, self.b.ty(value).lanes.into(), is_padded)?;
                if op != vstoren {
                    value = float_to_float(&mut self.b, value, number, stored, rounding);
                }
                pointer.store_lanes(&mut self.b, stored, value);
                Values::new()
            }
            shuffle | shuffle2 => {
                let (&mask, sources) = args.split_last().unwrap_or((&0, &[]));
                let table = match self.alike(sources)?[..] {
                    [(_, only)] => only,
                    [(_, x), (_, y)] => {
                        self.b.shuffle(x, y, &(0..2 * u64::from(self.b.ty(x).lanes)).collect::<Vec<_>>())
                    }
                    _ => return Err(invalid!("a shuffle has the wrong number of operands")),
                };
                self.map(&[mask], |b, _, [indices]| {
                    let indices = b.resize(indices, b.ty(table).as_int().scalar, false);
                    b.inst(Op::Permute, b.ty(table).by(b.ty(indices).lanes), &[table, indices])
                })?
            }
            select => {
                let [_, _, condition] = first(args)?;
                let (test, condition) = self.whole(condition)?;
                let holds = match self.b.ty(condition).lanes {
                    1 => self.b.compare_imm(Compare::Ne, condition, 0),
                    _ => test.sign_bit(&mut self.b, condition),
                };
                self.map(args, |b, _, [no, yes]| b.select(holds, yes, no))?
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

    /// The `offset`th vector of an array of scalars. Unless it is padded, it is aligned only as they are.
    fn nth_vector(
        &mut self,
        [offset, array]: [Id; 2],
        number: Number,
        count: usize,
        is_padded: bool,
    ) -> Result<Pointer> {
        let (index, array) = (self.integer(offset, Number::I64, false)?, self.pointer(array)?);
        let size = number.bytes() * if is_padded { count.next_power_of_two() } else { count } as u32;
        Ok(array.element(&mut self.b, index, size.into()).aligned_to(if is_padded { size } else { number.bytes() }))
    }
}
