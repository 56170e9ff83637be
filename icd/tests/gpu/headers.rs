//! The binding's tables, as assertions that a C++ compiler checks against `ze_api.h`.

use libtest_mimic::Failed;
use std::fs;
use std::process::Command;
use weft_level_zero::ze;

const HEADER: &str = "/usr/include/level_zero/ze_api.h";

/// What the header is too old to have. The test driver's scenarios pass these through a recent loader's validation.
const SINCE_1_10: [&str; 3] = ["zeInitDrivers", "InitDriverTypeDesc", "INIT_DRIVER_TYPE_"];

const PRELUDE: &str = "
    #include <level_zero/ze_api.h>
    template <size_t...> struct Sizes;
    template <class... Parameters> Sizes<sizeof(Parameters)...> *sizes(ze_result_t (*)(Parameters...));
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

pub fn check() -> Result<(), Failed> {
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
    for (name, sizes) in ze::FUNCTIONS.iter().filter(|(name, _)| is_in_header(name)) {
        let sizes = sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        facts.push(format!("__is_same(decltype(sizes({name})), Sizes<{sizes}> *)"));
    }
    for layout in ze::STRUCTS.iter().filter(|layout| is_in_header(layout.name)) {
        let name = struct_name(layout.name);
        facts.push(format!("sizeof({name}) == {}", layout.size));
        facts.extend(layout.stype.map(|_| format!("offsetof({name}, stype) == 0 && offsetof({name}, pNext) == 8")));
        for (field, offset, size) in layout.fields {
            let field = field_name(&header, &name, field);
            facts.push(format!("offsetof({name}, {field}) == {offset} && sizeof({name}::{field}) == {size}"));
        }
    }
    let source = tempfile::NamedTempFile::new()?;
    fs::write(&source, facts.iter().fold(PRELUDE.to_owned(), |text, fact| text + "static_assert(" + fact + ");\n"))?;
    let output = Command::new("clang-15").args(["-xc++", "-std=c++17", "-fsyntax-only"]).arg(source.path()).output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
