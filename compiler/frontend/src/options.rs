//! The option strings of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use crate::{Version, WarningLevels};
use std::path::PathBuf;

bitflags::bitflags! {
    /// The options that take no value. An option's implications are set with it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const SINGLE_PRECISION_CONSTANT = 1 << 0;
        const DENORMS_ARE_ZERO = 1 << 1;
        const CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 2;
        const OPT_DISABLE = 1 << 3;
        const MAD_ENABLE = 1 << 4;
        const NO_SIGNED_ZEROS = 1 << 5;
        const UNSAFE_MATH_OPTIMIZATIONS = 1 << 6;
        const FINITE_MATH_ONLY = 1 << 7;
        const FAST_RELAXED_MATH = 1 << 8;
        const UNIFORM_WORK_GROUP_SIZE = 1 << 9;
        const NO_SUBGROUP_IFP = 1 << 10;
        const KERNEL_ARG_INFO = 1 << 11;
        const DEBUG_INFO = 1 << 12;
        const NO_WARNINGS = 1 << 13;
        const WARNINGS_ARE_ERRORS = 1 << 14;
        const CREATE_LIBRARY = 1 << 15;
        const ENABLE_LINK_OPTIONS = 1 << 16;
        /// Set by the caller, not by an option, when the unit is linked with no other (`clBuildProgram`). Nothing is
        /// exported then, and what no kernel uses is left out.
        const WHOLE_PROGRAM = 1 << 17;
        const LINE_TABLES = 1 << 24;
        /// Set by the caller, for a checker's reports: the module names its private variables, and
        /// [quotes](weft_spirv::Quote) each source line that has code.
        const QUOTE_SOURCE = 1 << 25;
        /// Set by the caller: the module tells a checker the bounds of the member arrays that are indexed.
        const MEMBER_BOUNDS = 1 << 26;
        /// With that: also those of rows, and of any member that a pointer is made to. No index wraps around.
        const STRICT_BOUNDS = 1 << 27;
    }
}

