//! The Khronos assembler and validator, and damage to feed a reader with.

use std::io::Write;
use std::process::{Command, Stdio};

const HEADER: &str = "OpCapability Addresses\nOpCapability Kernel\nOpCapability Linkage\nOpCapability Int8\n\
    OpCapability Int64\nOpExtension \"SPV_KHR_linkonce_odr\"\n%std = OpExtInstImport \"OpenCL.std\"\nOpMemoryModel Physical64 OpenCL\n";

pub fn run(tool: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let mut command = Command::new(tool);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{tool}, of spirv-tools, does not start: {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{tool} failed");
    output.stdout
}

/// Assembles what follows a module's memory model.
pub fn assemble(text: &str) -> Vec<u32> {
    let bytes = run("spirv-as", &["--target-env", "spv1.4", "-o", "-", "-"], format!("{HEADER}{text}").as_bytes());
    bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect()
}

/// Changes a few words. Most changes keep the instructions' lengths, so that the damage gets past the first check.
pub fn mutate(random: &mut fastrand::Rng, words: &[u32]) -> Vec<u32> {
    let (bound, mut damaged) = (words[3], words.to_vec());
    for _ in 0..random.usize(1..=3) {
        let (at, other) = (random.usize(..words.len()), words[random.usize(..words.len())]);
        damaged[at] = match random.u8(..10) {
            0 => random.u32(..),
            1 => words[at] ^ 1 << random.u32(..32),
            2 => other,
            3 => [0, 1, 64, 0xffff, u32::MAX][random.usize(..5)],
            _ if words[at] > 0xffff => words[at] & !0xffff | random.u32(..410),
            _ => random.u32(..=bound),
        };
    }
    if random.u8(..20) == 0 {
        damaged.truncate(random.usize(..words.len()));
    }
    damaged
}
