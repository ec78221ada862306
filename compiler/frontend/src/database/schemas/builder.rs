//! The builder that turns Ptah's entries into a blueprint, and the steps that all kinds of entry
//! share. Sibling modules add the methods for each kind.

use planc_sql::schema::{Blueprint, Name, Namespace};
use planc_sql::text::Engine;
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Span;

use super::entry::Entry;
use crate::context::session::Session;

/// Collects the objects that Ptah would create on one engine. It reports a faulty entry and goes
/// on with the next, so that one run finds every mistake.
pub(super) struct Builder<'a> {
    pub session: &'a Session<'a>,
    pub engine: Engine,
    pub blueprint: Blueprint,
}

impl<'a> Builder<'a> {
    pub fn new(session: &'a Session<'a>, engine: Engine) -> Self {
        Builder {
            session,
            engine,
            blueprint: Blueprint::default(),
        }
    }

    pub fn is_sqlite(&self) -> bool {
        self.engine == Engine::Sqlite
    }

    /// The value of an attribute, which is reported if it is missing.
    pub fn require<'e>(&self, entry: &'e Entry, key: &str) -> Option<&'e str> {
        let value = entry.get(key);
        if value.is_none() {
            let message = format!("this {} needs `{key}`", entry.kind);
            let error = Diagnostic::error(Code::MissingAttribute, entry.span, message);
            self.session.report(error);
        }
        value
    }

    /// Gives `None`, and reports the feature as missing, if the engine is SQLite.
    pub fn require_postgres(&self, span: Span, feature: &str) -> Option<()> {
        if self.is_sqlite() {
            self.report_missing_in_sqlite(span, feature);
            return None;
        }
        Some(())
    }

    pub fn report_missing_in_sqlite(&self, span: Span, feature: &str) {
        let error = Diagnostic::error(Code::InvalidValue, span, format!("SQLite has no {feature}"))
            .help("for PostgreSQL, pass `--engine postgres`");
        self.session.report(error);
    }

    pub fn report_duplicate(&self, entry: &Entry, name: &str, first: Span) {
        let message = format!("{} `{name}` is declared twice", entry.kind);
        let error = Diagnostic::error(Code::Duplicate, entry.span, message)
            .related(first, "first declared here");
        self.session.report(error);
    }

    /// Warns of an attribute that Ptah accepts and never uses, if the entry has it.
    pub fn warn_if_set(&self, entry: &Entry, key: &str) {
        if entry.has(key) {
            let message = format!("Ptah makes nothing of `{key}`, and neither does planc");
            let warning = Diagnostic::warning(Code::InactiveDirective, entry.span_of(key), message);
            self.session.report(warning);
        }
    }

    /// Reads `schema.name`. A name without a dot lies in `default_schema`.
    pub fn qualified_name(&self, written: &str, default_schema: Option<&str>) -> Name {
        let (schema, name) = match written.split_once('.') {
            Some((schema, name)) => (Some(schema), name),
            None => (default_schema, written),
        };
        let namespace = schema.filter(|schema| !self.is_implied_schema(schema));
        Name {
            namespace: namespace.map(String::from),
            name: name.into(),
        }
    }

    /// On SQLite, both `main` and `public` mean the one schema that the database has.
    fn is_implied_schema(&self, schema: &str) -> bool {
        self.is_sqlite() && matches!(schema, "main" | "public")
    }

    /// Adds a schema if it is new. Without a comment, it keeps the one that it has.
    pub fn add_namespace(&mut self, name: &str, span: Span, comment: Option<&str>) {
        if self.is_implied_schema(name) {
            return;
        }
        if self.is_sqlite() {
            self.report_missing_in_sqlite(span, "schemas but its own");
            return;
        }
        let namespaces = &mut self.blueprint.schema.namespaces;
        let namespace = namespaces.entry(name.into()).or_insert(Namespace {
            name: name.into(),
            span,
            comment: None,
        });
        if let Some(comment) = comment {
            namespace.comment = Some(comment.into());
        }
    }

    /// The full name of the declared table that `written` means. A name without a schema means the
    /// table in `public`, or else the only table of that name in any schema.
    pub fn find_table<'t>(
        &self,
        written: &Name,
        span: Span,
        declared: impl Iterator<Item = &'t Name> + Clone,
    ) -> Option<Name> {
        let candidates: Vec<&Name> = declared
            .clone()
            .filter(|name| name.name == written.name)
            .collect();
        for &candidate in &candidates {
            if schema_of(candidate) == schema_of(written) {
                return Some(candidate.clone());
            }
        }
        if let [only] = candidates[..]
            && written.namespace.is_none()
        {
            return Some(only.clone());
        }

        let quoted = written.to_string().replace('"', "`");
        let message = format!("the schema declares no table {quoted}");
        let error = Diagnostic::error(Code::UnknownReference, span, message)
            .suggest(&written.name, declared.map(|name| name.name.as_str()));
        self.session.report(error);
        None
    }
}

fn schema_of(name: &Name) -> &str {
    name.namespace.as_deref().unwrap_or("public")
}
