//! The tools that turn a case into what the driver is given.

use std::fmt;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::case::{Case, Language};

/// Optional types and features that clang must be told of.
const CLANG_FLAGS: &str = "-x cl -target spir64 -c -emit-llvm -w -Xclang -no-opaque-pointers";
/// LLVM's vectorizers make reductions that llvm-spirv cannot translate.
const CLANG_OPTIMIZATION: &str = "-O2 -fno-vectorize -fno-slp-vectorize";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Producer {
    /// The driver's own front end.
    Source,
    /// clang-15 -O0 and llvm-spirv-15.
    ClangO0,
    /// clang-15 -O2 and llvm-spirv-15.
    ClangO2,
    /// The assembler, for a .spvasm file.
    SpirvAs,
}

impl Producer {
    pub(crate) fn for_language(language: Language) -> Vec<Self> {
        match language {
            Language::OpenClC => vec![Self::Source, Self::ClangO0, Self::ClangO2],
            Language::SpirvAssembly => vec![Self::SpirvAs],
        }
    }

    /// The case's SPIR-V, which is empty when the driver is to compile the source.
    pub fn spirv(self, case: &Case) -> Result<Vec<u8>> {
        if self == Self::Source {
            return Ok(Vec::new());
        }
        let folder = tempfile::tempdir()?;
        let tool = |name: &str, arguments: &str| {
            run_tool(Command::new(name).args(arguments.split_whitespace()).current_dir(&folder))
        };
        fs::write(folder.path().join("case"), &case.text)?;
        if self == Self::SpirvAs {
            tool("spirv-as", "--target-env spv1.4 case -o case.spv")?;
        } else {
            let optimization = if self == Self::ClangO2 { CLANG_OPTIMIZATION } else { "-O0" };
            tool("clang-15", &format!("{CLANG_FLAGS} {optimization} {} case -o case.bc", case.options))?;
            tool("llvm-spirv-15", "--spirv-ext=+SPV_KHR_no_integer_wrap_decoration case.bc -o case.spv")?;
        }
        Ok(fs::read(folder.path().join("case.spv"))?)
    }
}

impl fmt::Display for Producer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// Runs a tool to its end. Its failure is an error that carries what it said.
pub fn run_tool(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {name}, which scripts/setup installs"))?;
    ensure!(output.status.success(), "{name}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(())
}
