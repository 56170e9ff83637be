//! How a kernel prints and faults: by writing to host memory, which the host reads once the launch has ended.
//!
//! A mailbox is 64-bit words: the fault, the number of words that records have claimed, and the records. A record is
//! its length times two, plus one for a failed assertion; the format's address; and `printf`'s list of arguments. A call
//! claims its words atomically. If they do not fit, it writes only the first, and returns -1.

use smallvec::smallvec;
use weft_ir::*;

/// An argument takes two words, so this holds as much text as the CPU device does if each prints four characters.
pub const WORDS: usize = 1 << 19;
/// The words that must be zero before a launch.
pub const HEADER_WORDS: usize = 2;
const CLAIMED: usize = 1;
const WORDS_BEFORE_LIST: usize = 2;

const FAULTS: [Fault; 5] =
    [Fault::Unreachable, Fault::Assertion, Fault::DeviceBarrier, Fault::NoFunction, Fault::Nesting];

pub struct Record<'m> {
    pub is_report: bool,
    pub format: u64,
    pub list: &'m [u64],
}

/// The first word of the mailbox after this fault.
pub(crate) fn code_of(fault: Fault) -> usize {
    FAULTS.iter().position(|&known| known == fault).unwrap_or(0) + 1
}

pub fn fault(mailbox: &[u64]) -> Option<Fault> {
    FAULTS.get((mailbox[0] as usize).checked_sub(1)?).copied()
}

pub fn records(mailbox: &[u64]) -> impl Iterator<Item = Record<'_>> {
    let (header, all) = mailbox.split_at(HEADER_WORDS);
    let mut rest = &all[..all.len().min(header[CLAIMED] as usize)];
    std::iter::from_fn(move || {
        let length = *rest.first()? as usize / 2;
        let [first, format, ref list @ ..] = *rest.split_off(..length)? else { return None };
        Some(Record { is_report: first % 2 == 1, format, list })
    })
}

/// Emits a call of `printf`, and returns its status. `list` is a private array of `count` words.
pub(crate) fn write_record(b: &mut Builder, is_report: bool, [mailbox, format, list, count]: [Value; 4]) -> Value {
    let word = Access { align: Alignment::of(8), ..Access::new(Space::Global) };
    let room = (WORDS - HEADER_WORDS) as i64;
    let length = b.binary_imm(Binary::Add, count, WORDS_BEFORE_LIST as i64);
    let claimed = b.ptr_add_imm(mailbox, 8 * CLAIMED as i64);
    let claim = Op::Atomic(Atomic::Update(Binary::Add), Space::Global, Ordering::new(Order::Relaxed, Scope::Device));
    let start = b.inst(claim, Type::I64, &[claimed, length]);
    let offset = b.binary_imm(Binary::Shl, start, 3);
    let record = b.ptr_add(mailbox, offset);
    let record = b.ptr_add_imm(record, 8 * HEADER_WORDS as i64);

    let starts_inside = b.compare_imm(Compare::ULt, start, room);
    b.if_else(starts_inside, Hint::Cold, |b, starts_inside| {
        if starts_inside {
            let doubled = b.binary_imm(Binary::Shl, length, 1);
            let first = b.binary_imm(Binary::Or, doubled, is_report.into());
            b.store(word, record, first);
        }
        Values::new()
    });
    let end = b.binary(Binary::Add, start, length);
    let fits = b.compare_imm(Compare::ULe, end, room);
    b.if_else(fits, Hint::Cold, |b, fits| {
        if fits {
            let [format_at, list_at] = [1, WORDS_BEFORE_LIST as i64].map(|index| b.ptr_add_imm(record, 8 * index));
            let bytes = b.binary_imm(Binary::Shl, count, 3);
            b.store(word, format_at, format);
            b.inst(Op::Copy(Space::Global, Space::Private), Type::VOID, &[list_at, list, bytes]);
        }
        smallvec![b.int(Type::I32, if fits { 0 } else { -1 })]
    })[0]
}
