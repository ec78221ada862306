//! Ptah's objects other than tables and enums. The blueprint has no model of these, so each
//! becomes the SQL that creates it.

use std::collections::HashMap;

use planc_sql::schema::{Declaration, Name, Phase, clause};
use planc_sql::text::{Cursor, quote_body, quote_name, quote_text, tokens};
use planc_syntax::diagnostic::{Code, Diagnostic};

use super::builder::Builder;
use super::entry::{Entry, EntryKind};

/// The kinds that [`Builder::add_tables_and_enums`] deals with.
const TABLE_KINDS: [EntryKind; 5] = [
    EntryKind::Table,
    EntryKind::Field,
    EntryKind::Index,
    EntryKind::Constraint,
    EntryKind::Enum,
];

/// Two entries of one kind declare the same object if they agree in these attributes.
const IDENTIFYING_KEYS: [&str; 4] = ["schema", "table", "name", "params"];

impl Builder<'_> {
    /// The tables must have been added, since triggers and policies refer to them.
    pub(super) fn add_objects(&mut self, entries: &[Entry]) {
        let relations = self.relation_names(entries);
        let mut seen = HashMap::new();
        for entry in entries {
            if TABLE_KINDS.contains(&entry.kind) {
                continue;
            }
            let identity = (entry.kind, IDENTIFYING_KEYS.map(|key| entry.get(key)));
            match seen.insert(identity, entry) {
                None => self.add_object(entry, &relations),
                Some(first) if first.differs_from(entry) => {
                    let name = entry.get("name").unwrap_or_default();
                    self.report_duplicate(entry, name, first.span);
                }
                // Several files may well declare the same thing.
                Some(_) => {}
            }
        }
    }

    /// The tables and views, to which a trigger or a policy may be attached.
    fn relation_names(&self, entries: &[Entry]) -> Vec<Name> {
        let mut names: Vec<Name> = self.blueprint.schema.tables.keys().cloned().collect();
        for entry in entries {
            if entry.kind == EntryKind::View
                && let Some(name) = entry.get("name")
            {
                names.push(self.qualified_name(name, None));
            }
        }
        names
    }

    fn add_object(&mut self, entry: &Entry, relations: &[Name]) {
        if let Some(message) = why_unsupported(entry) {
            let error = Diagnostic::error(Code::Unsupported, entry.span, message);
            self.session.report(error);
            return;
        }
        match entry.kind {
            EntryKind::Data => {
                let message = "tests do not load these rows";
                let warning = Diagnostic::warning(Code::InactiveDirective, entry.span, message);
                self.session.report(warning);
            }
            EntryKind::Schema => {
                if let Some(name) = self.require(entry, "name") {
                    self.add_namespace(name, entry.span, entry.get("comment"));
                }
            }
            _ => {
                if let Some(declaration) = self.declaration(entry, relations) {
                    self.blueprint.declarations.push(declaration);
                }
            }
        }
    }

    fn declaration(&mut self, entry: &Entry, relations: &[Name]) -> Option<Declaration> {
        if !matches!(entry.kind, EntryKind::View | EntryKind::Trigger) {
            self.require_postgres(entry.span, &format!("`{}` objects", entry.kind))?;
        }
        if let EntryKind::Trigger | EntryKind::RowSecurity | EntryKind::Policy = entry.kind {
            return self.attachment(entry, relations);
        }

        let name = self.qualified_name(self.require(entry, "name")?, entry.get("schema"));
        if let Some(namespace) = &name.namespace {
            self.add_namespace(namespace, entry.span, None);
        }
        match entry.kind {
            EntryKind::View => self.view(entry, &name, "VIEW"),
            EntryKind::MaterializedView => self.view(entry, &name, "MATERIALIZED VIEW"),
            EntryKind::Function => self.routine(entry, &name, "FUNCTION"),
            EntryKind::Procedure => self.routine(entry, &name, "PROCEDURE"),
            EntryKind::Extension => Some(self.extension(entry, &name)),
            EntryKind::Sequence => {
                self.add_sequence_owner(entry, &name);
                Some(self.sequence(entry, &name))
            }
            EntryKind::Domain => self.domain(entry, &name),
            EntryKind::Composite => self.composite(entry, &name),
            _ => self.range(entry, &name),
        }
    }

    /// A declaration with no statements yet. `name` is empty if nothing can depend on it.
    pub(super) fn declare(&self, phase: Phase, name: &str, entry: &Entry) -> Declaration {
        Declaration::new(phase, name, entry.span, self.engine)
    }

    fn view(&self, entry: &Entry, name: &Name, keyword: &str) -> Option<Declaration> {
        let query = self.require(entry, "body")?.trim().trim_end_matches(';');
        let mut sql = format!("CREATE {keyword} {name} AS {query}");
        if entry.flag("with_check") {
            if self.is_sqlite() {
                self.report_missing_in_sqlite(entry.span_of("with_check"), "`WITH CHECK OPTION`");
            } else {
                sql += "\nWITH CHECK OPTION";
            }
        }
        let view = self
            .declare(Phase::View, &name.name, entry)
            .reading(query, true)
            .sql(sql)
            .comment(&format!("{keyword} {name}"), entry.comment());
        Some(view)
    }

    fn routine(&self, entry: &Entry, name: &Name, keyword: &str) -> Option<Declaration> {
        let body = self.require(entry, "body")?;
        let parameters = entry.get("params").unwrap_or_default();
        let language = entry.get("language").unwrap_or("plpgsql");

        let mut sql = format!("CREATE {keyword} {name}({parameters})");
        sql += &clause(" RETURNS ", entry.get("returns"));
        sql += &clause(" SECURITY ", entry.get("security"));
        sql += &clause(" ", entry.get("volatility"));
        sql += &format!(" LANGUAGE {language} AS {}", quote_body(body));

        let signature = self.without_defaults(parameters);
        let routine = self
            .declare(Phase::Routine, &name.name, entry)
            .of_type(parameters)
            .of_type(entry.get("returns").unwrap_or_default())
            .reading(body, language.eq_ignore_ascii_case("sql"))
            .sql(sql)
            .comment(&format!("{keyword} {name}({signature})"), entry.comment());
        Some(routine)
    }

    /// A routine's parameters as `COMMENT ON` takes them.
    fn without_defaults(&self, parameters: &str) -> String {
        let tokens: Vec<_> = tokens(parameters, self.engine).collect();
        let mut signature = Vec::new();
        for mut parameter in Cursor::new(&tokens, self.engine).items() {
            let before_default = parameter.until(&["default", "="]);
            signature.push(&parameters[before_default.range()]);
        }
        signature.join(", ")
    }

    fn extension(&self, entry: &Entry, name: &Name) -> Declaration {
        let mut sql = format!("CREATE EXTENSION IF NOT EXISTS {}", quote_name(&name.name));
        sql += &clause(" SCHEMA ", entry.get("schema").map(quote_name));
        sql += &clause(" VERSION ", entry.get("version").map(quote_text));
        self.declare(Phase::Extension, &name.name, entry).sql(sql)
    }

    fn sequence(&self, entry: &Entry, name: &Name) -> Declaration {
        let mut sql = format!("CREATE SEQUENCE {name}");
        for option in ["as", "start", "increment", "minvalue", "maxvalue", "cache"] {
            sql += &clause(&format!(" {option} "), entry.get(option));
        }
        if entry.flag("cycle") {
            sql += " CYCLE";
        }
        self.declare(Phase::Type, &name.name, entry)
            .sql(sql)
            .comment(&format!("SEQUENCE {name}"), entry.comment())
    }

    /// The owner is set apart from the sequence, which is made before the owner's table.
    fn add_sequence_owner(&mut self, entry: &Entry, name: &Name) {
        if let Some(column) = entry.get("owned_by") {
            let sql = format!("ALTER SEQUENCE {name} OWNED BY {column}");
            let ownership = self.declare(Phase::Constraint, "", entry).sql(sql);
            self.blueprint.declarations.push(ownership);
        }
    }

    fn domain(&self, entry: &Entry, name: &Name) -> Option<Declaration> {
        let ty = self.require(entry, "type")?;
        let mut constraints = clause(" DEFAULT ", self.default_value(entry));
        if entry.flag("not_null") {
            constraints += " NOT NULL";
        }
        if let Some(check) = entry.get("check") {
            constraints += &format!(" CHECK ({check})");
        }
        let domain = self
            .declare(Phase::Type, &name.name, entry)
            .of_type(ty)
            .reading(&constraints, true)
            .sql(format!("CREATE DOMAIN {name} AS {ty}{constraints}"))
            .comment(&format!("DOMAIN {name}"), entry.comment());
        Some(domain)
    }

    fn composite(&self, entry: &Entry, name: &Name) -> Option<Declaration> {
        // Ptah writes each field as `name:type`.
        let fields = self.require(entry, "fields")?.replace(':', " ");
        let composite = self
            .declare(Phase::Type, &name.name, entry)
            .reading(&fields, false)
            .sql(format!("CREATE TYPE {name} AS ({fields})"))
            .comment(&format!("TYPE {name}"), entry.comment());
        Some(composite)
    }

    fn range(&self, entry: &Entry, name: &Name) -> Option<Declaration> {
        let subtype = self.require(entry, "subtype")?;
        let mut options = String::new();
        for option in ["subtype_opclass", "collation", "canonical", "subtype_diff"] {
            options += &clause(&format!(", {option} = "), entry.get(option));
        }
        let sql = format!("CREATE TYPE {name} AS RANGE (subtype = {subtype}{options})");
        let range = self
            .declare(Phase::Type, &name.name, entry)
            .of_type(subtype)
            .of_type(&options)
            .sql(sql)
            .comment(&format!("TYPE {name}"), entry.comment());
        Some(range)
    }
}

/// The reason why planc refuses an entry on every engine, if it does.
fn why_unsupported(entry: &Entry) -> Option<&'static str> {
    match entry.kind {
        EntryKind::Role | EntryKind::Grant => Some(
            "database tests do not support roles or grants, \
             since their effects outlive the database",
        ),
        EntryKind::Synonym => Some("neither SQLite nor PostgreSQL has synonyms"),
        _ if entry.has("refresh") || entry.has("refresh_strategy") => {
            Some("planc does not implement refreshing a materialized view")
        }
        _ => None,
    }
}
