//! What other tools have written about infrastructure: Terraform's plans and Pulumi's schemas.

pub mod provider;
pub mod terraform;

use planc_stdlib::Value;
use serde::de::DeserializeOwned;

use crate::diagnostic::{Code, Diagnostic};
use crate::session::Session;
use crate::source::Span;

/// `type.label`, `type.label[0]` or `type.label["key"]`.
pub fn address(unit: &str, key: Option<&Value>) -> String {
    key.map_or(unit.to_owned(), |key| format!("{unit}[{}]", planc_stdlib::json::to_json(key)))
}

/// An address without the indexes of its resource and of its modules.
pub fn unindexed(address: &str) -> String {
    let (mut bare, mut rest) = (String::new(), address);
    while let Some((before, inside)) = rest.split_once('[') {
        let mut keys = serde_json::Deserializer::from_str(inside).into_iter::<serde_json::Value>();
        let Some(after) =
            keys.next().and_then(Result::ok).and_then(|_| inside[keys.byte_offset()..].strip_prefix(']'))
        else {
            break;
        };
        bare += before;
        rest = after;
    }
    bare + rest
}

/// The file is no source: it may hold secrets, so no excerpt of it is ever shown.
fn read_json<T: DeserializeOwned>(
    session: &Session<'_>,
    path: &std::path::Path,
    named_at: Option<Span>,
) -> Result<T, Diagnostic> {
    let bytes = session.read_bytes(path, named_at)?;
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|error| {
        let problem = if error.is_data() { "has an unexpected form" } else { "is not valid JSON" };
        let message = format!(
            "`{}` {problem}, at line {} column {}",
            session.display(path),
            error.line(),
            error.column()
        );
        Diagnostic::error(Code::Syntax, named_at, message)
    })
}
