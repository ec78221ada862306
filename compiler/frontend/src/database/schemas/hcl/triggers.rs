//! `trigger` and `event_trigger` blocks.

use planc_sql::schema::{Declaration, Phase, clause};
use planc_sql::text::{Engine, quote_name};
use planc_syntax::diagnostic::Code;

use super::attributes::{comment, flag_keywords, keyword, quote_texts, report, text, texts};
use super::document::{Document, EngineShapes};
use super::objects::Object;
use crate::context::{Reader, Shape};

const TRIGGER: EngineShapes = EngineShapes {
    sqlite: Shape {
        attributes: "on* as* for foreach when name comment depends_on for_each",
        blocks: "before after instead_of",
    },
    postgres: Shape {
        attributes: "on* as for foreach when from name comment depends_on for_each",
        blocks: "before after instead_of execute referencing",
    },
};
const TIMING: EngineShapes = EngineShapes {
    sqlite: Shape::attributes("insert update delete update_of"),
    postgres: Shape::attributes("insert update delete update_of truncate"),
};
const EXECUTE_FUNCTION: Shape = Shape::attributes("function* procedure args");
const EXECUTE_PROCEDURE: Shape = Shape::attributes("function procedure* args");
const REFERENCING: Shape = Shape::attributes("old_table new_table");
const EVENT_TRIGGER: Shape =
    Shape::attributes("on* execute* tags name comment depends_on for_each");

const EVENT_FLAGS: &[(&str, &str)] = &[
    ("insert", "INSERT"),
    ("update", "UPDATE"),
    ("delete", "DELETE"),
    ("truncate", "TRUNCATE"),
];
const DDL_EVENTS: &[&str] = &[
    "ddl_command_start",
    "ddl_command_end",
    "table_rewrite",
    "sql_drop",
];

