//! Counts runs by back end and variant, and prints them as a table.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use weft_spirv_tests::configuration::{BackEnd, Configuration, Variant};
use weft_spirv_tests::worker::Outcome;

#[derive(Default)]
struct Counts {
    passed: AtomicUsize,
    failed: AtomicUsize,
    skipped: AtomicUsize,
}

pub struct Summary {
    rows: Vec<(Configuration, Counts)>,
    /// How many runs were skipped for each reason.
    reasons: Mutex<BTreeMap<String, usize>>,
}

impl Summary {
    pub fn new(back_ends: &[BackEnd], variants: &[Variant]) -> Self {
        let configurations = back_ends.iter().flat_map(|&back_end| Configuration::each(back_end, variants));
        let rows = configurations.map(|configuration| (configuration, Counts::default())).collect();
        Self { rows, reasons: Mutex::default() }
    }

    pub fn record(&self, configuration: Configuration, outcome: &Result<Outcome>) {
        let Some((_, counts)) = self.rows.iter().find(|row| row.0 == configuration) else { return };
        let count = match outcome {
            Ok(Outcome::Ran(())) => &counts.passed,
            Ok(Outcome::Skipped(reason)) => {
                *self.reasons.lock().expect("no thread panics while it counts").entry(reason.clone()).or_default() += 1;
                &counts.skipped
            }
            Err(_) => &counts.failed,
        };
        count.fetch_add(1, Relaxed);
    }

    fn total(&self, count: fn(&Counts) -> &AtomicUsize) -> usize {
        self.rows.iter().map(|row| count(&row.1).load(Relaxed)).sum()
    }

    pub fn failures(&self) -> usize {
        self.total(|counts| &counts.failed)
    }

    /// Prints the table. A run in which nothing passed has failed too.
    pub fn conclude(&self) -> ExitCode {
        println!("{:<10}{:<12}{:>8}{:>8}{:>8}", "back end", "variant", "passed", "failed", "skipped");
        for (Configuration { back_end, variant }, counts) in &self.rows {
            let [passed, failed, skipped] = [&counts.passed, &counts.failed, &counts.skipped].map(|n| n.load(Relaxed));
            println!("{back_end:<10}{variant:<12}{passed:>8}{failed:>8}{skipped:>8}");
        }
        for (reason, count) in self.reasons.lock().expect("no thread panics while it counts").iter() {
            println!("{count} skipped: {reason}");
        }
        let (passed, skipped) = (self.total(|counts| &counts.passed), self.total(|counts| &counts.skipped));
        println!("{passed} passed, {} failed, {skipped} skipped", self.failures());
        if self.failures() == 0 && passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
