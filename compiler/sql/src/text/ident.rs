//! Names as a statement writes them, folded so that equal names compare equal.

use std::fmt;
use std::ops::Range;

use super::Engine;
use super::lexer::{Kind, Token};

/// PostgreSQL truncates longer names.
pub const MAX_NAME_BYTES: usize = 63;

/// A name, in the form in which the engine compares names.
#[derive(Clone, Debug)]
pub struct Ident {
    pub name: String,
    pub is_quoted: bool,
    /// The bytes of the statement that spell the name.
    pub range: Range<usize>,
}

/// `name` or `qualifier.name`.
#[derive(Clone, Debug)]
pub struct Qualified {
    pub qualifier: Option<Ident>,
    pub last: Ident,
}

impl Ident {
    /// SQLite ignores the letter case of every name, PostgreSQL only that of a bare one.
    pub fn new(text: &str, is_quoted: bool, range: Range<usize>, engine: Engine) -> Self {
        let name = match engine {
            Engine::Sqlite => text.to_ascii_lowercase(),
            Engine::Postgres if is_quoted => truncate(text).to_owned(),
            Engine::Postgres => truncate(text).to_ascii_lowercase(),
        };
        Ident {
            name,
            is_quoted,
            range,
        }
    }

    /// The name that a token spells, if it can be one.
    pub fn of(token: &Token<'_>, engine: Engine) -> Option<Ident> {
        let text = match token.kind {
            // SQLite takes a string for a name where only a name can stand.
            Kind::String if engine == Engine::Sqlite => token.contents()?,
            _ => token.name()?,
        };
        let is_quoted = token.kind != Kind::Word;
        Some(Ident::new(&text, is_quoted, token.range(), engine))
    }
}

fn truncate(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
}

impl Qualified {
    /// Keeps the last two parts of a dotted name.
    pub fn from_parts(mut parts: Vec<Ident>) -> Option<Qualified> {
        let last = parts.pop()?;
        let qualifier = parts.pop();
        Some(Qualified { qualifier, last })
    }

    pub fn range(&self) -> Range<usize> {
        let first = self.qualifier.as_ref().unwrap_or(&self.last);
        first.range.start..self.last.range.end
    }
}

/// The name for a message, without quotes.
impl fmt::Display for Qualified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(qualifier) = &self.qualifier {
            write!(f, "{}.", qualifier.name)?;
        }
        f.write_str(&self.last.name)
    }
}

/// A name that PostgreSQL chooses: `table_columns_label`, with a number after the first `attempt`.
/// The longer of `table` and `columns` loses its end until the whole fits.
pub fn generated_name(mut table: &str, mut columns: &str, label: &str, attempt: usize) -> String {
    let label = if attempt == 0 {
        label.to_owned()
    } else {
        format!("{label}{attempt}")
    };
    let underscores = if columns.is_empty() { 1 } else { 2 };
    let room = MAX_NAME_BYTES - label.len() - underscores;
    while table.len() + columns.len() > room {
        if table.len() > columns.len() {
            table = without_last_character(table);
        } else {
            columns = without_last_character(columns);
        }
    }
    let mut parts = vec![table, columns, &label];
    parts.retain(|part| !part.is_empty());
    parts.join("_")
}

fn without_last_character(text: &str) -> &str {
    &text[..text.floor_char_boundary(text.len() - 1)]
}
