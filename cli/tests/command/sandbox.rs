//! A folder of one test's own, and programs that run in it with none of the user's settings.

use serde_json::Value;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
pub const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/programs");

/// The command and the driver side by side, and the C host program.
pub static BINARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("weftcl binaries");
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    // Cargo puts the driver, a dependency of this test, beside it.
    let driver = std::env::current_exe().unwrap().with_file_name("libweftcl.so");
    fs::hard_link(driver, folder.join("libweftcl.so")).unwrap();
    fs::hard_link(env!("CARGO_BIN_EXE_weftcl"), folder.join("weftcl")).unwrap();
    Command::new("cc").arg(format!("{PROGRAMS}/host.c")).args(["-lOpenCL", "-o"]).arg(folder.join("host")).succeeds();
    folder
});

/// Where scripts/setup puts a tool.
pub fn installed(tool: &str) -> PathBuf {
    let chosen = std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let path = chosen.unwrap_or_else(|| std::env::home_dir().unwrap().join(".cache")).join("weft-tests").join(tool);
    assert!(path.exists(), "run scripts/setup for {path:?}");
    path
}

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("wéft test ").tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env_clear().env("HOME", self.0.path()).env("TMPDIR", self.0.path());
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    pub fn weftcl(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(BINARIES.join("weftcl"));
        command.args(arguments);
        command
    }

    /// `weftcl run` of programs/host.c.
    pub fn host(&self, flags: &[&str], arguments: &[&str]) -> Command {
        let mut command = self.weftcl(&["run"]);
        command.args(flags).arg("--").arg(BINARIES.join("host")).args(arguments);
        command
    }

    pub fn trace(&self, name: &str) -> Trace {
        Trace(serde_json::from_str(&self.read(name)).unwrap())
    }
}

pub struct Trace(pub Vec<Value>);

impl Trace {
    pub fn events(&self, category: &str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |event| event["cat"] == category)
    }

    pub fn names(&self, category: &str) -> Vec<&str> {
        self.events(category).map(|event| event["name"].as_str().unwrap()).collect()
    }
}

pub struct Printed {
    pub out: String,
    pub err: String,
}

pub trait Outcome {
    /// Runs it, and checks its exit status. A signal gives none.
    fn ends_with(&mut self, status: Option<i32>) -> Printed;

    fn succeeds(&mut self) -> Printed {
        self.ends_with(Some(0))
    }
}

impl Outcome for Command {
    fn ends_with(&mut self, expected: Option<i32>) -> Printed {
        let Output { status, stdout, stderr } = self.output().unwrap_or_else(|error| panic!("{self:?}: {error}"));
        let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(status.code(), expected, "{self:?}\n{out}\n{err}");
        Printed { out, err }
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    if let Some(missing) = parts.iter().find(|part| !text.contains(**part)) {
        panic!("{missing:?} is not in:\n{text}");
    }
}
