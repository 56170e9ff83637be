//! What all steps of one compilation share.

use crate::diagnostics::{Cause, Diagnostic, Error, error_at};
use crate::names::{NameMap, Names};
use crate::source::{Pos, Sources};
use crate::warnings::{Warning, WarningLevels};
use crate::{AddressSpace, Failure, Flags, Lookup, Options, Target, Version, limits};
use bumpalo::Bump;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The language that a device and the build options select.
#[derive(Clone, Copy)]
pub struct Dialect<'a> {
    pub target: &'a Target,
    pub version: Version,
    pub flags: Flags,
    /// Those that a source starts with.
    pub warnings: WarningLevels,
    pub has_half: bool,
    pub has_double: bool,
    pub has_generic_space: bool,
    pub has_global_variables: bool,
    pub has_device_enqueue: bool,
}

impl<'a> Dialect<'a> {
    pub fn new(options: &Options, target: &'a Target) -> Result<Self, Failure> {
        let offered = &target.language_versions;
        let default = || offered.iter().copied().filter(|version| version.major == 1).max();
        let version = options.language.or_else(default).unwrap_or(Version::new(1, 2));
        // A device of OpenCL 3 lists 2.0 only if it has all of it, yet programs ask for 2.0 to get any part of it.
        if offered.iter().all(|&newest| newest < version) {
            return Err(Failure { log: format!("error: the device does not support OpenCL C {version}\n") });
        }
        let has_feature = |name| version.major >= 2 && target.has(name);
        Ok(Self {
            target,
            version,
            flags: options.flags,
            warnings: options.warnings,
            has_half: target.has("cl_khr_fp16"),
            has_double: target.has("cl_khr_fp64"),
            has_generic_space: has_feature("__opencl_c_generic_address_space"),
            has_global_variables: has_feature("__opencl_c_program_scope_global_variables"),
            has_device_enqueue: has_feature("__opencl_c_device_enqueue"),
        })
    }

    /// Where a pointer points when its type does not say.
    pub fn default_pointee_space(&self) -> AddressSpace {
        if self.has_generic_space { AddressSpace::Generic } else { AddressSpace::Private }
    }
}

pub struct Context<'a> {
    /// Holds source text, types and the tree. It runs no destructors.
    pub arena: &'a Bump,
    pub dialect: Dialect<'a>,
    pub names: Names<'a>,
    pub sources: Sources<'a>,
    pub lookups: BTreeMap<PathBuf, Lookup>,
    /// The names that the source has defined as macros.
    pub macros: NameMap<bool>,
    /// Those in force, after the pragmas so far.
    pub warnings: WarningLevels,
    pub log: String,
    warning_count: usize,
    has_failed: bool,
}

impl<'a> Context<'a> {
    pub fn new(arena: &'a Bump, dialect: Dialect<'a>) -> Self {
        Self {
            arena,
            dialect,
            names: Names::new(),
            sources: Sources::default(),
            lookups: BTreeMap::new(),
            macros: NameMap::default(),
            warnings: dialect.warnings,
            log: String::new(),
            warning_count: 0,
            has_failed: false,
        }
    }

    pub fn wants(&self, warning: Warning) -> bool {
        self.warnings.shows(warning) && !self.dialect.flags.contains(Flags::NO_WARNINGS)
    }

    #[cold]
    pub fn warn(&mut self, warning: Warning, pos: Pos, message: std::fmt::Arguments) {
        let is_fatal = self.warnings.is_fatal(warning, self.dialect.flags.contains(Flags::WARNINGS_ARE_ERRORS));
        // Past the limit, one is still shown if it is what fails the build.
        if self.wants(warning) && (self.warning_count < limits::WARNINGS || (is_fatal && !self.has_failed)) {
            self.warning_count += 1;
            self.has_failed |= is_fatal;
            let diagnostic = error_at(pos, format_args!("{message} [-W{}]", warning.name()));
            self.log += &diagnostic.render(if is_fatal { "error" } else { "warning" }, &self.sources);
        }
    }

    /// Fails the build, which may go on to find more.
    pub fn report(&mut self, error: &Diagnostic) {
        self.has_failed = true;
        if error.cause != Cause::Consequence {
            self.log += &error.render("error", &self.sources);
        }
    }

    /// The outcome of the build, given that of its last step.
    pub fn conclude<T>(&mut self, outcome: Result<T, Error>) -> Result<T, Failure> {
        match outcome.map_err(|error| self.report(&error)) {
            Ok(value) if !self.has_failed => Ok(value),
            _ => Err(Failure { log: std::mem::take(&mut self.log) }),
        }
    }
}
