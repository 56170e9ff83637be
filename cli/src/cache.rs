//! `weftcl cache`.

use anyhow::{Context, Result};
use std::time::Duration;
use weft_cache::{Cache, Usage};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Action {
    Show,
    Clear,
}

impl Action {
    pub fn run(self) -> Result<()> {
        // What is on disk can be seen and cleared while the cache is off.
        let limit = Cache::size_limit()?;
        let cache = Cache::in_folder(Cache::default_path()?, limit, Duration::MAX)?;
        let path = cache.path().display();
        let Usage { entries, bytes } = cache.usage().with_context(|| format!("cannot read {path}"))?;
        let contents = format!("{entries} entries, {:.1} MiB", bytes as f64 / f64::from(1 << 20));
        match self {
            Self::Show => {
                println!("{path}: {contents} of {} MiB", limit >> 20);
                _ = Cache::configured().inspect_err(|reason| println!("It is not in use: {reason}"));
            }
            Self::Clear => {
                cache.clear().with_context(|| format!("cannot clear {path}"))?;
                println!("{path}: removed {contents}");
            }
        }
        Ok(())
    }
}
