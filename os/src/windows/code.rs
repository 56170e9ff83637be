//! Machine code that is made at run time.
//!
//! The back ends follow Linux's calling convention here too, since it leaves all vector registers to the callee. So a
//! kernel is entered through an adapter, which saves every register that Windows's convention preserves.
//!
//! Windows walks the stack, for exceptions and crash reports, by a table that says how to undo each function's prologue.
//! Every generated function starts with `push rbp; mov rbp, rsp`, so one description serves them all. It need not
//! restore the other registers, as the adapter's description does that.
//!
//! ```text
//! | code | the description | the table, with an entry for each function |
//! ```

use memmap2::{Mmap, MmapMut};
use std::io;
use std::ops::{Deref, Range};
use windows_sys::Win32::System::Diagnostics::Debug::{
    FlushInstructionCache, IMAGE_RUNTIME_FUNCTION_ENTRY, RtlAddFunctionTable, RtlDeleteFunctionTable,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

const RBP: u8 = 5;
const UWOP_PUSH_NONVOL: u8 = 0;
const UWOP_SET_FPREG: u8 = 3;
/// An `UNWIND_INFO`: version 1, a prologue of four bytes, two steps, and `rbp` as the frame pointer. Each step follows,
/// last first, after the offset at which its instruction ends.
const FRAME_POINTER_PROLOGUE: [u8; 8] = [1, 4, 2, RBP, 4, UWOP_SET_FPREG, 1, UWOP_PUSH_NONVOL | RBP << 4];

pub struct MachineCode {
    memory: Mmap,
    code_bytes: usize,
    /// Its offset, if Windows has been given one.
    table: Option<usize>,
}

impl MachineCode {
    pub fn new(code: &[u8], functions: impl Iterator<Item = Range<usize>>) -> io::Result<Self> {
        let description = code.len().next_multiple_of(4);
        let table = description + FRAME_POINTER_PROLOGUE.len();
        u32::try_from(table).map_err(io::Error::other)?;
        let fields = functions.flat_map(|function| [function.start, function.end, description]);
        let entries: Vec<u8> = fields.flat_map(|offset| (offset as u32).to_le_bytes()).collect();
        let count = entries.len() / size_of::<IMAGE_RUNTIME_FUNCTION_ENTRY>();

        let mut memory = MmapMut::map_anon(table + entries.len())?;
        memory[..code.len()].copy_from_slice(code);
        memory[description..table].copy_from_slice(&FRAME_POINTER_PROLOGUE);
        memory[table..].copy_from_slice(&entries);
        let memory = memory.make_exec()?;
        // SAFETY: the table describes this memory, and is withdrawn before that is unmapped.
        let is_added = unsafe {
            FlushInstructionCache(GetCurrentProcess(), memory.as_ptr().cast(), code.len());
            RtlAddFunctionTable(memory[table..].as_ptr().cast(), count as u32, memory.as_ptr() as u64) != 0
        };
        if !is_added {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        Ok(Self { memory, code_bytes: code.len(), table: Some(table) })
    }

    #[inline]
    pub fn entry_point(&self, offset: usize) -> EntryPoint {
        EntryPoint(self[offset..].as_ptr())
    }
}

impl From<Mmap> for MachineCode {
    fn from(memory: Mmap) -> Self {
        Self { code_bytes: memory.len(), memory, table: None }
    }
}

impl Drop for MachineCode {
    fn drop(&mut self) {
        if let Some(table) = self.table {
            // SAFETY: `new` added it.
            unsafe { RtlDeleteFunctionTable(self.memory[table..].as_ptr().cast()) };
        }
    }
}

impl Deref for MachineCode {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.memory[..self.code_bytes]
    }
}

#[derive(Clone, Copy)]
pub struct EntryPoint(*const u8);

impl EntryPoint {
    /// # Safety
    /// The code is alive, and a back end has put a function there that may be given `argument`.
    #[inline]
    pub unsafe fn call(self, argument: *mut u8) -> u32 {
        unsafe extern "C" {
            fn weft_enter_kernel(code: *const u8, argument: *mut u8) -> u32;
        }
        // SAFETY: by this function's contract.
        unsafe { weft_enter_kernel(self.0, argument) }
    }
}

// The frame has ten vector registers, and eight bytes that align them.
std::arch::global_asm!(
    ".text",
    ".globl weft_enter_kernel",
    ".seh_proc weft_enter_kernel",
    "weft_enter_kernel:",
    ".irp register, rbp, rbx, rsi, rdi, r12, r13, r14, r15",
    r"    push \register",
    r"    .seh_pushreg \register",
    ".endr",
    "sub rsp, 168",
    ".seh_stackalloc 168",
    ".irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
    r"    movaps [rsp + 16 * (\number - 6)], xmm\number",
    r"    .seh_savexmm xmm\number, 16 * (\number - 6)",
    ".endr",
    ".seh_endprologue",
    "mov rdi, rdx",
    "call rcx",
    ".irp number, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
    r"    movaps xmm\number, [rsp + 16 * (\number - 6)]",
    ".endr",
    "add rsp, 168",
    ".irp register, r15, r14, r13, r12, rdi, rsi, rbx, rbp",
    r"    pop \register",
    ".endr",
    "ret",
    ".seh_endproc",
);
