//! Machine code that has been mapped into this process.

use crate::artifact::Artifact;
use crate::survey::Surveyed;
use crate::variables::Variables;
use crate::{Error, compile};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;
use weft_debug::Registration;
use weft_os::{EntryPoint, MachineCode};
use weft_vectorize::{Frame, Range, Request, Tile};

/// Machine code for one kind of launch.
pub(crate) struct Variant {
    /// It comes first, to be dropped ahead of the code.
    _registration: Registration,
    code: Arc<MachineCode>,
    entry: usize,
    pub stack_bytes: usize,
    pub frame: Frame,
    /// The frame's prefix, with the symbols filled in.
    pub prefix: Vec<u8>,
    /// Whether its boxes are of work-groups, and not of work-items.
    pub runs_groups: bool,
    /// The size of one task, and the dimensions from the innermost loop out.
    pub block: [u64; 3],
    pub nesting: [usize; 3],
    pub flush_denormals: bool,
    tiles: Vec<Tile>,
    /// What it assumes, how it was made, and its tiles.
    pub traits: Vec<String>,
    pub compile_time: Duration,
    /// These two own the variables that the symbols point to.
    pub source: Arc<Surveyed>,
    _tables: Variables,
}

fn map_code(artifact: &Artifact) -> Result<MachineCode, Error> {
    MachineCode::new(&artifact.code, artifact.image.functions())
        .map_err(|cause| Error::OutOfResources(format!("cannot get memory to run generated code in: {cause}")))
}

impl Variant {
    /// Gives nothing if the plan is the same as `rival`'s.
    pub fn new(
        source: Arc<Surveyed>,
        request: &Request<'_>,
        rival: Option<&Self>,
        mut traits: Vec<String>,
    ) -> Result<Option<Self>, Error> {
        let program = &source.program;
        let rival = rival.map(|rival| &rival.tiles[..]);
        let Some(artifact) = compile::artifact(&source.ir, program.tools, request, rival)? else { return Ok(None) };

        let from_file = program.host.observer.map_for_profiler(&artifact.image, &artifact.code);
        let code = Arc::new(from_file.map_or_else(|| map_code(&artifact), Ok)?);
        program.host.observer.loaded(source.ir.name(), &code);
        let mut prefix = vec![0; artifact.frame.prefix_bytes as usize];
        traits.extend(artifact.tiles.iter().map(Tile::to_string));
        Ok(Some(Self {
            _tables: artifact.imports.resolve(&program.variables, &mut prefix)?,
            _registration: Registration::new(&artifact.image, &code, &|global| program.variables.address(global)),
            code,
            entry: artifact.entry,
            stack_bytes: artifact.stack_bytes,
            frame: artifact.frame,
            prefix,
            runs_groups: !matches!(request.range, Range::Items(_)),
            block: artifact.block,
            nesting: artifact.nesting,
            flush_denormals: program.lowered.options.flush_denormals,
            tiles: artifact.tiles,
            traits,
            compile_time: artifact.compile_time,
            source,
        }))
    }

    /// How many of its regions are vector code.
    pub fn vector_tiles(&self) -> usize {
        self.tiles.iter().filter(|tile| tile.lanes > 1).count()
    }

    pub fn has_iterations_in_lanes(&self) -> bool {
        self.tiles.iter().any(|tile| tile.is_one_item)
    }

    pub fn has_code_of(&self, other: &Self) -> bool {
        self.code[..] == other.code[..]
    }

    pub fn code_hash(&self) -> u64 {
        FxBuildHasher.hash_one(&self.code[..])
    }

    /// For this thread to call. The code takes the frame and returns a status.
    pub fn entry(&self) -> EntryPoint {
        self.code.entry_point(self.entry)
    }
}
