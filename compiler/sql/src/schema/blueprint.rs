//! Turns a declarative schema, in which order has no meaning, into statements in an order that the
//! engine accepts.

use std::collections::HashMap;

use planc_syntax::source::Span;
use planc_syntax::text::MappedText;

use super::ddl::Writer;
use super::order::{Need, order};
use super::{Name, Schema, Table};
use crate::text::{Engine, Kind, Statement, Token, quote_text, tokens};

/// A schema that is still to be created.
#[derive(Default)]
pub struct Blueprint {
    /// The namespaces, enums and tables.
    pub schema: Schema,
    /// The names of the objects that each table is declared to depend on.
    pub table_needs: HashMap<Name, Vec<String>>,
    /// All other objects.
    pub declarations: Vec<Declaration>,
}

/// One object, as the statements that create it and the names that it depends on.
pub struct Declaration {
    phase: Phase,
    /// The name by which others depend on the object, without its schema.
    name: String,
    statements: Vec<Statement>,
    span: Span,
    engine: Engine,
    needs: Vec<NamedNeed>,
}

/// A name that a declaration mentions.
struct NamedNeed {
    name: String,
    /// The name surely means another object, and not a column or an alias, say.
    is_sure: bool,
}

/// Objects are created in this order unless their needs say otherwise. Nothing can need what comes
/// after `View`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Role,
    Membership,
    Namespace,
    Extension,
    Type,
    Routine,
    Table,
    View,
    Constraint,
    Attachment,
    Grant,
    Data,
}

impl Declaration {
    pub fn new(phase: Phase, name: &str, span: Span, engine: Engine) -> Self {
        Declaration {
            phase,
            name: name.into(),
            statements: Vec::new(),
            span,
            engine,
            needs: Vec::new(),
        }
    }

    /// Adds a statement.
    pub fn sql(mut self, sql: impl Into<String>) -> Self {
        let sql = MappedText::computed(sql, self.span);
        self.statements.push(Statement::new(sql, None, self.engine));
        self
    }

    /// Adds the statements that `write` writes.
    fn written(mut self, write: impl FnOnce(&mut Writer)) -> Self {
        let mut writer = Writer::new(self.engine);
        write(&mut writer);
        self.statements.extend(writer.into_statements());
        self
    }

    /// Adds a `COMMENT ON object`, if there is a comment and the engine can store it.
    pub fn comment(self, object: &str, comment: Option<String>) -> Self {
        match comment {
            Some(comment) if self.engine == Engine::Postgres => {
                self.sql(format!("COMMENT ON {object} IS {}", quote_text(&comment)))
            }
            _ => self,
        }
    }

    /// Notes names that surely mean other objects.
    pub fn needing(mut self, names: impl IntoIterator<Item = String>) -> Self {
        for name in names {
            self.needs.push(NamedNeed {
                name,
                is_sure: true,
            });
        }
        self
    }

    /// Notes the names in a type.
    pub fn of_type(self, sql: &str) -> Self {
        let names = tokens(sql, self.engine).filter_map(|token| token.name());
        self.needing(names)
    }

    /// Notes the names in a query or an expression. `is_checked` says that the engine looks them up
    /// when it creates the object, rather than when the object is used.
    pub fn reading(mut self, sql: &str, is_checked: bool) -> Self {
        let tokens: Vec<_> = tokens(sql, self.engine).collect();
        for (at, token) in tokens.iter().enumerate() {
            let before = &tokens[..at];
            if let Some(name) = token.name() {
                let is_sure = is_checked && names_object(before, tokens.get(at + 1));
                self.needs.push(NamedNeed { name, is_sure });
            } else if token.kind == Kind::String
                && let [.., function, _open] = before
                && function.is("nextval")
            {
                // The string holds the name of a sequence, written as the name of a type is.
                self = self.of_type(&token.contents().unwrap_or_default());
            }
        }
        self
    }
}

/// Whether the name between these tokens stands where a table, a type or a function does.
fn names_object(before: &[Token<'_>], next: Option<&Token<'_>>) -> bool {
    let before_qualifier = match before {
        [rest @ .., _schema, dot] if dot.is(".") => rest,
        _ => before,
    };
    let is_table_or_type = before_qualifier
        .last()
        .is_some_and(|lead| lead.is_any(&["from", "join", "into", "update", ":"]));
    let is_called = next.is_some_and(|next| next.is("("));
    is_table_or_type || is_called
}

impl Blueprint {
    /// The statements that create the schema. Each has the span of what it creates, so the engine's
    /// errors point there.
    pub fn create(self, engine: Engine) -> Vec<Statement> {
        let mut declarations = self.into_declarations(engine);
        declarations.sort_by_key(|declaration| declaration.phase);
        let late_start = declarations.partition_point(|each| each.phase <= Phase::View);
        let late = declarations.split_off(late_start);

        let mut statements = Vec::new();
        for index in order(&resolve_needs(&declarations, engine)) {
            statements.append(&mut declarations[index].statements);
        }
        for declaration in late {
            statements.extend(declaration.statements);
        }
        statements
    }

    fn into_declarations(self, engine: Engine) -> Vec<Declaration> {
        let mut all = self.declarations;
        for namespace in self.schema.namespaces.values() {
            let declaration = Declaration::new(Phase::Namespace, "", namespace.span, engine);
            all.push(declaration.written(|writer| writer.create_namespace(namespace)));
        }
        for ty in self.schema.enums.values() {
            let declaration = Declaration::new(Phase::Type, &ty.name.name, ty.span, engine);
            all.push(declaration.written(|writer| writer.create_enum(ty)));
        }
        for table in self.schema.tables.values() {
            let needs = self.table_needs.get(&table.name).cloned();
            all.push(declare_table(table, needs.unwrap_or_default(), engine));
            let finish = Declaration::new(Phase::Constraint, "", table.span, engine);
            all.push(finish.written(|writer| writer.finish_table(table)));
        }
        all
    }
}

fn declare_table(table: &Table, needs: Vec<String>, engine: Engine) -> Declaration {
    let mut declaration = Declaration::new(Phase::Table, &table.name.name, table.span, engine)
        .written(|writer| writer.create_table(table))
        .needing(needs);
    for column in &table.columns {
        declaration = declaration.of_type(&column.ty);
    }
    for expr in table.expressions() {
        declaration = declaration.reading(expr, true);
    }
    // The other names in a table's expressions are its own columns.
    declaration.needs.retain(|need| need.is_sure);
    declaration
}

/// The needs of each declaration, as indexes. A name stands for every declaration that has it.
fn resolve_needs(declarations: &[Declaration], engine: Engine) -> Vec<Vec<Need>> {
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, declaration) in declarations.iter().enumerate() {
        let name = fold_case(&declaration.name, engine);
        by_name.entry(name).or_default().push(index);
    }

    let mut all_needs = Vec::new();
    for declaration in declarations {
        let mut needs = Vec::new();
        for &NamedNeed { ref name, is_sure } in &declaration.needs {
            if let Some(indexes) = by_name.get(&fold_case(name, engine)) {
                needs.extend(indexes.iter().map(|&of| Need { of, is_sure }));
            }
        }
        all_needs.push(needs);
    }
    all_needs
}

fn fold_case(name: &str, engine: Engine) -> String {
    match engine {
        Engine::Sqlite => name.to_ascii_lowercase(),
        Engine::Postgres => name.to_owned(),
    }
}
