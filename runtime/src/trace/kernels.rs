//! Kernels in the trace: their names, which of them are wanted, and their totals.

use super::{SETTINGS, complain, setting};
use crate::on_large_stack;
use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::sync::Arc;
use std::time::Duration;

/// The name of a kernel that is traced.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Label(Arc<str>);

impl Label {
    pub fn of(kernel: &str) -> Option<Self> {
        let (filter, name) = (&SETTINGS.get()?.filter, demangle(kernel));
        filter.admits([kernel, &name]).then(|| Self(name.into()))
    }

    pub fn text(&self) -> &str {
        &self.0
    }
}

/// A short mangled name can stand for an enormous one.
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() > 1 << 16 { Err(fmt::Error) } else { self.0.write_str(text) }
    }
}

/// A SYCL kernel is named by the mangled name of a C++ type. Other names stay as they are.
pub fn demangle(kernel: &str) -> String {
    let attempt = || {
        let mut name = Bounded(String::new());
        cpp_demangle::Symbol::new(kernel).ok()?.structured_demangle(&mut name, &Default::default()).ok()?;
        Some(name.0.strip_prefix("typeinfo name for ").unwrap_or(&name.0).to_owned())
    };
    let demangled = kernel.starts_with("_Z").then(|| on_large_stack(|| Ok(attempt())).ok()?);
    demangled.flatten().unwrap_or_else(|| kernel.to_owned())
}

pub(super) struct Filter {
    include: Vec<String>,
    exclude: Vec<String>,
}

impl Filter {
    pub fn read() -> Self {
        let list = |variable: &str, file_variable: &str| {
            let direct = setting(variable).map(|text| text.into_encoded_bytes());
            let from_file = setting(file_variable).and_then(|path| {
                let report = |error: &_| complain(format_args!("{file_variable}: cannot read {path:?}: {error}"));
                std::fs::read(&path).inspect_err(report).ok()
            });
            direct.iter().chain(&from_file).flat_map(|bytes| split(&String::from_utf8_lossy(bytes))).collect()
        };
        Self {
            include: list("WEFT_TRACE_INCLUDE", "WEFT_TRACE_INCLUDE_FILE"),
            exclude: list("WEFT_TRACE_EXCLUDE", "WEFT_TRACE_EXCLUDE_FILE"),
        }
    }

    fn admits(&self, names: [&str; 2]) -> bool {
        let matches = |list: &[String]| list.iter().any(|part| names.iter().any(|name| name.contains(part)));
        (self.include.is_empty() || matches(&self.include)) && !matches(&self.exclude)
    }
}

/// Splits at line ends, and at commas outside double quotes. Space around an entry is dropped, unless it is quoted.
fn split(text: &str) -> Vec<String> {
    let mut entries = Vec::new();
    for line in text.trim_start_matches('\u{feff}').split(['\n', '\r']) {
        let mut quoted = false;
        let is_separator = |character| {
            quoted ^= character == '"';
            character == ',' && !quoted
        };
        entries.extend(line.split(is_separator).map(|entry| entry.trim().replace('"', "")));
    }
    entries.retain(|entry| !entry.is_empty());
    entries
}

#[derive(Default)]
pub(super) struct Summary(BTreeMap<Label, Total>);

#[derive(Clone, Copy, Default)]
struct Total {
    calls: u64,
    nanoseconds: u64,
    longest: u64,
}

impl Summary {
    pub fn add(&mut self, kernel: &Label, nanoseconds: u64) {
        let total = self.0.entry(kernel.clone()).or_default();
        total.calls += 1;
        total.nanoseconds += nanoseconds;
        total.longest = total.longest.max(nanoseconds);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let all = self.0.values().map(|total| total.nanoseconds).sum::<u64>().max(1);
        let mut rows: Vec<_> = self.0.iter().collect();
        rows.sort_by_key(|(_, total)| std::cmp::Reverse(total.nanoseconds));
        writeln!(f, "{:>9} {:>10} {:>6} {:>10} {:>10}  kernel", "calls", "total", "share", "mean", "longest")?;
        rows.into_iter().try_for_each(|(kernel, &Total { calls, nanoseconds, longest })| {
            let [total, mean, longest] = [nanoseconds, nanoseconds / calls, longest].map(Duration::from_nanos);
            let (share, name) = (100.0 * nanoseconds as f64 / all as f64, kernel.text().replace('\n', "\\n"));
            writeln!(f, "{calls:>9} {total:>10.2?} {share:>5.1}% {mean:>10.2?} {longest:>10.2?}  {name}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_split_as_people_write_them() {
        assert_eq!(split(r#"a, "b<1, 2>" ,,c<"3, 4">, " d""#), ["a", "b<1, 2>", "c<3, 4>", " d"]);
        assert_eq!(split("\u{feff}é\r\n\r\n\"open, quote\r\nlast"), ["é", "open, quote", "last"]);
    }

    #[test]
    fn only_mangled_names_change() {
        assert_eq!(demangle("_ZTS5scaleIfLi4EE"), "scale<float, 4>");
        for name in ["f", "saxpy", "_Z", "_Zebra", &format!("_ZTS{}i", "P".repeat(100_000))] {
            assert_eq!(demangle(name), name);
        }
    }
}
