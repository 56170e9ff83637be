//! Pipes. The library keeps a pipe's counts and says where a packet is; the packet itself is copied here, where its size
//! and the other pointer's space are known.
//!
//! A plain read or write reserves one packet and commits it. For a group, its first work-item reserves and commits.

use super::{barrier, collective};
use crate::body::{Body, Lowered, Operand};
use crate::builtins::local_linear_id;
use crate::memory::Pointer;
use crate::number::Number;
use smallvec::smallvec;
use weft_ir::{Binary, Collective, Compare, Fact, Query, Space, Type, Value, Values};
use weft_spirv::spirv::Op;
use weft_spirv::{Id, Inst, Kind, Result, invalid};

/// One end of a pipe, as an instruction uses it.
#[derive(Clone, Copy)]
struct End {
    pipe: Value,
    reads: bool,
    packet_size: u32,
}

impl<'m> Body<'_, 'm> {
    pub fn pipe(&mut self, inst: Inst<'m>) -> Lowered {
        use Op::*;
        let Inst { op, args, .. } = inst;
        let value = match op {
            ReadPipe | WritePipe => {
                let end = self.end(args, op == ReadPipe)?;
                let [first, side, size] =
                    [0, end.reads.into(), end.packet_size.into()].map(|number| self.b.int(Type::I32, number));
                let reservation = self.call_library("pipe_reserve_one", Type::I64, &[end.pipe, side, size]);
                let status = self.transfer(end, reservation, first, args[1])?;
                self.commit(end, reservation);
                status
            }
            ReservedReadPipe | ReservedWritePipe => {
                let end = self.end(args, op == ReservedReadPipe)?;
                let reservation = self.reservation(args[1])?;
                let index = self.integer(args[2], Number::I32, false)?;
                self.transfer(end, reservation, index, args[3])?
            }
            ReserveReadPipePackets | ReserveWritePipePackets => {
                let end = self.end(args, op == ReserveReadPipePackets)?;
                let count = self.integer(args[1], Number::I32, false)?;
                self.reserve(end, count)
            }
            GroupReserveReadPipePackets | GroupReserveWritePipePackets => {
                let end = self.end(&args[1..], op == GroupReserveReadPipePackets)?;
                let count = self.integer(args[2], Number::I32, false)?;
                self.reserve_for_group(args[0], end, count)?
            }
            CommitReadPipe | CommitWritePipe => {
                let (end, reservation) = (self.end(args, op == CommitReadPipe)?, self.reservation(args[1])?);
                self.commit(end, reservation);
                return Ok(Some(Values::new()));
            }
            GroupCommitReadPipe | GroupCommitWritePipe => {
                let (end, reservation) = (self.end(&args[1..], op == GroupCommitReadPipe)?, self.reservation(args[2])?);
                self.commit_for_group(args[0], end, reservation)?;
                return Ok(Some(Values::new()));
            }
            IsValidReserveId => {
                // Neither zero nor all ones.
                let reservation = self.reservation(args[0])?;
                let less = self.b.binary_imm(Binary::Add, reservation, -1);
                self.b.compare_imm(Compare::ULt, less, -2)
            }
            GetNumPipePackets | GetMaxPipePackets => {
                let pipe = self.handle(args[0], TypePipe)?;
                self.call_library(
                    if op == GetNumPipePackets { "pipe_length" } else { "pipe_capacity" },
                    Type::I32,
                    &[pipe],
                )
            }
            _ => return Ok(None),
        };
        Ok(Some(smallvec![value]))
    }

    fn handle(&mut self, id: Id, ty: Op) -> Result<Value> {
        match self.typed(id)? {
            (own, values) if own.kind == Kind::Opaque(ty) => Ok(values[0]),
            _ => Err(invalid!("%{id} is not of Op{ty:?}")),
        }
    }

    fn reservation(&mut self, id: Id) -> Result<Value> {
        self.handle(id, Op::TypeReserveId)
    }

    /// `args` start with the pipe, and end with the size and the alignment of a packet.
    fn end(&mut self, args: &[Id], reads: bool) -> Result<End> {
        let size = self.spirv.integer(args[args.len() - 2])?;
        let packet_size = size.try_into().map_err(|_| invalid!("a pipe's packet has {size} bytes"))?;
        Ok(End { pipe: self.handle(args[0], Op::TypePipe)?, reads, packet_size })
    }

    fn reserve(&mut self, end: End, count: Value) -> Value {
        let [side, size] = [end.reads.into(), end.packet_size.into()].map(|number| self.b.int(Type::I32, number));
        self.call_library("pipe_reserve", Type::I64, &[end.pipe, side, count, size])
    }

    fn commit(&mut self, end: End, reservation: Value) {
        let side = self.b.int(Type::I32, end.reads.into());
        self.call_library("pipe_commit", Type::VOID, &[end.pipe, side, reservation]);
    }

    /// Copies a reserved packet to or from `pointer`. Gives 0, or -1 if there is no such packet.
    fn transfer(&mut self, end: End, reservation: Value, index: Value, pointer: Id) -> Result<Value> {
        let own = self.pointer(pointer)?;
        let size = self.b.int(Type::I32, end.packet_size.into());
        let offset = self.call_library("pipe_packet", Type::I64, &[end.pipe, reservation, index, size]);
        let exists = self.b.compare_imm(Compare::Ne, offset, 0);
        super::when(&mut self.b, exists, |b| {
            let packet = Pointer::new(b.ptr_add(end.pipe, offset), Space::Global);
            let (to, from) = if end.reads { (own, packet) } else { (packet, own) };
            to.copy(b, from, end.packet_size.into());
        });
        let [done, failed] = [0, -1].map(|status| self.b.int(Type::I32, status));
        Ok(self.b.select(exists, done, failed))
    }

    /// `value` in the first work-item of the group, and zero in the others.
    fn for_leader(&mut self, is_work_group: bool, value: Value) -> (Value, Value) {
        let b = &mut self.b;
        let id = if is_work_group { local_linear_id(b) } else { b.query(Query::Fact(Fact::SubGroupLocalId)) };
        let (leads, zero) = (b.compare_imm(Compare::Eq, id, 0), b.int(b.ty(value), 0));
        (leads, b.select(leads, value, zero))
    }

    /// The others ask for no packets, which does not touch the pipe.
    fn reserve_for_group(&mut self, scope: Id, end: End, count: Value) -> Result<Value> {
        let is_work_group = self.is_work_group(scope)?;
        let (leads, count) = self.for_leader(is_work_group, count);
        let reservation = self.reserve(end, count);
        if is_work_group {
            return Ok(self.share(leads, Operand { number: Number::I64, values: smallvec![reservation] })[0]);
        }
        let leader = self.b.int(Type::I32, 0);
        Ok(collective(&mut self.b, Collective::Shuffle, &[reservation, leader]))
    }

    /// The others commit no reservation.
    fn commit_for_group(&mut self, scope: Id, end: End, reservation: Value) -> Result<()> {
        let is_work_group = self.is_work_group(scope)?;
        match is_work_group {
            true => barrier(&mut self.b),
            false => drop(collective(&mut self.b, Collective::Barrier, &[])),
        }
        let (_, reservation) = self.for_leader(is_work_group, reservation);
        self.commit(end, reservation);
        Ok(())
    }
}
