//! Estimates what unfollowed code may do: a `DO` block, a routine, dynamic SQL.
//!
//! The aim is to lose little. Static DDL casts doubt only on the names that it spells. Dynamic SQL
//! can put names together, but only from the words that its code and the schema hold.

use std::collections::BTreeSet;

use crate::text::{Cursor, Engine, Kind, Token, tokens};

/// How deep code within strings within code is read.
const MAX_DEPTH: usize = 4;

/// How many tokens it takes to tell what some DDL is about: `CREATE OR REPLACE TEMP VIEW`.
const HEAD_LENGTH: usize = 5;

const DDL_VERBS: &[&str] = &["create", "alter", "drop"];

/// Words that show a string to be SQL, though not DDL.
const OTHER_VERBS: &[&str] = &[
    "select", "insert", "update", "delete", "grant", "revoke", "truncate", "comment", "analyze",
    "refresh", "set", "lock", "notify",
];

/// In PL/pgSQL a statement may start after one of these, as well as after a `;`.
const BEFORE_STATEMENTS: &[&str] = &["begin", "then", "else", "loop", "in", "query"];

/// What running some code may do to the names in a database.
#[derive(Clone, Debug, Default)]
pub(super) struct Effects {
    /// The names that the code may create, change or drop. Keywords of its DDL are among them.
    pub names: BTreeSet<String>,
    /// The names of tables that may now be other tables, with other columns.
    pub replaced: BTreeSet<String>,
    /// The parts from which the code may put names together.
    pub vocabulary: BTreeSet<String>,
    /// The code may create objects whose names it puts together.
    pub composes_names: bool,
    /// The code may add, rename or drop columns whose names it puts together.
    pub composes_columns: bool,
    /// The code may drop objects that it does not name.
    pub removes: bool,
    /// The code may do anything at all.
    pub is_opaque: bool,
    /// The code may change the `search_path`.
    pub sets_path: bool,
    /// The routines that the code may call.
    pub calls: BTreeSet<String>,
}

impl Effects {
    /// The effects of code of which nothing is known.
    pub fn opaque() -> Self {
        Effects {
            is_opaque: true,
            removes: true,
            ..Effects::default()
        }
    }

    /// The effects of code that may drop objects which it does not name.
    pub fn removing() -> Self {
        Effects {
            removes: true,
            ..Effects::default()
        }
    }

    /// The effects of code that may drop columns too.
    pub fn removing_columns() -> Self {
        Effects {
            composes_columns: true,
            ..Effects::removing()
        }
    }

    /// Effects on these names alone.
    pub fn naming(names: impl IntoIterator<Item = String>) -> Self {
        Effects {
            names: names.into_iter().collect(),
            ..Effects::default()
        }
    }

    /// The effects of some SQL or PL/pgSQL.
    pub fn of(code: Cursor<'_>) -> Self {
        let mut effects = Effects::default();
        effects.scan(code, MAX_DEPTH);
        effects
    }

    /// The effects of the code in a string, such as a routine's body.
    pub fn of_body(body: &Token<'_>) -> Self {
        let mut effects = Effects::default();
        effects.scan_string(body, MAX_DEPTH);
        effects
    }

