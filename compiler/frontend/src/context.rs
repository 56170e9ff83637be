//! What all steps of one compilation share.

use crate::diagnostics::{Diagnostic, Error};
use crate::names::Names;
use crate::source::{Pos, Sources};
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
    pub has_half: bool,
    pub has_double: bool,
    pub has_generic_space: bool,
    pub has_global_variables: bool,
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
            has_half: target.has("cl_khr_fp16"),
            has_double: target.has("cl_khr_fp64"),
            has_generic_space: has_feature("__opencl_c_generic_address_space"),
            has_global_variables: has_feature("__opencl_c_program_scope_global_variables"),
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
    warnings: Vec<Diagnostic>,
}

impl<'a> Context<'a> {
    pub fn new(arena: &'a Bump, dialect: Dialect<'a>) -> Self {
        let (sources, lookups, warnings) = Default::default();
        Self { arena, dialect, names: Names::new(), sources, lookups, warnings }
    }

    pub fn warn(&mut self, pos: Pos, message: std::fmt::Arguments) {
        if self.warnings.len() < limits::WARNINGS && !self.dialect.flags.contains(Flags::NO_WARNINGS) {
            self.warnings.push(Diagnostic { pos, message: message.to_string() });
        }
    }

    pub fn has_fatal_warning(&self) -> bool {
        !self.warnings.is_empty() && self.dialect.flags.contains(Flags::WARNINGS_ARE_ERRORS)
    }

    /// The build log: the warnings, then the error that ended compilation.
    pub fn log(&self, error: Option<&Error>) -> String {
        let severity = if self.has_fatal_warning() { "error" } else { "warning" };
        let warnings = self.warnings.iter().map(|warning| warning.render(severity, &self.sources));
        warnings.chain(error.map(|error| error.render("error", &self.sources))).collect()
    }
}
