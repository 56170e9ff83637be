//! An interpreter for the PTX that Weft writes, which has one statement on each line.
//!
//! It follows the PTX manual and shares nothing with the compiler, so that the two check each other. There is no
//! recursion, so each function's registers and private variables have fixed places.

mod arithmetic;
mod parse;
mod run;

/// Where each memory's window lies among generic addresses.
const SHARED_WINDOW: u64 = 2 << 56;
const LOCAL_WINDOW: u64 = 3 << 56;
const PARAMETER_WINDOW: u64 = 4 << 56;
const TABLE_WINDOW: u64 = 5 << 56;
const WINDOW_MASK: u64 = u64::MAX << 32;
/// The hardware keeps the start of shared memory for itself.
const SHARED_START: u64 = 1024;

/// The first registers of each thread.
const SPECIAL_REGISTERS: [&str; 13] = [
    "%tid.x",
    "%tid.y",
    "%tid.z",
    "%ntid.x",
    "%ntid.y",
    "%ntid.z",
    "%ctaid.x",
    "%ctaid.y",
    "%ctaid.z",
    "%nctaid.x",
    "%nctaid.y",
    "%nctaid.z",
    "%laneid",
];

#[derive(Default)]
pub struct Program {
    pub name: String,
    pub parameter_bytes: usize,
    pub required_block: Option<[u32; 3]>,
    statements: Vec<Statement>,
    /// The statement that each label or function starts at.
    labels: Vec<usize>,
    entry: usize,
    /// What each register starts with. Constants are registers too.
    registers: Vec<u64>,
    local_bytes: usize,
    tables: Vec<u8>,
    /// Whether the kernel waits for the grids before it, ahead of any branch or access to memory.
    waits_first: bool,
    /// Whether it has loads that assume that nothing writes their bytes for as long as it runs.
    has_incoherent_loads: bool,
}

impl Program {
    /// Whether its threads may start before the last grid on the stream has ended.
    pub fn may_start_early(&self) -> bool {
        self.waits_first && !self.has_incoherent_loads
    }
}

type Register = usize;
type Arithmetic = Box<dyn Fn([u64; 3]) -> u64 + Send + Sync>;

struct Statement {
    /// A predicate, and the value with which the statement runs.
    guard: Option<(Register, bool)>,
    action: Action,
    /// The result comes first.
    operands: Vec<Register>,
}

#[derive(Clone, Copy)]
struct Address {
    /// Zero if the address is generic or global.
    window: u64,
    base: Register,
    offset: u64,
    lane_bytes: usize,
}

enum Action {
    Compute(Arithmetic),
    Load(Address),
    Store(Address),
    /// Computes the new value from the old one and the operands.
    Atomic(Address, Arithmetic),
    /// With its geometry, as in `a2d`. The operands are four results, a handle and coordinates.
    Texture(String, Lookup),
    /// With its geometry and its bytes. The operands are a result, a handle and coordinates.
    SurfaceLoad(String, usize),
    /// The same, with a handle, coordinates, and words.
    SurfaceStore(String, usize),
    Branch(usize),
    Call(usize),
    Return,
    Exit,
    Barrier,
    ReadTimer,
    /// The last operand is the mask.
    Warp(Collective),
}

enum Lookup {
    Fetch { as_integers: bool },
    Filter,
}

enum Collective {
    Barrier,
    Ballot,
    Shuffle,
    Reduce(Arithmetic),
}
