//! The log that `WEFT_LOG` turns on. Without it, Weft writes nothing.

use std::ffi::OsStr;
use std::fmt::Arguments;
use std::fs::OpenOptions;
use std::io::Write;

#[cold]
pub fn log(message: Arguments) {
    if let Some(setting) = std::env::var_os("WEFT_LOG").filter(|setting| !setting.is_empty() && setting != "0") {
        write_message(&setting, message);
    }
}

/// Appends a message to standard error if `setting` is `1`, or else to the file that it names.
pub(crate) fn write_message(setting: &OsStr, message: Arguments) {
    // Messages quote names and options from the application, which must not become terminal commands.
    let mut line = String::from("weft: ");
    for character in message.to_string().trim_end().chars() {
        match character {
            '\n' => line.push_str("\n  "),
            '\t' => line.push(' '),
            _ if character.is_control() => line.extend(character.escape_default()),
            _ => line.push(character),
        }
    }
    line.push('\n');
    if setting != "1" {
        let file = OpenOptions::new().append(true).create(true).open(setting);
        match file.and_then(|mut file| file.write_all(line.as_bytes())) {
            Ok(()) => return,
            Err(error) => line.insert_str(0, &format!("weft: cannot write to {setting:?}: {error}\n")),
        }
    }
    // A closed standard error leaves nobody to tell.
    let _ = weft_os::write_to_standard_error(line.as_bytes());
}
