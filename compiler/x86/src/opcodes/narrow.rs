//! The instructions on 8- and 16-bit lanes. Each pair is for bytes and for shorts, and takes the format of 32-bit lanes.
//! None can broadcast its memory operand.

use super::Prefix::{F2, F3, Np, P66};
use super::{Immediate, MemorySize, Opcode, Prefix, W, avx, evex, vex};

pub type Pair = [Opcode; 2];

const fn whole(code: u32) -> Opcode {
    avx(P66, code).memory_size(MemorySize::Exact)
}

const fn pair(bytes: u32, shorts: u32) -> Pair {
    [whole(bytes), whole(shorts)]
}

/// Instructions of AVX-512 that differ only in the W bit.
const fn by_w(prefix: Prefix, code: u32) -> Pair {
    let opcode = evex(prefix, code).memory_size(MemorySize::Exact);
    [opcode.w(W::Never), opcode.w(W::Always)]
}

const fn on_registers(prefix: Prefix, code: u32, w: W) -> Opcode {
    vex(prefix, code).w(w).memory_size(MemorySize::None)
}

// Arithmetic.
pub const VPADD: Pair = pair(0x0FFC, 0x0FFD);
pub const VPSUB: Pair = pair(0x0FF8, 0x0FF9);
pub const VPADDS: Pair = pair(0x0FEC, 0x0FED);
pub const VPADDUS: Pair = pair(0x0FDC, 0x0FDD);
pub const VPSUBS: Pair = pair(0x0FE8, 0x0FE9);
pub const VPSUBUS: Pair = pair(0x0FD8, 0x0FD9);
pub const VPAVG: Pair = pair(0x0FE0, 0x0FE3);
pub const VPMINS: Pair = pair(0x0F3838, 0x0FEA);
pub const VPMAXS: Pair = pair(0x0F383C, 0x0FEE);
pub const VPMINU: Pair = pair(0x0FDA, 0x0F383A);
pub const VPMAXU: Pair = pair(0x0FDE, 0x0F383E);
pub const VPMULLW: Opcode = whole(0x0FD5);
pub const VPMULHW: Opcode = whole(0x0FE5);
pub const VPMULHUW: Opcode = whole(0x0FE4);
pub const VPMADDWD: Opcode = whole(0x0FF5);
pub const VPDPBUSD: Opcode = by_w(P66, 0x0F3850)[0];
pub const VPSADBW: Opcode = whole(0x0FF6);
pub const VPSLLW: Opcode = avx(P66, 0x0F71).digit(6).memory_size(MemorySize::None);
pub const VPSRLW: Opcode = avx(P66, 0x0F71).digit(2).memory_size(MemorySize::None);
pub const VPSRAW: Opcode = avx(P66, 0x0F71).digit(4).memory_size(MemorySize::None);

// Permutations of one register and of two. Those of bytes need VBMI.
pub const VPERM: Pair = by_w(P66, 0x0F388D);
pub const VPERMI2: Pair = by_w(P66, 0x0F3875);

// Conversions, by the size of the smaller lanes. Packing works within each 128 bits.
pub const VPMOVSX: Pair =
    [whole(0x0F3820).memory_size(MemorySize::Half), whole(0x0F3823).memory_size(MemorySize::Half)];
pub const VPMOVZX: Pair = [whole(0x0F3830).memory_size(MemorySize::Half), super::VPMOVZXWD];
pub const VPACKSS: Pair = pair(0x0F63, 0x0F6B);
pub const VPACKUS: Pair = pair(0x0F67, 0x0F382B);
pub const VPMOVWB: Opcode = evex(F3, 0x0F3830).memory_size(MemorySize::Half).writes_rm();

// Masks in vector registers.
pub const VPCMPEQ: Pair = [vex(P66, 0x0F74), vex(P66, 0x0F75)];
pub const VPCMPGT: Pair = [vex(P66, 0x0F64), vex(P66, 0x0F65)];
pub const VPBLENDVB: Opcode = vex(P66, 0x0F3A4C).immediate(Immediate::Mask);
pub const VPTEST: Opcode = vex(P66, 0x0F3817);
pub const VPMOVMSKB: Opcode = on_registers(P66, 0x0FD7, W::Never);

// Mask registers, which have 64 bits for bytes and 32 for shorts.
pub const VPCMP: Pair = by_w(P66, 0x0F3A3F);
pub const VPCMPU: Pair = by_w(P66, 0x0F3A3E);
pub const VPBLENDM: Pair = by_w(P66, 0x0F3866);
pub const VMOVDQU: Pair = by_w(F2, 0x0F6F);
pub const VMOVDQU_STORE: Pair = [by_w(F2, 0x0F7F)[0].writes_rm(), by_w(F2, 0x0F7F)[1].writes_rm()];
pub const KMOV_TO_GENERAL: Pair = [on_registers(F2, 0x0F93, W::Always), on_registers(F2, 0x0F93, W::Never)];
pub const KORTEST: Pair = [on_registers(Np, 0x0F98, W::Always), on_registers(P66, 0x0F98, W::Always)];
pub const KUNPCK: Pair = [on_registers(Np, 0x0F4B, W::Always), on_registers(Np, 0x0F4B, W::Never)];
pub const KSHIFTRQ: Opcode = on_registers(P66, 0x0F3A31, W::Always);
