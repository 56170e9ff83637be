//! Hands a program that is built again the code, and the tuning, of its last build.
//!
//! Many libraries build the same source for each call and release it afterwards. Every build would otherwise compile
//! anew, and none would run for long enough to be tuned.
//!
//! A program that is built once costs nothing after its release, since only its key is remembered. One that is built
//! again is kept. Two builds can only be told apart by their global variables, so a module that has any is never shared.
//! `tests/jit/rebuilds.rs` checks both.

use crate::{BuildOptions, Error, Host, Program};
use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use weft_cache::Key;
use weft_os::Lock;

/// The most programs that are remembered, and the most words of SPIR-V in those that are kept.
const MAX_PROGRAMS: usize = 128;
const MAX_KEPT_WORDS: usize = 1 << 19;

/// The programs that were last built for one [`Host`], the oldest first.
#[derive(Default)]
pub struct Rebuilds(Lock<VecDeque<Build>>);

struct Build {
    key: Key,
    words: usize,
    program: Weak<Program>,
    /// The same program, once it has been built twice.
    kept: Option<Arc<Program>>,
}

impl Rebuilds {
    pub fn build(&self, host: Host, spirv: &weft_spirv::Module, options: BuildOptions) -> Result<Arc<Program>, Error> {
        let words = spirv.words().len();
        if words > MAX_KEPT_WORDS || !Program::may_be_shared(&host, spirv, options) {
            return Program::build_for(host, spirv, options).map(Arc::new);
        }
        let key = Key::of(&(spirv.words(), options));
        let earlier = self.0.lock().iter().find(|build| build.key == key).map(|build| build.program.clone());
        let program = match earlier.as_ref().and_then(Weak::upgrade) {
            Some(program) => program,
            None => Arc::new(Program::build_for(host, spirv, options)?),
        };
        let kept = earlier.map(|_| program.clone());
        // Freeing a program takes a while, so it waits until the lock is released.
        drop(self.remember(Build { key, words, program: Arc::downgrade(&program), kept }));
        Ok(program)
    }

    /// Returns the builds that had to make room.
    fn remember(&self, build: Build) -> Vec<Build> {
        let mut builds = self.0.lock();
        let same = builds.iter().position(|earlier| earlier.key == build.key);
        let mut forgotten = Vec::from_iter(same.and_then(|position| builds.remove(position)));
        builds.push_back(build);
        let kept_words = |build: &Build| if build.kept.is_some() { build.words } else { 0 };
        while builds.len() > MAX_PROGRAMS || builds.iter().map(kept_words).sum::<usize>() > MAX_KEPT_WORDS {
            forgotten.extend(builds.pop_front());
        }
        forgotten
    }
}
