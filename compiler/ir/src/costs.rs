//! What a machine's operations cost, for passes that choose between ways of doing one thing.
//!
//! The figures are cycles of throughput unless they say otherwise. They need only be good enough to rank the choices.

/// The cost of an operation on one scalar, and on one register of lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Throughput {
    pub scalar: f32,
    pub vector: f32,
}

impl Throughput {
    pub const FREE: Self = Self { scalar: 0.0, vector: 0.0 };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    /// Any operation on integers or masks that is not named below.
    pub integer: Throughput,
    /// The same on floats.
    pub float: Throughput,
    /// With or without a fused addition.
    pub float_multiplication: Throughput,
    /// Or a square root.
    pub float_division: Throughput,
    /// Of 32-bit integers.
    pub division: Throughput,
    /// Of 64-bit integers.
    pub long_division: Throughput,
    pub division_by_constant: Throughput,
    /// On memory that other threads share.
    pub atomic: Throughput,
    /// The same where all lanes have one address, so that their operands are combined first.
    pub atomic_at_one_address: Throughput,
    /// On memory that only one thread uses.
    pub local_atomic: Throughput,
    pub local_atomic_at_one_address: Throughput,
    pub memory: MemoryCosts,
    pub latencies: Latencies,

    /// Making and testing one register of masks, at a branch that the lanes may disagree on.
    pub divergent_branch: f32,
    /// A scalar comparison, and a branch that is seldom taken.
    pub guess_test: f32,
    /// Going from one tile of work-items to the next.
    pub tile_overhead: f32,
    /// Going from one iteration of a loop to the next.
    pub loop_overhead: f32,
    /// What an instruction costs more if its values live on the stack.
    pub spill: f32,
    /// How many values scalar code can keep in registers, for a usual mix of integers and floats.
    pub scalar_registers: f32,
    /// How many instructions the core looks ahead for independent work.
    pub instruction_window: f32,
    /// The largest table, in registers, in which looking up lanes by permutation beats a gather.
    pub table_registers: usize,
    /// Among how many bytes one instruction can pick.
    pub picked_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MemoryCosts {
    /// A vector costs more than a scalar, since it is much of a cache line, which is seldom at hand.
    pub load: Throughput,
    pub store: Throughput,
    /// What a register's store to shared memory costs more if it has a mask.
    pub masked_store: f32,
    /// Whether a gather takes much longer with a mask than without.
    pub has_slow_masked_gathers: bool,
    /// The factor on a vector access whose lanes are in reverse order.
    pub reversal_factor: f32,
    pub shuffle: f32,
    /// Preparing a register of indices for a lookup in a table.
    pub table_lookup: f32,
    /// Testing whether a register of indices is evenly spaced.
    pub stride_test: f32,
    /// In vector accesses: one lane of a gather or a scatter, and each word in that lane.
    pub gathered_lane: f32,
    pub gathered_word: f32,
    /// The same where each lane is moved by a vector access of its own, and these are transposed.
    pub transposed_lane: f32,
    pub transposed_word: f32,
}

/// The cycles until an operation's result can be used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latencies {
    /// Any operation that is not named below.
    pub simple: f32,
    /// A multiplication, a comparison, or an addition of floats.
    pub arithmetic: f32,
    pub fused_multiply_add: f32,
    /// Between integers and floats.
    pub conversion: f32,
    pub saturating_conversion: f32,
    /// Or a square root.
    pub division: f32,
    pub load: f32,
    /// What a vector's way through the stack adds.
    pub store_to_load: f32,
}

impl Costs {
    /// For an out-of-order core with registers of this many 32-bit lanes. A back end states where it differs.
    pub const fn typical(lanes: u16) -> Self {
        let each_lane = lanes as f32;
        Self {
            integer: Throughput { scalar: 0.17, vector: 0.3 },
            float: Throughput { scalar: 0.3, vector: 0.3 },
            float_multiplication: Throughput { scalar: 0.45, vector: 0.5 },
            float_division: Throughput { scalar: 4.0, vector: 4.5 },
            division: Throughput { scalar: 6.0, vector: 12.0 },
            long_division: Throughput { scalar: 9.0, vector: 5.0 * each_lane },
            division_by_constant: Throughput { scalar: 1.0, vector: 3.0 },
            atomic: Throughput { scalar: 20.0, vector: 22.0 * each_lane },
            atomic_at_one_address: Throughput { scalar: 20.0, vector: 28.0 },
            local_atomic: Throughput { scalar: 1.5, vector: 1.5 * each_lane },
            local_atomic_at_one_address: Throughput { scalar: 1.0, vector: 8.0 },
            memory: MemoryCosts {
                load: Throughput { scalar: 0.5, vector: 1.0 },
                store: Throughput { scalar: 1.0, vector: 2.0 },
                masked_store: 0.0,
                has_slow_masked_gathers: false,
                reversal_factor: 1.5,
                shuffle: 0.5,
                table_lookup: 1.0,
                stride_test: 2.0,
                gathered_lane: 1.5,
                gathered_word: 0.5,
                transposed_lane: 1.2,
                transposed_word: 0.1,
            },
            latencies: Latencies {
                simple: 1.5,
                arithmetic: 3.0,
                fused_multiply_add: 4.0,
                conversion: 4.0,
                saturating_conversion: 6.0,
                division: 13.0,
                load: 6.0,
                store_to_load: 10.0,
            },
            divergent_branch: 1.5,
            guess_test: 0.7,
            tile_overhead: 2.0,
            loop_overhead: 0.5,
            spill: 0.75,
            scalar_registers: 18.0,
            instruction_window: 120.0,
            table_registers: 1,
            picked_bytes: crate::BYTE_GROUP,
        }
    }
}
