//! Where AArch64's costs differ from the typical ones.
//!
//! They are estimates for a server core with two NEON pipes and three integer ones, and have not been measured.

use weft_ir::{Costs, Throughput};

pub fn neon(lanes: u16) -> Costs {
    let typical = Costs::typical(lanes);
    let mut costs = Costs {
        integer: Throughput { scalar: 0.33, vector: 0.5 },
        // Scalar floats use the vector pipes.
        float: Throughput { scalar: 0.5, vector: 0.5 },
        float_multiplication: Throughput { scalar: 0.5, vector: 0.5 },
        // The divider takes half a register at a time.
        float_division: Throughput { scalar: 4.0, vector: 8.0 },
        division: Throughput { scalar: 8.0, vector: 20.0 },
        long_division: Throughput { scalar: 12.0, vector: 12.0 * f32::from(lanes) },
        // No instruction gathers a mask's bits, so a test is a reduction and a move to a general register.
        divergent_branch: 3.0,
        // There are twice x86's registers of each kind, but an operand cannot be in memory.
        scalar_registers: 36.0,
        spill: 1.0,
        ..typical
    };
    costs.memory.stride_test = 3.5;
    costs.latencies.simple = 2.0;
    costs
}
