//! Ptah's objects that are attached to a table or a view: triggers, policies and row security.

use planc_sql::schema::{Declaration, Name, Phase, clause};
use planc_sql::text::{Engine, quote_body, quote_name, tokens};

use super::builder::Builder;
use super::entry::{Entry, EntryKind};

impl Builder<'_> {
    /// `relations` names every table and view of the schema.
    pub(super) fn attachment(&self, entry: &Entry, relations: &[Name]) -> Option<Declaration> {
        let written = self.qualified_name(self.require(entry, "table")?, None);
        let table = self.find_table(&written, entry.span_of("table"), relations.iter())?;
        match entry.kind {
            EntryKind::RowSecurity => {
                let sql = format!("ALTER TABLE {table} ENABLE ROW LEVEL SECURITY");
                Some(self.declare(Phase::Attachment, "", entry).sql(sql))
            }
            EntryKind::Policy => self.policy(entry, &table),
            _ => self.trigger(entry, &table),
        }
    }

    fn policy(&self, entry: &Entry, table: &Name) -> Option<Declaration> {
        let name = quote_name(self.require(entry, "name")?);
        let mut sql = format!("CREATE POLICY {name} ON {table}");
        sql += &clause(" FOR ", entry.get("for"));
        sql += &clause(" TO ", entry.get("to"));
        if let Some(condition) = entry.get("using") {
            sql += &format!(" USING ({condition})");
        }
        if let Some(condition) = entry.get("with_check") {
            sql += &format!(" WITH CHECK ({condition})");
        }
        let policy = self
            .declare(Phase::Attachment, "", entry)
            .sql(sql)
            .comment(&format!("POLICY {name} ON {table}"), entry.comment());
        Some(policy)
    }

    fn trigger(&self, entry: &Entry, table: &Name) -> Option<Declaration> {
        let name = self.require(entry, "name")?;
        let timing = self.require(entry, "timing");
        let event = self.require(entry, "event");
        let body = self.require(entry, "body")?.trim();
        let level = entry.get("for").unwrap_or("ROW");

        let mut trigger = self.declare(Phase::Attachment, "", entry);
        let action = match self.engine {
            // A trigger of PostgreSQL has no body of its own, so Ptah makes a function for it.
            Engine::Postgres => {
                let function = Name {
                    namespace: table.namespace.clone(),
                    name: format!("ptah_trigger_{}_{name}", table.name),
                };
                trigger = trigger.sql(create_trigger_function(&function, body));
                format!("EXECUTE FUNCTION {function}()")
            }
            Engine::Sqlite => {
                if !level.eq_ignore_ascii_case("row") {
                    self.report_missing_in_sqlite(entry.span_of("for"), "statement triggers");
                }
                body.trim_end_matches(';').to_owned()
            }
        };

        let name = quote_name(name);
        let timing = timing?.replace('_', " ");
        let event = event?;
        let sql =
            format!("CREATE TRIGGER {name} {timing} {event} ON {table} FOR EACH {level} {action}");
        let trigger = trigger
            .sql(sql)
            .comment(&format!("TRIGGER {name} ON {table}"), entry.comment());
        Some(trigger)
    }
}

/// `body` is a whole PL/pgSQL block, or only the statements of one.
fn create_trigger_function(function: &Name, body: &str) -> String {
    let is_block = tokens(body, Engine::Postgres)
        .next()
        .is_some_and(|word| word.is_any(&["begin", "declare"]));
    let block = if is_block {
        quote_body(body)
    } else {
        quote_body(&format!("BEGIN\n{body}\nEND;"))
    };
    format!("CREATE FUNCTION {function}() RETURNS trigger LANGUAGE plpgsql AS {block}")
}