impl Document<'_> {
    pub(super) fn trigger(&self, name: &str, block: Reader<'_>) -> Option<Declaration> {
        block.check(self.shape(TRIGGER));
        let kinds = ["table", "view", "partition"];
        let table = self.objects.referenced_by(block, "on", &kinds)?;
        let firing = self.timing_and_events(table, block)?;
        let level = self.level(block);
        let call = self.call(block);
        let referencing = referencing_clause(block);
        // Only a constraint trigger can name a second table.
        let referenced_table = self.objects.referenced_by(block, "from", &["table"]);
        let condition = text(block, "when");
        let body = text(block, "as");
        let action = call.or(body)?;

        let name = quote_name(name);
        let table = self.name(table);
        let mut sql = match referenced_table {
            Some(referenced) => format!(
                "CREATE CONSTRAINT TRIGGER {name} {firing} ON {table} FROM {}",
                self.name(referenced)
            ),
            None => format!("CREATE TRIGGER {name} {firing} ON {table}"),
        };
        sql += &referencing;
        sql += &format!(" FOR EACH {level}");
        if let Some(condition) = condition {
            sql += &format!(" WHEN ({condition})");
        }
        sql += &format!(" {}", action.trim().trim_end_matches(';'));

        let trigger = self
            .declare(Phase::Attachment, "", block)
            .sql(sql)
            .comment(&format!("TRIGGER {name} ON {table}"), comment(block));
        Some(trigger)
    }

    /// When a trigger fires, such as `BEFORE INSERT OR DELETE`.
    fn timing_and_events(&self, table: &Object, trigger: Reader<'_>) -> Option<String> {
        let mut timings = Vec::new();
        for kind in ["before", "after", "instead_of"] {
            if let Some(timing) = trigger.block(kind) {
                timings.push(timing.check(self.shape(TIMING)));
            }
        }
        let [timing] = timings[..] else {
            let message =
                "a trigger needs exactly one of the blocks `before`, `after` and `instead_of`";
            report(trigger, Code::MissingAttribute, message);
            return None;
        };
        let events = self.events(table, timing);
        if events.is_empty() || (events.len() > 1 && self.engine == Engine::Sqlite) {
            let message = "a trigger needs an event, and on SQLite only one";
            report(trigger, Code::InvalidValue, message);
        }
        let keywords = timing.block.kind.value.replace('_', " ").to_uppercase();
        Some(format!("{keywords} {}", events.join(" OR ")))
    }

    fn events(&self, table: &Object, timing: Reader<'_>) -> Vec<String> {
        let columns = self.column_names(table, timing, "update_of");
        let flagged = flag_keywords(timing, EVENT_FLAGS);
        let mut events: Vec<String> = flagged.into_iter().map(String::from).collect();
        if !columns.is_empty() {
            // `update_of` narrows `update`, and SQL takes the event only once.
            events.retain(|event| event != "UPDATE");
            let columns: Vec<String> = columns.iter().map(|name| quote_name(name)).collect();
            events.push(format!("UPDATE OF {}", columns.join(", ")));
        }
        events
    }

    /// What follows `FOR EACH`. The attribute may be spelled `for` or `foreach`.
    fn level(&self, trigger: Reader<'_>) -> String {
        let (levels, default): (&[&str], &str) = match self.engine {
            Engine::Sqlite => (&["ROW"], "ROW"),
            Engine::Postgres => (&["ROW", "STATEMENT"], "STATEMENT"),
        };
        let written_for = keyword(trigger, "for", levels);
        let written_foreach = keyword(trigger, "foreach", levels);
        written_for.or(written_foreach).unwrap_or(default.into())
    }

    /// The `EXECUTE FUNCTION` clause of a trigger that has an `execute` block. Reports a trigger
    /// that has both that and a body, or neither.
    fn call(&self, trigger: Reader<'_>) -> Option<String> {
        let execute = trigger.block("execute");
        let call = execute.and_then(|execute| self.execute_clause(execute));
        let has_body = trigger.expr("as").is_some();
        let has_one_action = match execute {
            Some(execute) => !has_body && !execute.block.body.attributes.is_empty(),
            None => has_body,
        };
        if !has_one_action {
            let message = "a trigger needs either `as`, or `execute` with a `function`";
            report(trigger, Code::MissingAttribute, message);
        }
        call
    }

    fn execute_clause(&self, execute: Reader<'_>) -> Option<String> {
        let attribute = if execute.is_set("procedure") {
            execute.check(EXECUTE_PROCEDURE);
            "procedure"
        } else {
            execute.check(EXECUTE_FUNCTION);
            "function"
        };
        let callee = self.callee(execute, attribute);
        let arguments = quote_texts(&texts(execute, "args").unwrap_or_default());
        Some(format!("EXECUTE FUNCTION {}({arguments})", callee?))
    }

    pub(super) fn event_trigger(&self, name: &str, block: Reader<'_>) -> Option<Declaration> {
        block.check(EVENT_TRIGGER);
        let event = block.word("on", DDL_EVENTS)?.value;
        let trigger = format!("EVENT TRIGGER {}", quote_name(name));

        let mut sql = format!("CREATE {trigger} ON {event}");
        if let Some(tags) = texts(block, "tags") {
            sql += &format!(" WHEN TAG IN ({})", quote_texts(&tags));
        }
        sql += &format!(" EXECUTE FUNCTION {}()", self.callee(block, "execute")?);

        // The trigger is made in the last phase, so that making the schema does not fire it.
        let declaration = self.declare(Phase::Data, "", block).sql(sql);
        Some(declaration.comment(&trigger, comment(block)))
    }
}

/// The clause that names a trigger's transition tables, or nothing if it has none.
fn referencing_clause(trigger: Reader<'_>) -> String {
    let Some(tables) = trigger.block("referencing") else {
        return String::new();
    };
    tables.check(REFERENCING);
    let old_table = text(tables, "old_table");
    let new_table = text(tables, "new_table");

    let mut sql = String::from(" REFERENCING");
    sql += &clause(" OLD TABLE AS ", old_table.as_deref().map(quote_name));
    sql += &clause(" NEW TABLE AS ", new_table.as_deref().map(quote_name));
    sql
}
