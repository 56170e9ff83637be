//! Starts each target's corpus from the kernels that the tests use.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
// The coverage hooks that everything here is compiled with are in it.
use libfuzzer_sys as _;
use weft_fuzz::TARGET;

const OPTIONS: &str = r#"-cl-std=CL3.0 -Werror -D A=2 -D "F(x, y)=x ## y" -UB -I"a folder" -cl-fast-relaxed-math"#;

fn files_under(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(&path) else { return vec![path] };
    entries.flat_map(|entry| files_under(entry.unwrap().path())).collect()
}

fn add(target: &str, name: &str, bytes: &[u8]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(name), bytes)).unwrap();
}

fn add_module(name: &str, spirv: &[u8]) {
    add("spirv", name, spirv);
    // An executable with no flags and one kernel of one argument, then the module's length and its bytes.
    let mut binary = b"\x02\0\x01\x01k\x01\0\x01\x01p\x04int*\x01\x02\x03".to_vec();
    binary.extend([0x80 | spirv.len() as u8, 0x80 | (spirv.len() >> 7) as u8, (spirv.len() >> 14) as u8]);
    add("binary", name, &[&binary, spirv].concat());
}

fn main() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let types = fs::read_to_string(repository.join("compiler/lower/tests/lowering/types.spvasm")).unwrap();
    add("options", "compile", OPTIONS.as_bytes());
    add("options", "link", b"-create-library -enable-link-options");
    for file in ["compiler", "spirv-tests/cases"].into_iter().flat_map(|folder| files_under(repository.join(folder))) {
        let (name, text) = (file.file_name().unwrap().to_string_lossy(), fs::read_to_string(&file).unwrap_or_default());
        if name.ends_with(".cl") {
            let source: String = text.split_inclusive('\n').filter(|line| !line.starts_with("//!")).collect();
            ["preprocessor", "parser"].iter().for_each(|target| add(target, &name, source.as_bytes()));
            let options = weft_fuzz::options_for(b"\n");
            if let Ok(compiled) = weft_frontend::compile(source.as_bytes(), &options, &TARGET, &[]) {
                add_module(&name, &compiled.spirv.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
            }
        } else if name.ends_with(".spvasm") {
            add("assembly", &name, text.replace("; types", &types).as_bytes());
            let input = repository.join("fuzz/corpus/assembly").join(&*name);
            let output = Command::new("spirv-as").args(["--target-env", "spv1.4", "-o", "-"]).arg(input).output();
            add_module(&name, &output.expect("scripts/setup installs spirv-as").stdout);
        }
    }
}
