//! Tells the kinds of statement apart, and reads those that neither define objects nor touch rows.

use super::parser::Parser;
use crate::ast::{ObjectKind, Statement, StatementKind, TransactionCommand, Utility, Verb};

const TRANSACTION_VERBS: &[&str] = &["begin", "commit", "end", "rollback", "savepoint", "release"];

impl Parser<'_> {
    pub fn statement(&mut self) -> Option<Statement> {
        let start = self.start();
        let kind = self.nested(Self::statement_kind)?;
        Some(Statement {
            kind,
            features: Vec::new(),
            range: self.range_from(start),
        })
    }

    fn statement_kind(&mut self) -> Option<StatementKind> {
        if self.eat("create") {
            self.create()
        } else if self.eat("alter table") {
            self.alter_table()
        } else if self.eat("drop") {
            self.drop_object()
        } else if self.eat("explain") {
            self.explain()
        } else if self.eat("pragma") {
            self.pragma()
        } else if self.eat("attach") {
            self.attach()
        } else if self.eat("detach") {
            self.detach()
        } else if self.eat("vacuum") {
            self.vacuum()
        } else if self.eat_any(&["analyze", "reindex"]).is_some() {
            self.maintenance()
        } else if let Some(verb) = self.eat_any(TRANSACTION_VERBS) {
            self.transaction(verb).map(StatementKind::Transaction)
        } else {
            Some(StatementKind::Query(Box::new(self.query()?)))
        }
    }

    fn explain(&mut self) -> Option<StatementKind> {
        self.eat("query plan");
        Some(StatementKind::Explain {
            statement: Box::new(self.statement()?),
            runs: false,
        })
    }

    fn pragma(&mut self) -> Option<StatementKind> {
        let name = self.qualified()?.last.name;
        let mut value = None;
        if self.eat_any(&["= =", "="]).is_some() {
            value = Some(self.pragma_value()?);
        } else if self.is_at("(") {
            value = Some(self.in_parentheses(Self::pragma_value)?);
        }
        Some(StatementKind::Pragma { name, value })
    }

    /// A number, a string or a word, which may be a reserved one such as `ON`.
    fn pragma_value(&mut self) -> Option<String> {
        if self.is_at_number() || self.is_at_any(&["+", "-"]) {
            Some(self.signed_number()?.to_ascii_lowercase())
        } else {
            Some(self.rest.ident()?.name)
        }
    }

    fn attach(&mut self) -> Option<StatementKind> {
        self.eat("database");
        self.expr()?;
        self.expect("as")?;
        self.expr()?;
        self.expr_after("key")?;
        Some(StatementKind::Import)
    }

    fn detach(&mut self) -> Option<StatementKind> {
        self.eat("database");
        self.expr()?;
        Some(StatementKind::Utility(Utility {
            verb: Verb::Session,
            objects: Vec::new(),
            needs_autocommit: false,
            shown_setting: None,
        }))
    }

    /// What follows `VACUUM` names a database and a file, and nothing in the schema.
    fn vacuum(&mut self) -> Option<StatementKind> {
        self.name();
        self.expr_after("into")?;
        Some(StatementKind::Utility(Utility {
            verb: Verb::Maintain,
            objects: Vec::new(),
            needs_autocommit: true,
            shown_setting: None,
        }))
    }

    /// What follows `ANALYZE` or `REINDEX`.
    fn maintenance(&mut self) -> Option<StatementKind> {
        let mut objects = Vec::new();
        if self.is_at_name() {
            objects.push(self.object(ObjectKind::Relation)?);
        }
        Some(StatementKind::Utility(Utility {
            verb: Verb::Maintain,
            objects,
            needs_autocommit: false,
            shown_setting: None,
        }))
    }

    fn transaction(&mut self, verb: &str) -> Option<TransactionCommand> {
        if verb == "begin" {
            self.eat_any(&["deferred", "immediate", "exclusive"]);
        }
        if self.eat("transaction") {
            // SQLite ignores the name of a transaction.
            self.name();
        }
        Some(match verb {
            "begin" => TransactionCommand::Begin,
            "savepoint" => TransactionCommand::Savepoint(self.name()?),
            "release" => {
                self.eat("savepoint");
                TransactionCommand::Release(self.name()?)
            }
            "rollback" if self.is_at("to") => {
                self.eat_any(&["to savepoint", "to"]);
                TransactionCommand::RollbackTo(self.name()?)
            }
            "rollback" => TransactionCommand::Rollback { chains: false },
            _ => TransactionCommand::Commit { chains: false },
        })
    }
}
