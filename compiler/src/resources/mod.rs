//! What other tools have written about infrastructure: Terraform's plans and Pulumi's schemas.

pub(crate) mod provider;
pub(crate) mod terraform;

use planc_stdlib::Value;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::diagnostic::{Code, Diagnostic};
use crate::session::Session;
use crate::source::Span;

/// `type.label`, `type.label[0]` or `type.label["key"]`.
pub fn address(unit: &str, key: Option<&Value>) -> String {
    key.map_or(unit.to_owned(), |key| format!("{unit}[{}]", planc_stdlib::json::to_json(key)))
}

/// An address without the indexes of its resource and of its modules.
pub fn unindexed(address: &str) -> String {
    with_keys(address, |_| "")
}

/// An address with only the kind of each index.
pub fn form(address: &str) -> String {
    with_keys(address, |key| if key.is_string() { "[string]" } else { "[number]" })
}

/// From a key that is not written as a plan would write it, the address stays as it is.
fn with_keys(address: &str, show: fn(&Json) -> &'static str) -> String {
    let (mut shown, mut rest) = (String::new(), address);
    while let Some((before, inside)) = rest.split_once('[') {
        let key = serde_json::Deserializer::from_str(inside).into_iter::<Json>().next().and_then(Result::ok);
        let key = key.filter(|key| key.is_string() || key.is_u64());
        let Some((key, after)) =
            key.and_then(|key| Some((show(&key), inside.strip_prefix(&format!("{key}]"))?)))
        else {
            break;
        };
        shown += &format!("{before}{key}");
        rest = after;
    }
    shown + rest
}

/// The file is no source: it may hold secrets, so no excerpt of it is ever shown.
fn read_json<T: DeserializeOwned>(
    session: &Session<'_>,
    path: &std::path::Path,
    named_at: Option<Span>,
) -> Result<T, Diagnostic> {
    let bytes = session.read_bytes(path, named_at)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let named = [
        (text.trim().is_empty(), "is empty"),
        (bytes.starts_with(b"PK"), "is a binary plan"),
        (text.starts_with("{\"@level\""), "is the log of `plan -json`"),
    ];
    if let Some((_, problem)) = named.into_iter().find(|(is_so, _)| *is_so) {
        return Err(Diagnostic::error(
            Code::Syntax,
            named_at,
            format!("`{}` {problem}", session.display(path)),
        ));
    }
    serde_json::from_str(&text).map_err(|error| {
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
