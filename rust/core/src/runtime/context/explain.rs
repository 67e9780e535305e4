//! `CORRINDEX_EXPLAIN=1`, which prints the path that each call takes.

use std::cell::Cell;
use std::io::Write;
use std::sync::LazyLock;

use super::Stage;

thread_local! {
    /// One bit for each stage that this thread's present call has printed. Helpers print nothing.
    static PRINTED: Cell<Option<u128>> = const { Cell::new(None) };
}

/// Begins a call, and returns whether it is to be explained.
pub(super) fn start() -> bool {
    static IS_ASKED: LazyLock<bool> = LazyLock::new(|| {
        std::env::var("CORRINDEX_EXPLAIN").is_ok_and(|value| !["", "0"].contains(&&*value))
    });
    if *IS_ASKED {
        PRINTED.set(Some(0));
    }
    *IS_ASKED
}

#[cold]
pub(super) fn stage(stage: Stage) {
    let bit = 1 << stage as u32;
    if let Some(printed) = PRINTED.get().filter(|printed| printed & bit == 0) {
        PRINTED.set(Some(printed | bit));
        print(format_args!("{}", stage.description()));
    }
}

#[cold]
pub(super) fn detail(detail: std::fmt::Arguments) {
    if PRINTED.get().is_some() {
        print(format_args!("  {detail}"));
    }
}

fn print(line: std::fmt::Arguments) {
    // Unlike `eprintln!`, this does not panic if standard error is closed.
    let _ = writeln!(std::io::stderr(), "corrindex: {line}");
}
