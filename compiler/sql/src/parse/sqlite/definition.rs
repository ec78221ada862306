//! `CREATE`, `ALTER` and `DROP`.

use super::parser::Parser;
use crate::ast::{
    Action, Alter, ColumnChange, CreateFromQuery, CreateIndex, CreateTrigger, DropObjects, Event,
    Ident, NewRelation, ObjectKind, ObjectName, Persistence, Qualified, Query, StatementKind,
    Timing, TriggerAction,
};
use crate::text::{Engine, Token};

impl<'t> Parser<'t> {
    /// What follows `CREATE`.
    pub fn create(&mut self) -> Option<StatementKind> {
        let persistence = match self.eat_any(&["temp", "temporary"]) {
            Some(_) => Persistence::Temporary,
            None => Persistence::Permanent,
        };
        let kinds = [
            "table",
            "view",
            "virtual table",
            "trigger",
            "index",
            "unique index",
        ];
        let kind = self.eat_any(&kinds)?;
        let if_not_exists = self.eat("if not exists");
        let head = NewRelation {
            name: self.qualified()?,
            persistence,
            if_not_exists,
            drops_on_commit: false,
        };
        match kind {
            "table" if self.is_at("(") => {
                let table = self.table_definition(head)?;
                Some(StatementKind::CreateTable(Box::new(table)))
            }
            "table" => self.create_from_query(ObjectKind::Table, head),
            "view" => self.create_from_query(ObjectKind::View, head),
            "virtual table" => self.create_virtual_table(head),
            "trigger" => self.create_trigger(head),
            _ => self.create_index(head, kind == "unique index"),
        }
    }

    fn create_from_query(
        &mut self,
        kind: ObjectKind,
        relation: NewRelation,
    ) -> Option<StatementKind> {
        let columns = self.column_names()?;
        self.expect("as")?;
        Some(StatementKind::CreateFromQuery(Box::new(CreateFromQuery {
            kind,
            relation,
            replaces: false,
            columns,
            query: self.query()?,
            skips_data: false,
        })))
    }

    fn create_virtual_table(&mut self, relation: NewRelation) -> Option<StatementKind> {
        self.expect("using")?;
        let module = self.name()?;
        let mut arguments = Vec::new();
        if self.is_at("(") {
            let all = self.in_parentheses(|parser| parser.list(Self::module_argument))?;
            arguments = all.into_iter().filter_map(declared_name).collect();
        }
        Some(StatementKind::CreateVirtualTable {
            relation,
            module,
            arguments,
        })
    }

