//! The bindings' tables, as assertions that a C++ compiler checks against `ze_api.h` and `cuda.h`.

use libtest_mimic::Failed;
use std::fs;
use std::mem::offset_of;
use std::process::Command;
use weft_cuda::cu;
use weft_level_zero::ze;

const HEADER: &str = "/usr/include/level_zero/ze_api.h";

/// What the header is too old to have. The test driver's scenarios pass these through a recent loader's validation.
const SINCE_1_10: [&str; 3] = ["zeInitDrivers", "InitDriverTypeDesc", "INIT_DRIVER_TYPE_"];

const PRELUDE: &str = "
    #include <stddef.h>
    template <size_t...> struct Sizes;
    template <class Result, class... Parameters> Sizes<sizeof(Parameters)...> *sizes(Result (*)(Parameters...));
";

fn struct_name(name: &str) -> String {
    let words = name.chars().map(|c| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() });
    format!("ze{}_t", words.collect::<String>())
}

/// The header's own spelling of a field.
fn field_name<'a>(header: &'a str, structure: &str, field: &str) -> &'a str {
    let start = header.find(&format!("typedef struct _{structure}\n")).expect(structure);
    let body = header[start..].split_once("\n}").unwrap().0;
    let code = body.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code));
    let mut words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.find(|word| word.eq_ignore_ascii_case(&field.replace("r#", "").replace('_', ""))).expect(field)
}

pub fn check_level_zero() -> Result<(), Failed> {
    let header = fs::read_to_string(HEADER).map_err(|cause| format!("{HEADER}, from scripts/setup: {cause}"))?;
    let mut facts = Vec::new();
    let is_in_header = |name: &str| !SINCE_1_10.iter().any(|later| name.contains(later));
    facts.extend(
        ze::CONSTANTS
            .iter()
            .filter(|(name, _)| is_in_header(name))
            .map(|(name, value)| format!("ZE_{name} == {value}")),
    );
    facts.extend(ze::EXTENSION_NAMES.iter().map(|(name, text)| format!("__builtin_strcmp(ZE_{name}, {text:?}) == 0")));
    facts.extend(ze::FUNCTIONS.iter().filter(|(name, _)| is_in_header(name)).map(signature));
    for layout in ze::STRUCTS.iter().filter(|layout| is_in_header(layout.name)) {
        let name = struct_name(layout.name);
        facts.push(format!("sizeof({name}) == {}", layout.size));
        facts.extend(layout.stype.map(|_| format!("offsetof({name}, stype) == 0 && offsetof({name}, pNext) == 8")));
        for (field, offset, size) in layout.fields {
            let field = field_name(&header, &name, field);
            facts.push(format!("offsetof({name}, {field}) == {offset} && sizeof({name}::{field}) == {size}"));
        }
    }
    verify(&format!("#include <{HEADER}>\n"), &facts)
}

pub fn check_cuda() -> Result<(), Failed> {
    let constant = |(name, value): &(&str, u32)| {
        let prefix =
            if ["ERROR_", "SUCCESS", "ARRAY3D_"].iter().any(|start| name.starts_with(start)) { "CUDA" } else { "CU" };
        format!("{prefix}_{name} == {value}")
    };
    macro_rules! layout {
        ($own:ty => $name:ident { $($($field:ident).+: $member:ident),* }) => {[
            format!("sizeof({}) == {}", stringify!($name), size_of::<$own>()),
            $(format!("offsetof({}, {}) == {}", stringify!($name), stringify!($member), offset_of!($own, $($field).+))),*
        ]};
    }
    let mut facts: Vec<_> = cu::CONSTANTS.iter().map(constant).chain(cu::FUNCTIONS.iter().map(signature)).collect();
    facts.push(format!("CU_DEVICE_CPU == {}", cu::DEVICE_CPU));
    facts.extend(layout!(cu::Copy3D => CUDA_MEMCPY3D_v2 {
        from.origin: srcXInBytes, from.array: srcArray, to.origin: dstXInBytes, to.array: dstArray,
        from.memory_type: srcMemoryType, from.device: srcDevice, from.pitch: srcPitch, from.height: srcHeight,
        to.memory_type: dstMemoryType, to.device: dstDevice, to.pitch: dstPitch, to.height: dstHeight, extent: WidthInBytes
    }));
    facts.extend(
        layout!(cu::ArrayShape => CUDA_ARRAY3D_DESCRIPTOR_v2 { format: Format, channels: NumChannels, flags: Flags }),
    );
    facts.extend(layout!(cu::Resource => CUDA_RESOURCE_DESC { kind: resType, array: res }));
    facts.extend(
        layout!(cu::Sampling => CUDA_TEXTURE_DESC { addressing: addressMode, filter: filterMode, flags: flags }),
    );
    facts.extend(layout!(cu::Memset => CUDA_MEMSET_NODE_PARAMS {
        address: dst, pitch: pitch, value: value, element_size: elementSize, width: width, height: height
    }));
    facts.extend(layout!(cu::KernelNode => CUDA_KERNEL_NODE_PARAMS_v2 {
        function: func, grid: gridDimX, block: blockDimX, shared_bytes: sharedMemBytes, parameters: kernelParams
    }));
    facts.extend(layout!(cu::LaunchConfig => CUlaunchConfig {
        block: blockDimX, shared_bytes: sharedMemBytes, stream: hStream, attributes: attrs, attribute_count: numAttrs
    }));
    facts.extend(layout!(cu::LaunchAttribute => CUlaunchAttribute { value: value }));
    // With this macro, the header also declares the earlier functions that a plain name still means in the library.
    let header = weft_test_gpu::installed("cuda/targets/x86_64-linux/include/cuda.h");
    verify(&format!("#define __CUDA_API_VERSION_INTERNAL\n#include <{}>\n", header.display()), &facts)
}

fn signature((name, sizes): &(&str, &[usize])) -> String {
    let sizes = sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    format!("__is_same(decltype(sizes({name})), Sizes<{sizes}> *)")
}

fn verify(includes: &str, facts: &[String]) -> Result<(), Failed> {
    let source = tempfile::NamedTempFile::new()?;
    fs::write(
        &source,
        facts.iter().fold(includes.to_owned() + PRELUDE, |text, fact| text + "static_assert(" + fact + ");\n"),
    )?;
    let output = Command::new("clang-15").args(["-xc++", "-std=c++17", "-fsyntax-only"]).arg(source.path()).output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
