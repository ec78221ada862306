//! Reports. Each is an independent reader of the same results.

pub mod check;
pub mod dot;
pub mod explain;
mod failure;
pub mod html;
pub mod json;
mod live;
pub mod marks;
mod results;
mod style;
pub mod text;
mod tree;

use std::io::{self, Write};

use planc_compiler::diagnostic::{Diagnostic, Renderer};
use planc_compiler::source::Sources;

pub use live::Live;
pub use results::Results;

/// `out` takes the colours out where they are not wanted.
pub fn diagnostics<'a>(
    out: &mut dyn Write,
    sources: &Sources,
    diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
) -> io::Result<()> {
    let mut renderer = Renderer::new(sources, true);
    diagnostics.into_iter().try_for_each(|diagnostic| writeln!(out, "{}", renderer.render(diagnostic)))
}