/// One `-D` or `-U`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MacroOption {
    /// `NAME`, `NAME=body` or `NAME(parameters)=body`.
    Define(String),
    Undefine(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    pub flags: Flags,
    /// The value of `-cl-std`.
    pub language: Option<Version>,
    pub macros: Vec<MacroOption>,
    pub include_dirs: Vec<PathBuf>,
    pub warnings: WarningLevels,
    /// The value of `-s`: what messages and debuggers call the application's own text.
    pub source_name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionsError {
    #[error("unknown option {0:?}")]
    Unknown(String),
    #[error("option {0} needs a value")]
    MissingValue(String),
    #[error("{0:?} names no version of OpenCL C")]
    UnknownLanguage(String),
    #[error("a quotation mark is not closed")]
    OpenQuote,
    #[error("-enable-link-options needs -create-library")]
    LinkOptionsWithoutLibrary,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Compile,
    Link,
    Both,
}

const UNSAFE_MATH: Flags = Flags::UNSAFE_MATH_OPTIMIZATIONS.union(Flags::NO_SIGNED_ZEROS).union(Flags::MAD_ENABLE);
const FAST_MATH: Flags = UNSAFE_MATH.union(Flags::FINITE_MATH_ONLY).union(Flags::FAST_RELAXED_MATH);

const SWITCHES: &[(&str, Stage, Flags)] = &[
    ("-cl-single-precision-constant", Stage::Compile, Flags::SINGLE_PRECISION_CONSTANT),
    ("-cl-denorms-are-zero", Stage::Both, Flags::DENORMS_ARE_ZERO),
    ("-cl-fp32-correctly-rounded-divide-sqrt", Stage::Compile, Flags::CORRECTLY_ROUNDED_DIVIDE_SQRT),
    ("-cl-opt-disable", Stage::Compile, Flags::OPT_DISABLE),
    ("-cl-strict-aliasing", Stage::Compile, Flags::empty()),
    ("-cl-mad-enable", Stage::Compile, Flags::MAD_ENABLE),
    ("-cl-no-signed-zeros", Stage::Both, Flags::NO_SIGNED_ZEROS),
    ("-cl-no-signed-zeroes", Stage::Both, Flags::NO_SIGNED_ZEROS),
    ("-cl-unsafe-math-optimizations", Stage::Both, UNSAFE_MATH),
    ("-cl-finite-math-only", Stage::Both, Flags::FINITE_MATH_ONLY),
    ("-cl-fast-relaxed-math", Stage::Both, FAST_MATH),
    ("-cl-uniform-work-group-size", Stage::Compile, Flags::UNIFORM_WORK_GROUP_SIZE),
    ("-cl-no-subgroup-ifp", Stage::Both, Flags::NO_SUBGROUP_IFP),
    ("-cl-kernel-arg-info", Stage::Compile, Flags::KERNEL_ARG_INFO),
    ("-g", Stage::Both, Flags::DEBUG_INFO),
    ("-gline-tables-only", Stage::Both, Flags::LINE_TABLES),
    ("-w", Stage::Compile, Flags::NO_WARNINGS),
    ("-Werror", Stage::Compile, Flags::WARNINGS_ARE_ERRORS),
    ("-O0", Stage::Compile, Flags::OPT_DISABLE),
    ("-O1", Stage::Compile, Flags::empty()),
    ("-O2", Stage::Compile, Flags::empty()),
    ("-O3", Stage::Compile, Flags::empty()),
    ("-create-library", Stage::Link, Flags::CREATE_LIBRARY),
    ("-enable-link-options", Stage::Link, Flags::ENABLE_LINK_OPTIONS),
];

const LANGUAGES: &[(&str, Version)] = &[
    ("CL1.0", Version::new(1, 0)),
    ("CL1.1", Version::new(1, 1)),
    ("CL1.2", Version::new(1, 2)),
    ("CL2.0", Version::new(2, 0)),
    ("CL3.0", Version::new(3, 0)),
    ("CL3.1", Version::new(3, 1)),
];

impl Options {
    /// Parses the options of `clBuildProgram` or `clCompileProgram`.
    pub fn parse(text: &str) -> Result<Self, OptionsError> {
        let mut options = Self::default();
        let mut words = split(text)?.into_iter();
        while let Some(word) = words.next() {
            let mut value = || match &word[2..] {
                "" => words.next().ok_or_else(|| OptionsError::MissingValue(word.clone())),
                joined => Ok(joined.to_owned()),
            };
            match word.get(..2) {
                Some("-D") => options.macros.push(MacroOption::Define(value()?)),
                Some("-U") => options.macros.push(MacroOption::Undefine(value()?)),
                Some("-I") => options.include_dirs.push(value()?.into()),
                Some("-s") if word == "-s" => options.source_name = Some(value()?),
                Some("-W") if word == "-Wno-error" => options.flags -= Flags::WARNINGS_ARE_ERRORS,
                Some("-W") if word != "-Werror" => options.warnings.obey_option(&word[2..]),
                _ => match word.strip_prefix("-cl-std=") {
                    Some(name) => options.language = Some(language(name)?),
                    None => options.flags |= switch(word, Stage::Compile)?,
                },
            }
        }
        Ok(options)
    }

    /// Parses the options of `clLinkProgram`.
    pub fn parse_link(text: &str) -> Result<Self, OptionsError> {
        let flags: Flags = split(text)?.into_iter().map(|word| switch(word, Stage::Link)).collect::<Result<_, _>>()?;
        if flags.contains(Flags::ENABLE_LINK_OPTIONS) && !flags.contains(Flags::CREATE_LIBRARY) {
            return Err(OptionsError::LinkOptionsWithoutLibrary);
        }
        Ok(Self { flags, ..Self::default() })
    }

    /// Whether kernels compiled from source with these options need the global size to be a multiple of the local.
    pub fn needs_uniform_work_groups(&self) -> bool {
        self.flags.contains(Flags::UNIFORM_WORK_GROUP_SIZE) || self.language.is_none_or(|version| version.major < 2)
    }
}

impl Flags {
    /// Options of `clBuildProgram` that set these flags.
    pub fn to_options(self) -> String {
        let mut unset = self;
        let mut words = Vec::new();
        for &(name, stage, flags) in SWITCHES {
            if stage != Stage::Link && self.contains(flags) && unset.intersects(flags) {
                unset -= flags;
                words.push(name);
            }
        }
        words.join(" ")
    }
}

fn language(name: &str) -> Result<Version, OptionsError> {
    let row = LANGUAGES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    row.map(|&(_, version)| version).ok_or_else(|| OptionsError::UnknownLanguage(name.to_owned()))
}

fn switch(word: String, stage: Stage) -> Result<Flags, OptionsError> {
    let row = SWITCHES.iter().find(|&&(name, of, _)| name == word && (of == stage || of == Stage::Both));
    row.map(|&(_, _, flags)| flags).ok_or(OptionsError::Unknown(word))
}

/// Splits at white space outside double quotes. Unlike a shell it keeps single quotes, `#` and most backslashes,
/// which belong to the C text of a `-D`.
fn split(text: &str) -> Result<Vec<String>, OptionsError> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quoted = false;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' => {
                quoted = !quoted;
                word.get_or_insert_default();
            }
            '\\' => {
                let escaped = chars.next_if(|&next| next == '"' || (next == ' ' && !quoted));
                word.get_or_insert_default().push(escaped.unwrap_or(c));
            }
            _ if c.is_ascii_whitespace() && !quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    if quoted { Err(OptionsError::OpenQuote) } else { Ok(words) }
}