    /// Whether the code casts no doubt by itself, whatever the routines that it calls may do.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
            && !self.composes_names
            && !self.composes_columns
            && !self.removes
            && !self.is_opaque
            && !self.sets_path
    }

    fn scan_string(&mut self, string: &Token<'_>, depth: usize) {
        let code = string.contents().unwrap_or_default();
        let tokens: Vec<_> = tokens(&code, Engine::Postgres).collect();
        self.scan(Cursor::new(&tokens, Engine::Postgres), depth);
    }

    fn scan(&mut self, code: Cursor<'_>, depth: usize) {
        self.calls.extend(calls(code));
        self.sets_path |= code
            .tokens
            .iter()
            .any(|token| token.text.contains("search_path"));
        let mut is_dynamic = false;
        for statement in code.tokens.split(|token| token.is(";")) {
            match from_ddl_or_execute(statement) {
                [] => {}
                ddl @ [verb, ..] if verb.is_any(DDL_VERBS) => {
                    self.add_ddl(Cursor::new(ddl, code.engine()));
                }
                [_execute, string] if string.kind == Kind::String && depth > 0 => {
                    self.scan_string(string, depth - 1);
                }
                _ => is_dynamic = true,
            }
        }
        if is_dynamic {
            self.add_dynamic(code);
        }
    }

    fn add_ddl(&mut self, mut ddl: Cursor<'_>) {
        self.names.extend(ddl.names());
        let cascades = ddl.tokens.last().is_some_and(|last| last.is("cascade"));
        if ddl.is_at_any(&["drop schema", "drop owned"]) || (cascades && ddl.has("drop")) {
            self.removes = true;
        }
        if may_replace_table(ddl) {
            let head = ddl.until(&["(", "as", "of", "on"]);
            self.replaced.extend(head.names());
        }
    }

    /// Adds the effects of code that runs SQL which it works out. This goes by the strings anywhere
    /// in the code, since a variable may carry one to `EXECUTE`.
    fn add_dynamic(&mut self, code: Cursor<'_>) {
        let words = StringWords::of(code);
        for token in code.tokens {
            self.vocabulary.extend(name_parts(token.text));
        }
        if words.has_any(DDL_VERBS) {
            let drops_or_renames = words.has_any(&["drop", "rename"]);
            let adds_columns = words.has_any(&["alter"]) && words.has_any(&["add"]);
            self.add_names(&words);
            self.composes_names |= words.has_any(&["create", "rename", "add"]);
            self.removes |= drops_or_renames;
            self.composes_columns |= drops_or_renames || adds_columns;
        } else if !words.has_any(OTHER_VERBS) {
            // With no SQL of its own, the code runs SQL from somewhere else.
            self.is_opaque = true;
        }
        // These give the DDL of an existing object, which the code may edit and run.
        self.composes_names |= code
            .names()
            .any(|name| name.starts_with("pg_get_") || name == "indexdef");
    }

    /// Takes the strings that a statement passes to a routine for names that the routine may make,
    /// as `AddGeometryColumn` does.
    pub fn add_arguments(&mut self, statement: Cursor<'_>) {
        self.add_names(&StringWords::of(statement));
        for name in &self.names {
            self.vocabulary.extend(name.split('_').map(str::to_owned));
        }
    }

    /// A word may end up in SQL with quotes or without, so both spellings count.
    fn add_names(&mut self, words: &StringWords) {
        for word in words.iter() {
            self.names.insert(word.to_owned());
            self.names.insert(word.to_lowercase());
        }
    }

    pub fn merge_with_calls(&mut self, other: &Effects) {
        self.merge(other);
        self.calls.extend(other.calls.iter().cloned());
    }

    /// Adds all of `other` except its calls.
    pub fn merge(&mut self, other: &Effects) {
        self.names.extend(other.names.iter().cloned());
        self.replaced.extend(other.replaced.iter().cloned());
        self.vocabulary.extend(other.vocabulary.iter().cloned());
        self.composes_names |= other.composes_names;
        self.composes_columns |= other.composes_columns;
        self.removes |= other.removes;
        self.is_opaque |= other.is_opaque;
        self.sets_path |= other.sets_path;
    }
}

/// The words inside the string literals of some code.
struct StringWords {
    strings: Vec<String>,
}

impl StringWords {
    fn of(code: Cursor<'_>) -> Self {
        StringWords {
            strings: code.tokens.iter().filter_map(Token::contents).collect(),
        }
    }

    fn iter(&self) -> impl Iterator<Item = &str> {
        self.strings
            .iter()
            .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'))
    }

    fn has_any(&self, keywords: &[&str]) -> bool {
        self.iter().any(|word| {
            keywords
                .iter()
                .any(|keyword| keyword.eq_ignore_ascii_case(word))
        })
    }
}

/// The tokens from where DDL or an `EXECUTE` starts, past any `IF … THEN` and the like before it.
/// Empty if there is neither.
fn from_ddl_or_execute<'a, 's>(statement: &'a [Token<'s>]) -> &'a [Token<'s>] {
    for (at, token) in statement.iter().enumerate() {
        let is_start = at == 0 || statement[at - 1].is_any(BEFORE_STATEMENTS);
        if is_start && (token.is_any(DDL_VERBS) || token.is("execute")) {
            return &statement[at..];
        }
    }
    &[]
}

/// Whether a table or view that some DDL names may afterwards have columns that it does not name.
fn may_replace_table(ddl: Cursor<'_>) -> bool {
    let mut head = ddl.tokens.iter().take(HEAD_LENGTH);
    if !head.any(|word| word.is_any(&["table", "view"])) {
        return false;
    }
    !ddl.is_at("alter") || ddl.has("rename to") || ddl.has("inherit") || ddl.has("set schema")
}

/// The names that stand before a `(`, any of which may be a routine that is called.
pub(super) fn calls(code: Cursor<'_>) -> impl Iterator<Item = String> {
    code.tokens
        .array_windows()
        .filter(|[_, next]| next.is("("))
        .filter_map(|[name, _]| name.name())
}

/// The runs of letters in a name, in lower case: `audit` and `log` for `Audit_log_2024`.
pub(super) fn name_parts(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphabetic())
        .filter(|part| !part.is_empty())
        .map(str::to_lowercase)
}
