//! Colours, and the users' text made safe to print.

use std::fmt::Display;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use planc_runtime::Status;
pub use planc_stdlib::visible::printable;

pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn mark(status: Status) -> String {
    match status {
        Status::Passed => paint(GREEN, "✓"),
        Status::Failed => paint(RED, "✗"),
        Status::Skipped => paint(YELLOW, "○"),
        Status::Canceled => paint(DIM, "⊘"),
    }
}

/// Like [`printable`], for text that must stay on its line.
pub fn inline(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

pub fn count(amount: usize, noun: &str) -> String {
    format!("{amount} {noun}{}", if amount == 1 { "" } else { "s" })
}

pub fn duration(duration: Duration) -> String {
    match duration.as_millis() {
        0 => "<1ms".into(),
        milliseconds @ ..1000 => format!("{milliseconds}ms"),
        _ => format!("{:.2}s", duration.as_secs_f64()),
    }
}
