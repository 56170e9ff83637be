//! The trace file, in Chrome's JSON array format.
//!
//! Each write replaces the closing bracket and ends with a new one. So the file is whole at all times, even if the
//! process crashes, and a forked child inherits nothing that is unwritten.

use super::{SETTINGS, complain};
use serde::Serialize;
use serde_json::{Value, json};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use weft_os::write_at;

const END: &[u8] = b"\n]\n";

/// Its fields have the format's names. Times are in microseconds.
#[derive(Default, Serialize)]
pub struct Record<'a> {
    pub name: &'a str,
    pub cat: &'a str,
    pub ph: char,
    pub ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dur: Option<f64>,
    pub pid: u32,
    pub tid: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id2: Option<Value>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub args: Value,
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e3
}

impl<'a> Record<'a> {
    fn at(ph: char, cat: &'a str, name: &'a str, time: u64, tid: u32) -> Self {
        Self { name, cat, ph, ts: microseconds(time), pid: std::process::id(), tid, ..Self::default() }
    }

    /// The spans of one track must nest.
    pub fn span(category: &'a str, name: &'a str, times: Range<u64>, track: u32, args: Value) -> Self {
        let dur = Some(microseconds(times.end.saturating_sub(times.start)));
        Self { dur, args, ..Self::at('X', category, name, times.start, track) }
    }

    /// The two ends of a span that may overlap others in any way.
    pub fn free_span(category: &'a str, name: &'a str, times: Range<u64>, track: u32, id: u64) -> [Self; 2] {
        [('b', times.start), ('e', times.end)].map(|(phase, time)| Self {
            id2: Some(json!({ "local": format!("{id:#x}") })),
            ..Self::at(phase, category, name, time, track)
        })
    }

    pub fn track_name(track: u32, name: &str) -> Self {
        Self { args: json!({ "name": name }), ..Self::at('M', "", "thread_name", 0, track) }
    }
}

#[derive(Default)]
pub enum TraceFile {
    #[default]
    Unopened,
    Open {
        file: File,
        path: PathBuf,
        /// Where [`END`] is.
        end: u64,
    },
    Failed,
}

impl TraceFile {
    pub fn path(&self) -> Option<&Path> {
        if let Self::Open { path, .. } = self { Some(path) } else { None }
    }

    pub fn write(&mut self, records: &[Record]) {
        if let Some(wanted) = SETTINGS.get().and_then(|settings| settings.file.as_ref())
            && let Err(error) = self.append(wanted, records)
        {
            complain(format_args!("cannot write the trace to {:?}: {error}", self.path().unwrap_or(wanted)));
            *self = Self::Failed;
        }
    }

    fn append(&mut self, wanted: &Path, records: &[Record]) -> io::Result<()> {
        if let Self::Unopened = self {
            *self = claim(wanted)?;
        }
        let Self::Open { file, end, .. } = self else { return Ok(()) };
        let mut text = Vec::with_capacity(512);
        for record in records {
            text.extend(b",\n");
            serde_json::to_writer(&mut text, record)?;
        }
        text.extend(END);
        // A full disk takes part of a write.
        write_at(file, &text, *end).inspect_err(|_| _ = file.set_len(*end).and(write_at(file, END, *end)))?;
        *end += (text.len() - END.len()) as u64;
        Ok(())
    }
}

/// Starts a trace in `wanted` if that is absent or empty, and else in a new file with this process's id in its name.
fn claim(wanted: &Path) -> io::Result<TraceFile> {
    let program = std::env::current_exe().unwrap_or_default();
    let name = json!({ "name": program.file_name().unwrap_or_default().to_string_lossy() });
    let start = format!("[\n{}", json!(Record { args: name, ..Record::at('M', "", "process_name", 0, 0) }));
    let mut path = wanted.to_owned();
    loop {
        let file = File::options().write(true).create(true).truncate(false).open(&path)?;
        // Some network file systems have no locks.
        let is_contested = matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock));
        if !is_contested && file.metadata()?.len() == 0 {
            write_at(&file, &[start.as_bytes(), END].concat(), 0)?;
            return Ok(TraceFile::Open { file, path, end: start.len() as u64 });
        }
        path.set_extension("");
        path.add_extension(std::process::id().to_string());
        path.add_extension(wanted.extension().unwrap_or("json".as_ref()));
    }
}
