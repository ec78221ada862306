//! SQL preconditions: queries whose answers decide whether a changeset runs.

use planc_ir::suite::{Check, Quorum, Script};
use planc_sql::text::{Engine, Statement, Transaction, quote_body, quote_text, split_plain};
use planc_syntax::text::MappedText;

#[derive(Clone, Default)]
pub struct Preconditions {
    pub checks: Vec<SqlCheck>,
    pub on_fail: Reaction,
    pub on_error: Reaction,
}

#[derive(Clone)]
pub struct SqlCheck {
    pub expected: String,
    pub query: MappedText,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Reaction {
    #[default]
    Halt,
    /// `MARK_RAN` and `CONTINUE`.
    Skip,
    /// The changeset runs all the same.
    Warn,
}

impl Reaction {
    pub fn named(name: Option<&str>) -> Reaction {
        match name.unwrap_or_default().to_ascii_uppercase().as_str() {
            "MARK_RAN" | "CONTINUE" => Reaction::Skip,
            "WARN" => Reaction::Warn,
            _ => Reaction::Halt,
        }
    }
}

impl Preconditions {
    /// Makes the statements of a script depend on the checks.
    pub fn guard(&self, script: &mut Script, engine: Engine) {
        if self.checks.is_empty() {
            return;
        }
        // Only a PL/pgSQL block can decide what to run, and it is always in a transaction.
        let can_skip = engine == Engine::Postgres && script.transaction != Transaction::None;
        match self.on_fail {
            Reaction::Warn => {}
            Reaction::Skip if can_skip => self.wrap_in_block(script),
            Reaction::Skip => {
                let remark =
                    "/* Liquibase would skip the changeset, which planc cannot do here */ ";
                self.add_checks(script, engine, remark);
            }
            Reaction::Halt => self.add_checks(script, engine, ""),
        }
    }

    fn add_checks(&self, script: &mut Script, engine: Engine, remark: &str) {
        let mut queries = Vec::new();
        for check in &self.checks {
            queries.extend(statements(&check.as_boolean_query(engine, remark), engine));
        }
        script.checks.push(Check {
            queries,
            quorum: Quorum::All,
        });
    }

    fn wrap_in_block(&self, script: &mut Script) {
        let engine = Engine::Postgres;
        let mut body = String::from("DECLARE is_met boolean;\nBEGIN\nBEGIN\n");
        for check in &self.checks {
            let query = quote_text(&check.as_boolean_query(engine, ""));
            body += &format!("EXECUTE {query} INTO is_met;\nIF NOT is_met THEN RETURN; END IF;\n");
        }
        body += match self.on_error {
            Reaction::Halt => "END;\n",
            Reaction::Skip => "EXCEPTION WHEN OTHERS THEN RETURN;\nEND;\n",
            Reaction::Warn => "EXCEPTION WHEN OTHERS THEN NULL;\nEND;\n",
        };
        for statement in &script.statements {
            body += &format!("EXECUTE {};\n", quote_text(&statement.sql));
        }
        body += "END";
        let block = MappedText::computed(format!("DO {}", quote_body(&body)), script.span);
        script.guarded = std::mem::replace(&mut script.statements, statements(&block, engine));
    }
}

impl SqlCheck {
    /// Liquibase compares the answer as the driver spells it, so PostgreSQL's true is `t`.
    fn as_boolean_query(&self, engine: Engine, remark: &str) -> MappedText {
        let expected = quote_text(&self.expected);
        let (before, after) = match engine {
            Engine::Postgres => ("concat((", format!("\n)) = {expected}")),
            Engine::Sqlite => ("CAST((", format!("\n) AS TEXT) IS {expected}")),
        };
        let length = self.query.trim_end().trim_end_matches(';').len();
        let span = self.query.span();
        let mut sql = MappedText::computed(format!("SELECT {remark}{before}"), span);
        sql.push(&self.query.slice(0..length));
        sql.push(&MappedText::computed(after, span));
        sql
    }
}

fn statements(sql: &MappedText, engine: Engine) -> Vec<Statement> {
    split_plain(sql, engine).statements
}