    /// Any tokens, among which only parentheses nest: `CASE` is a word like any other here.
    fn module_argument(&mut self) -> Option<&'t [Token<'t>]> {
        let mut argument = self.rest;
        let mut depth = 0;
        while depth > 0 || !self.is_at_any(&[",", ")"]) {
            let token = self.next_token()?;
            if token.is("(") {
                depth += 1;
            } else if token.is(")") {
                depth -= 1;
            }
        }
        Some(argument.take_up_to(self.rest).tokens)
    }

    fn create_index(&mut self, head: NewRelation, is_unique: bool) -> Option<StatementKind> {
        self.expect("on")?;
        let table = Qualified {
            qualifier: head.name.qualifier,
            last: self.name()?,
        };
        let mut key = self.key()?;
        key.predicate = self.expr_after("where")?;
        Some(StatementKind::CreateIndex(Box::new(CreateIndex {
            name: Some(head.name.last),
            table,
            key,
            is_unique,
            if_not_exists: head.if_not_exists,
            is_concurrent: false,
        })))
    }

    fn create_trigger(&mut self, head: NewRelation) -> Option<StatementKind> {
        let timing = match self.eat_any(&["before", "after", "instead of"]) {
            Some("after") => Timing::After,
            Some("instead of") => Timing::InsteadOf,
            _ => Timing::Before,
        };
        let event = match self.eat_any(&["insert", "update", "delete"])? {
            "insert" => Event::Insert,
            "update" => Event::Update,
            _ => Event::Delete,
        };
        let columns = self.list_after("of", Self::name)?;
        self.expect("on")?;
        let table = self.qualified()?;
        self.eat("for each row");
        let condition = self.expr_after("when")?;
        let statements = self.trigger_body()?;
        Some(StatementKind::CreateTrigger(Box::new(CreateTrigger {
            name: head.name,
            table,
            replaces: false,
            if_not_exists: head.if_not_exists,
            is_temporary: head.persistence == Persistence::Temporary,
            is_constraint: false,
            timing,
            events: vec![event],
            columns,
            is_for_each_row: true,
            old_table: None,
            new_table: None,
            condition,
            action: TriggerAction::Statements(statements),
        })))
    }

    fn trigger_body(&mut self) -> Option<Vec<Query>> {
        self.expect("begin")?;
        let mut statements = Vec::new();
        while !self.eat("end") {
            statements.push(self.query()?);
            self.expect(";")?;
        }
        Some(statements)
    }

    /// What follows `ALTER TABLE`.
    pub fn alter_table(&mut self) -> Option<StatementKind> {
        let object = self.object(ObjectKind::Table)?;
        let start = self.start();
        let action = match self.eat_any(&["rename", "add", "drop", "alter"])? {
            "rename" => self.rename_action()?,
            "add" => self.add_action()?,
            "drop" => self.drop_action()?,
            _ => self.alter_action()?,
        };
        Some(StatementKind::Alter(Box::new(Alter {
            object,
            if_exists: false,
            is_only: false,
            actions: vec![(action, self.range_from(start))],
        })))
    }

    fn rename_action(&mut self) -> Option<Action> {
        if self.eat("to") {
            return Some(Action::RenameTo(self.name()?));
        }
        self.eat("column");
        let old = self.name()?;
        self.expect("to")?;
        Some(Action::RenameColumn(old, self.name()?))
    }

    fn add_action(&mut self) -> Option<Action> {
        if self.is_at_any(&["constraint", "check"]) {
            let start = self.start();
            let name = self.constraint_name();
            let constraint = self.table_constraint(start, name)?;
            return Some(Action::AddConstraint(Box::new(constraint)));
        }
        self.eat("column");
        Some(Action::AddColumn {
            column: Box::new(self.column_definition()?),
            if_not_exists: false,
        })
    }

    fn drop_action(&mut self) -> Option<Action> {
        if self.eat("constraint") {
            return Some(Action::DropConstraint {
                name: self.name()?,
                if_exists: false,
                cascades: false,
            });
        }
        self.eat("column");
        Some(Action::DropColumn {
            name: self.name()?,
            if_exists: false,
            cascades: false,
        })
    }

    fn alter_action(&mut self) -> Option<Action> {
        self.eat("column");
        let column = self.name()?;
        if self.eat("drop not null") {
            return Some(Action::AlterColumn(column, ColumnChange::DropNotNull));
        }
        self.expect("set not null")?;
        self.conflict_clause();
        Some(Action::AlterColumn(column, ColumnChange::SetNotNull))
    }

    /// What follows `DROP`.
    pub fn drop_object(&mut self) -> Option<StatementKind> {
        let kind = match self.eat_any(&["table", "view", "index", "trigger"])? {
            "table" => ObjectKind::Table,
            "view" => ObjectKind::View,
            "index" => ObjectKind::Index,
            _ => ObjectKind::Trigger,
        };
        let if_exists = self.eat("if exists");
        Some(StatementKind::Drop(DropObjects {
            objects: vec![self.object(kind)?],
            if_exists,
            cascades: false,
            is_concurrent: false,
        }))
    }

    pub fn object(&mut self, kind: ObjectKind) -> Option<ObjectName> {
        Some(ObjectName {
            kind,
            name: self.qualified()?,
            owner: None,
            parameters: None,
            columns: Vec::new(),
        })
    }
}

/// The first word of a module's argument, unless the argument is an option: `name = value`.
fn declared_name(argument: &[Token<'_>]) -> Option<Ident> {
    if argument.get(1).is_some_and(|token| token.is("=")) {
        return None;
    }
    // An R*Tree's auxiliary column starts with `+`.
    argument
        .iter()
        .find_map(|token| Ident::of(token, Engine::Sqlite))
}
