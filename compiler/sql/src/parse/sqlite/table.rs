//! The columns, constraints and keys of a table.

use super::parser::Parser;
use crate::ast::{
    ColumnDefinition, ColumnValue, Constraint, ConstraintKind, CreateTable, Expr, ExprKind,
    ForeignKey, Ident, Key, KeyAction, KeyPart, Literal, NewRelation, TableElement,
};
use crate::text::{Engine, Kind};

/// The keywords that a constraint of a table starts with.
const TABLE_CONSTRAINTS: &[&str] = &["constraint", "primary", "unique", "check", "foreign"];
const DEFERRALS: &[&str] = &["deferrable", "not deferrable"];

impl Parser<'_> {
    /// What follows the name in `CREATE TABLE name (…)`.
    pub fn table_definition(&mut self, relation: NewRelation) -> Option<CreateTable> {
        let mut table = CreateTable {
            relation,
            is_foreign: false,
            elements: Vec::new(),
            constraints: Vec::new(),
            inherits: Vec::new(),
            partition_of: None,
            partition_by: None,
            of_type: None,
            is_strict: false,
            is_without_rowid: false,
        };
        self.expect("(")?;
        while self.is_at_name() {
            let column = Box::new(self.column_definition()?);
            table.elements.push(TableElement::Column(column));
            self.eat(",");
        }
        while self.is_at_any(TABLE_CONSTRAINTS) {
            let start = self.start();
            let name = self.constraint_name();
            // SQLite allows a name with no constraint after it, and needs no commas here.
            if !self.is_at_any(&[",", ")"]) {
                table.constraints.push(self.table_constraint(start, name)?);
            }
            self.eat(",");
        }
        self.expect(")")?;
        while !self.rest.is_empty() {
            match self.eat_any(&["strict", "without rowid", ","])? {
                "strict" => table.is_strict = true,
                "without rowid" => table.is_without_rowid = true,
                _ => {}
            }
        }
        Some(table)
    }

    pub fn column_definition(&mut self) -> Option<ColumnDefinition> {
        let mut column = ColumnDefinition {
            name: self.name()?,
            ty: None,
            collation: None,
            is_nullable: false,
            values: Vec::new(),
            constraints: Vec::new(),
        };
        if self.is_at_type_word() {
            column.ty = Some(self.type_name()?);
        }
        while !self.is_at_column_end() {
            let start = self.start();
            let name = self.constraint_name();
            if !self.is_at_column_end() {
                self.column_clause(&mut column, start, name)?;
            }
        }
        Some(column)
    }

    fn is_at_column_end(&self) -> bool {
        self.rest.is_empty() || self.is_at_any(&[",", ")"])
    }

    /// The name after `CONSTRAINT`, if that comes next. Of several in a row, the last one counts.
    pub fn constraint_name(&mut self) -> Option<Ident> {
        let mut name = None;
        while self.eat("constraint") {
            name = self.name();
        }
        name
    }

    /// Adds one clause to the column. `start` and `name` are those of the clause's `CONSTRAINT`.
    fn column_clause(
        &mut self,
        column: &mut ColumnDefinition,
        start: usize,
        name: Option<Ident>,
    ) -> Option<()> {
        if self.eat("default") {
            let value = self.default_value()?;
            column.values.push(ColumnValue::Default(value));
        } else if self.eat_any(&["generated always as", "as"]).is_some() {
            let expr = self.in_parentheses(Self::expr)?;
            let is_stored = self.eat_any(&["stored", "virtual"]) == Some("stored");
            let value = ColumnValue::Generated { expr, is_stored };
            column.values.push(value);
        } else if self.eat("collate") {
            column.collation = Some(self.unqualified()?);
        } else if self.eat("null") {
            self.conflict_clause();
            column.is_nullable = true;
        } else if self.is_at_any(DEFERRALS) {
            // Other clauses may stand between a foreign key and its `DEFERRABLE`.
            let is_deferrable = self.deferral();
            if let Some(key) = last_foreign_key(&mut column.constraints) {
                key.is_deferrable = is_deferrable;
            }
        } else {
            let constraint = self.column_constraint(&column.name, start, name)?;
            column.constraints.push(constraint);
        }
        Some(())
    }

    fn default_value(&mut self) -> Option<Expr> {
        if self.is_at_term() {
            return self.term();
        }
        let start = self.start();
        let kind = if self.is_at("(") {
            self.in_parentheses(Self::expr)?.kind
        } else if self.is_at_any(&["+", "-"]) {
            self.prefixed(Self::term)?
        } else if self.is_at_any(&["true", "false"]) {
            ExprKind::Name(vec![self.name()?])
        } else {
            // Any other name stands for its own text, in its own letter case.
            let token = self.next_token()?;
            let text = match token.kind {
                Kind::Word => token.text.to_owned(),
                _ => token.name()?,
            };
            ExprKind::Literal(Literal::String(text))
        };
        Some(self.expr_from(start, kind))
    }

    fn column_constraint(
        &mut self,
        column: &Ident,
        start: usize,
        name: Option<Ident>,
    ) -> Option<Constraint> {
        let kind = if self.eat("not null") {
            ConstraintKind::NotNull(Some(column.clone()))
        } else if self.eat("primary key") {
            self.eat_any(&["asc", "desc"]);
            ConstraintKind::PrimaryKey(column_key(column))
        } else if self.eat("unique") {
            ConstraintKind::Unique(column_key(column))
        } else if self.eat("check") {
            ConstraintKind::Check(self.in_parentheses(Self::expr)?)
        } else {
            ConstraintKind::ForeignKey(self.references(vec![column.clone()])?)
        };
        let mut constraint = self.finish_constraint(start, name, kind);
        constraint.is_inline = true;
        if let ConstraintKind::PrimaryKey(key) = &mut constraint.kind {
            key.is_autoincrement = self.eat("autoincrement");
            constraint.range = self.range_from(start);
        }
        Some(constraint)
    }

    /// What follows the name of a table's constraint.
    pub fn table_constraint(&mut self, start: usize, name: Option<Ident>) -> Option<Constraint> {
        let kind = match self.eat_any(&["primary key", "unique", "check", "foreign key"])? {
            "primary key" => ConstraintKind::PrimaryKey(self.key()?),
            "unique" => ConstraintKind::Unique(self.key()?),
            "check" => ConstraintKind::Check(self.in_parentheses(Self::expr)?),
            _ => {
                let columns = self.column_names()?;
                ConstraintKind::ForeignKey(self.references(columns)?)
            }
        };
        Some(self.finish_constraint(start, name, kind))
    }

    /// Reads the clauses that may end a constraint.
    fn finish_constraint(
        &mut self,
        start: usize,
        name: Option<Ident>,
        kind: ConstraintKind,
    ) -> Constraint {
        let is_deferrable = matches!(kind, ConstraintKind::ForeignKey(_)) && self.deferral();
        let resolves_conflicts = self.conflict_clause();
        Constraint {
            name,
            kind,
            is_deferrable,
            is_not_valid: false,
            is_no_inherit: false,
            is_inline: false,
            resolves_conflicts,
            range: self.range_from(start),
        }
    }

    /// Reads the `ON CONFLICT` that comes next, and says whether it lets the statement go on.
    pub fn conflict_clause(&mut self) -> bool {
        self.eat("on conflict") && self.resolution().is_some()
    }

    /// Reads the `[NOT] DEFERRABLE` that comes next, and says whether the key is deferrable.
    fn deferral(&mut self) -> bool {
        let Some(phrase) = self.eat_any(DEFERRALS) else {
            return false;
        };
        self.eat_any(&["initially deferred", "initially immediate"]);
        phrase == "deferrable"
    }

    fn references(&mut self, columns: Vec<Ident>) -> Option<ForeignKey> {
        self.expect("references")?;
        let mut key = ForeignKey {
            columns,
            table: self.unqualified()?,
            referenced: self.column_names()?,
            on_update: KeyAction::Refuse,
            on_delete: KeyAction::Refuse,
            set_columns: Vec::new(),
        };
        // SQLite reads `MATCH` and `ON INSERT`, and ignores them.
        while let Some(clause) = self.eat_any(&["on update", "on delete", "on insert", "match"]) {
            match clause {
                "on update" => key.on_update = self.key_action()?,
                "on delete" => key.on_delete = self.key_action()?,
                "on insert" => {
                    self.key_action()?;
                }
                _ => {
                    self.name()?;
                }
            }
        }
        Some(key)
    }

    fn key_action(&mut self) -> Option<KeyAction> {
        let actions = [
            "cascade",
            "set null",
            "set default",
            "restrict",
            "no action",
        ];
        Some(match self.eat_any(&actions)? {
            "cascade" => KeyAction::Cascade,
            "set null" => KeyAction::SetNull,
            "set default" => KeyAction::SetDefault,
            _ => KeyAction::Refuse,
        })
    }

    /// The parts of an index or of a table's constraint, with their parentheses.
    pub fn key(&mut self) -> Option<Key> {
        self.expect("(")?;
        let parts = self.list(Self::indexed_column)?;
        let is_autoincrement = self.eat("autoincrement");
        self.expect(")")?;
        Some(Key {
            parts,
            is_autoincrement,
            ..Key::default()
        })
    }

    /// SQLite takes a string that is a whole part of a key for the name of a column.
    fn indexed_column(&mut self) -> Option<KeyPart> {
        let mut part = key_part(self.sort_key()?);
        if let ExprKind::Literal(Literal::String(text)) = &part.value.kind {
            let name = Ident::new(text, true, part.value.range.clone(), Engine::Sqlite);
            part.value.kind = ExprKind::Name(vec![name]);
        }
        Some(part)
    }
}

/// The part of a key that `value` is, without its `COLLATE`.
pub fn key_part(mut value: Expr) -> KeyPart {
    while let ExprKind::Collate(inner, _) = value.kind {
        value = *inner;
    }
    KeyPart {
        value,
        operator_class: None,
    }
}

fn column_key(column: &Ident) -> Key {
    let value = Expr {
        kind: ExprKind::Name(vec![column.clone()]),
        range: column.range.clone(),
    };
    Key {
        parts: vec![key_part(value)],
        ..Key::default()
    }
}

fn last_foreign_key(constraints: &mut [Constraint]) -> Option<&mut Constraint> {
    constraints
        .iter_mut()
        .rfind(|constraint| matches!(constraint.kind, ConstraintKind::ForeignKey(_)))
}
