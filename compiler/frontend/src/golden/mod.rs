//! Turns what a case really gave into the source text of its expectation, for `planc run --update`.

mod hcl;
mod quoting;
mod yaml;

use planc_ir::golden::Golden;
use planc_stdlib::secret::redact;
use planc_syntax::source::{Sources, Spanned};

pub(crate) use hcl::new_literal;

/// New text, with the span of the text that it replaces.
type Edit = Spanned<String>;

/// Why an expectation cannot be rewritten, in words for a message.
type Refusal = &'static str;

/// The new text of each literal, or why there can be none.
pub fn edits(golden: &Golden, sources: &Sources) -> Result<Vec<Edit>, Refusal> {
    let edits = match golden {
        Golden::Text(text) => vec![hcl::replace_text(sources, text)?],
        Golden::Scalar(text) => vec![yaml::replace_scalar(sources, text)?],
        Golden::Parts(parts) => hcl::replace_parts(sources, parts)?,
        Golden::Folder { .. } => Vec::new(),
    };
    // The escapes of a literal could disguise a secret, so the value itself is searched too.
    let value_holds_secret = match golden {
        Golden::Text(text) | Golden::Scalar(text) => holds_secret(&text.value),
        Golden::Parts(_) | Golden::Folder { .. } => false,
    };
    if value_holds_secret || edits.iter().any(|edit| holds_secret(&edit.value)) {
        return Err("the value looks like a password, or holds a secret");
    }
    Ok(edits)
}

pub(crate) fn holds_secret(text: &str) -> bool {
    redact(text) != text
}

/// The text of a file after these edits, which must not overlap.
pub fn apply(text: &str, edits: &mut [&Edit]) -> String {
    edits.sort_by_key(|edit| edit.span);
    let mut result = String::new();
    let mut copied_to = 0;
    for edit in edits.iter() {
        result.push_str(&text[copied_to..edit.span.start as usize]);
        result.push_str(&edit.value);
        copied_to = edit.span.end as usize;
    }
    result.push_str(&text[copied_to..]);
    result
}
