//! Each file in `logs/` holds sources with a blank line between them, and its `.log` what their builds say.
//! `UPDATE_EXPECT=1` rewrites those.

use crate::{compile, options_of, sources_in};

#[test]
fn logs_are_as_recorded() {
    for (path, sources) in sources_in("logs") {
        let log =
            |source| compile(source, options_of(source)).map_or_else(|failure| failure.log, |compiled| compiled.log);
        let logs: Vec<String> = sources.split("\n\n").map(log).collect();
        assert!(logs.iter().all(|log| !log.is_empty()), "{}: {logs:#?}", path.display());
        expect_test::expect_file![path.with_extension("log")].assert_eq(&logs.join("\n"));
    }
}
