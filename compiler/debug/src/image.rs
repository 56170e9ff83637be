//! The contents of an object file, without the addresses that the code and its variables will have.

use crate::{unit, unwind};
use gimli::write::{Address, EndianVec, Writer};
use gimli::{NativeEndian, SectionId};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use weft_ir::{Code, EntityRef, Func, Global, Module, Routine};

/// What an image describes.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// What to call the kernel.
    pub name: &'a str,
    /// The module of one work-item's code, which has the files, the inlined calls and the variables.
    pub source: &'a Module,
    /// The module that the back end was given. Its functions have the names that they have in `source`.
    pub legal: &'a Module,
    pub code: &'a Code,
    /// Whether to write out the source files that are only in the module, for tools to show.
    pub saves_sources: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Image {
    pub(crate) code_bytes: usize,
    /// Each function's name, and its place in the code.
    pub(crate) symbols: Vec<(String, Range<usize>)>,
    pub(crate) sections: Vec<(String, Section)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Section {
    pub bytes: Vec<u8>,
    /// The offsets of the words to which an address is added: a variable's, by its number, or else the code's.
    pub relocations: Vec<(usize, Option<usize>)>,
}

impl Image {
    /// It has DWARF if the back end's module names source files.
    pub fn new(subject: Subject<'_>) -> gimli::write::Result<Self> {
        let has_dwarf = !subject.legal.files.is_empty();
        let mut sections = Vec::new();
        if has_dwarf {
            sections.push((SectionId::DebugFrame, unwind::write(subject.code)?));
            sections.extend(unit::write(subject)?);
        }
        let symbol = |routine: &Routine| {
            let name = subject.routine_name(routine.func);
            // Without a stack to go up, a callee must name its kernel itself.
            let stands_alone = has_dwarf || routine.bytes.start == subject.code.entry;
            (if stands_alone { name.to_owned() } else { format!("{name} in {}", subject.name) }, routine.bytes.clone())
        };
        Ok(Self {
            code_bytes: subject.code.bytes.len(),
            symbols: subject.code.routines.iter().map(symbol).collect(),
            sections: sections.into_iter().map(|(id, section)| (id.name().to_owned(), section.finish())).collect(),
        })
    }

    /// The place of each function in the code.
    pub fn functions(&self) -> impl Iterator<Item = Range<usize>> {
        self.symbols.iter().map(|(_, bytes)| bytes.clone())
    }
}

impl<'a> Subject<'a> {
    /// The function of `source` that one of `legal` was made from.
    pub(crate) fn original(self, func: Func) -> Option<Func> {
        self.source.function(&self.legal[func].name)
    }

    /// Of a function of `legal`.
    pub(crate) fn routine_name(self, func: Func) -> &'a str {
        let callee = self.original(func).filter(|_| func != self.code.routines[0].func);
        callee.map_or(self.name, |callee| self.source_name(callee))
    }

    /// Of a function of `source`, without the suffix that makes it unique there.
    pub(crate) fn source_name(self, func: Func) -> &'a str {
        let name = self.source.debug.names.get(&func).unwrap_or(&self.source[func].name);
        name.rsplit_once('#').map_or(name, |(name, _)| name)
    }
}

pub(crate) fn in_code(offset: usize) -> Address {
    Address::Symbol { symbol: 0, addend: offset as i64 }
}

pub(crate) fn address_of(variable: Global) -> Address {
    Address::Symbol { symbol: variable.index() + 1, addend: 0 }
}

/// Takes gimli's output, and notes where it has addresses.
#[derive(Clone)]
pub(crate) struct SectionWriter {
    bytes: EndianVec<NativeEndian>,
    relocations: Vec<(usize, Option<usize>)>,
}

impl SectionWriter {
    pub fn new() -> Self {
        Self { bytes: EndianVec::new(NativeEndian::default()), relocations: Vec::new() }
    }

    fn finish(self) -> Section {
        Section { bytes: self.bytes.into_vec(), relocations: self.relocations }
    }
}

impl Writer for SectionWriter {
    type Endian = NativeEndian;

    fn endian(&self) -> Self::Endian {
        self.bytes.endian()
    }

    fn len(&self) -> usize {
        self.bytes.len()
    }

    fn write(&mut self, bytes: &[u8]) -> gimli::write::Result<()> {
        self.bytes.write(bytes)
    }

    fn write_at(&mut self, offset: usize, bytes: &[u8]) -> gimli::write::Result<()> {
        self.bytes.write_at(offset, bytes)
    }

    fn write_address(&mut self, address: Address, size: u8) -> gimli::write::Result<()> {
        let word = match address {
            Address::Constant(word) => word,
            Address::Symbol { symbol, addend } => {
                self.relocations.push((self.len(), symbol.checked_sub(1)));
                addend as u64
            }
        };
        self.write_udata(word, size)
    }
}
