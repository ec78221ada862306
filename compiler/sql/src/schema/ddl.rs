//! Writes the statements that create the model's tables, enums and namespaces.

use std::fmt;

use planc_syntax::source::Span;
use planc_syntax::text::MappedText;

use super::{
    Column, ColumnValue, Constraint, ConstraintKind, Enum, ForeignKey, Index, Key, KeyPart, Name,
    Namespace, Operand, Table, TableOptions,
};
use crate::text::{Engine, Statement, quote_name, quote_text, tokens};

/// The statements that create the indexes of a table or a materialized view.
pub fn index_statements(table: &Table, engine: Engine) -> Vec<String> {
    let mut writer = Writer::new(engine);
    for index in &table.indexes {
        writer.create_index(&table.name, index);
    }
    writer
        .statements
        .iter()
        .map(|statement| statement.sql.to_string())
        .collect()
}

/// `keyword` and the value with nothing between them, or nothing if there is no value.
pub fn clause(keyword: &str, value: Option<impl fmt::Display>) -> String {
    match value {
        Some(value) => format!("{keyword}{value}"),
        None => String::new(),
    }
}

/// Collects statements. Each has the span of the object that it is for.
pub(super) struct Writer {
    engine: Engine,
    statements: Vec<Statement>,
}

impl Writer {
    pub fn new(engine: Engine) -> Self {
        Writer {
            engine,
            statements: Vec::new(),
        }
    }

    pub fn into_statements(self) -> Vec<Statement> {
        self.statements
    }

    pub fn create_namespace(&mut self, namespace: &Namespace) {
        let name = quote_name(&namespace.name);
        let span = namespace.span;
        self.push(span, format!("CREATE SCHEMA IF NOT EXISTS {name}"));
        self.comment(span, format!("SCHEMA {name}"), &namespace.comment);
    }

    pub fn create_enum(&mut self, ty: &Enum) {
        let name = &ty.name;
        let values = list(&ty.values, |value| quote_text(value));
        self.push(ty.span, format!("CREATE TYPE {name} AS ENUM ({values})"));
        self.comment(ty.span, format!("TYPE {name}"), &ty.comment);
    }

    /// Creates a table and its indexes. [`Writer::finish_table`] adds the rest.
    pub fn create_table(&mut self, table: &Table) {
        let unlogged = when(table.options.is_unlogged, "UNLOGGED ");
        let head = format!("CREATE {unlogged}TABLE {} (", table.name);
        let mut sql = MappedText::computed(head, table.span);
        for (at, (item, span)) in self.table_items(table).into_iter().enumerate() {
            let comma = when(at > 0, ",");
            sql.push(&MappedText::computed(format!("{comma}\n  {item}"), span));
        }
        let tail = format!("\n){}", self.table_options(&table.options));
        sql.push(&MappedText::computed(tail, table.span));
        self.push_text(sql);

        for index in &table.indexes {
            self.create_index(&table.name, index);
        }
    }

    fn create_index(&mut self, table: &Name, index: &Index) {
        let unique = when(index.is_unique, "UNIQUE ");
        let name = quote_name(&index.name);
        let key = self.key(&index.key);
        let nulls = nulls(&index.key);
        let tail = self.storage_and_predicate(&index.key);
        let sql = format!("CREATE {unique}INDEX {name} ON {table}{key}{nulls}{tail}");
        self.push(index.span, sql);

        let full_name = Name {
            namespace: table.namespace.clone(),
            name: index.name.clone(),
        };
        self.comment(index.span, format!("INDEX {full_name}"), &index.comment);
    }

    /// Adds what is left until all tables exist: foreign keys, row security and comments.
    pub fn finish_table(&mut self, table: &Table) {
        let name = &table.name;
        for constraint in &table.constraints {
            if self.is_added_later(constraint) {
                let sql = format!("ALTER TABLE {name} ADD {}", self.constraint(constraint));
                self.push(constraint.span, sql);
            }
            if let Some(label) = &constraint.name {
                let object = format!("CONSTRAINT {} ON {name}", quote_name(label));
                self.comment(constraint.span, object, &constraint.comment);
            }
        }
        if table.options.has_row_security {
            let sql = format!("ALTER TABLE {name} ENABLE ROW LEVEL SECURITY");
            self.push(table.span, sql);
        }
        if table.options.forces_row_security {
            let sql = format!("ALTER TABLE {name} FORCE ROW LEVEL SECURITY");
            self.push(table.span, sql);
        }
        self.comment(table.span, format!("TABLE {name}"), &table.comment);
        for column in &table.columns {
            let object = format!("COLUMN {name}.{}", quote_name(&column.name));
            self.comment(column.span, object, &column.comment);
        }
    }

    fn push(&mut self, span: Span, sql: String) {
        self.push_text(MappedText::computed(sql, span));
    }

    fn push_text(&mut self, sql: MappedText) {
        self.statements.push(Statement::new(sql, None, self.engine));
    }

    /// Adds a `COMMENT ON object`, if there is a comment and the engine can store it.
    fn comment(&mut self, span: Span, object: String, comment: &Option<String>) {
        if self.engine == Engine::Postgres
            && let Some(comment) = comment
        {
            let sql = format!("COMMENT ON {object} IS {}", quote_text(comment));
            self.push(span, sql);
        }
    }

    /// PostgreSQL wants the other table to exist first; SQLite cannot add a foreign key later.
    fn is_added_later(&self, constraint: &Constraint) -> bool {
        self.engine == Engine::Postgres && matches!(constraint.rule, ConstraintKind::ForeignKey(_))
    }

    /// The SQL and the span of each column and constraint in a `CREATE TABLE`.
    fn table_items(&self, table: &Table) -> Vec<(String, Span)> {
        let mut items = Vec::new();
        for column in &table.columns {
            items.push((self.column(column), column.span));
        }
        for constraint in &table.constraints {
            if !self.is_added_later(constraint) && !is_autoincrement_key(table, constraint) {
                items.push((self.constraint(constraint), constraint.span));
            }
        }
        items
    }

    /// What follows the closing parenthesis of a `CREATE TABLE`.
    fn table_options(&self, options: &TableOptions) -> String {
        let mut flags = Vec::new();
        if options.is_without_rowid {
            flags.push(" WITHOUT ROWID");
        }
        if options.is_strict {
            flags.push(" STRICT");
        }
        let mut sql = flags.join(",");
        if let Some((strategy, key)) = &options.partitioning {
            sql += &format!(" PARTITION BY {strategy} ({})", self.key_parts(key));
        }
        sql + &options.extra
    }

    fn column(&self, column: &Column) -> String {
        let name = quote_name(&column.name);
        let ty = &column.ty;
        let collation = clause(" COLLATE ", column.collation.as_deref().map(quote_name));
        let null = if column.is_nullable {
            "NULL"
        } else {
            "NOT NULL"
        };
        let value = clause(
            " ",
            column.value.as_ref().map(|value| self.column_value(value)),
        );
        format!("{name} {ty}{collation} {null}{value}")
    }

    fn column_value(&self, value: &ColumnValue) -> String {
        match value {
            ColumnValue::Default(default) => format!("DEFAULT {default}"),
            ColumnValue::AutoIncrement => "PRIMARY KEY AUTOINCREMENT".into(),
            ColumnValue::Generated { expr, is_stored } => {
                let storage = if *is_stored { "STORED" } else { "VIRTUAL" };
                format!("GENERATED ALWAYS AS {} {storage}", self.enclose(expr))
            }
            ColumnValue::Identity { is_always, options } => {
                let mode = if *is_always { "ALWAYS" } else { "BY DEFAULT" };
                if options.is_empty() {
                    format!("GENERATED {mode} AS IDENTITY")
                } else {
                    format!("GENERATED {mode} AS IDENTITY ({options})")
                }
            }
        }
    }

    fn constraint(&self, constraint: &Constraint) -> String {
        let mut sql = match &constraint.name {
            Some(name) => format!("CONSTRAINT {} ", quote_name(name)),
            None => String::new(),
        };
        sql += &self.rule(&constraint.rule);
        for extra in &constraint.extras {
            sql += &format!(" {extra}");
        }
        sql
    }

    fn rule(&self, rule: &ConstraintKind) -> String {
        match rule {
            ConstraintKind::PrimaryKey(key) => format!("PRIMARY KEY{}", self.key(key)),
            ConstraintKind::Unique(key) => format!("UNIQUE{}{}", nulls(key), self.key(key)),
            ConstraintKind::Exclude(key) => {
                let tail = self.storage_and_predicate(key);
                format!("EXCLUDE{}{tail}", self.key(key))
            }
            ConstraintKind::Check(expr) => format!("CHECK {}", self.enclose(expr)),
            ConstraintKind::ForeignKey(key) => foreign_key(key),
        }
    }

    /// ` [USING method] (parts) [INCLUDE (columns)]`
    fn key(&self, key: &Key) -> String {
        let method = clause(" USING ", key.method.as_ref());
        let mut sql = format!("{method} ({})", self.key_parts(&key.parts));
        if !key.include.is_empty() {
            sql += &format!(" INCLUDE ({})", names(&key.include));
        }
        sql
    }

    /// ` [WITH (parameters)] [WHERE (predicate)]`
    fn storage_and_predicate(&self, key: &Key) -> String {
        let mut sql = String::new();
        if !key.storage.is_empty() {
            let parameters = list(&key.storage, |(name, value)| {
                format!("{} = {}", quote_name(name), quote_text(value))
            });
            sql += &format!(" WITH ({parameters})");
        }
        if let Some(predicate) = &key.predicate {
            sql += &format!(" WHERE {}", self.enclose(predicate));
        }
        sql
    }

    fn key_parts(&self, parts: &[KeyPart]) -> String {
        list(parts, |part| self.key_part(part))
    }

    fn key_part(&self, part: &KeyPart) -> String {
        let mut sql = match &part.operand {
            Operand::Column(name) => quote_name(name),
            Operand::Expression(expr) => self.enclose(expr),
        };
        for modifier in &part.modifiers {
            sql += &format!(" {modifier}");
        }
        sql
    }

    /// Puts an expression in parentheses, unless one pair already holds all of it.
    fn enclose(&self, expr: &str) -> String {
        let expr = expr.trim();
        if self.is_enclosed(expr) {
            expr.to_owned()
        } else if expr.contains("--") {
            // A comment at the end would swallow the closing parenthesis.
            format!("({expr}\n)")
        } else {
            format!("({expr})")
        }
    }

    fn is_enclosed(&self, expr: &str) -> bool {
        let mut depth = 0;
        for token in tokens(expr, self.engine) {
            if token.is("(") {
                depth += 1;
            } else if token.is(")") {
                depth -= 1;
            }
            if depth == 0 {
                return token.is(")") && token.range().end == expr.len();
            }
        }
        false
    }
}

/// Whether a constraint only repeats the `PRIMARY KEY` of an `AUTOINCREMENT` column. Any other
/// primary key of such a table is written too, for the engine to refuse.
fn is_autoincrement_key(table: &Table, constraint: &Constraint) -> bool {
    let ConstraintKind::PrimaryKey(key) = &constraint.rule else {
        return false;
    };
    let mut columns = table.columns.iter();
    let Some(counter) = columns.find(|each| matches!(each.value, Some(ColumnValue::AutoIncrement)))
    else {
        return false;
    };
    key.parts
        .iter()
        .all(|part| matches!(&part.operand, Operand::Column(name) if *name == counter.name))
}

fn foreign_key(key: &ForeignKey) -> String {
    let columns = names(&key.columns);
    let table = &key.table;
    let referenced = names(&key.referenced);
    let on_update = clause(" ON UPDATE ", key.on_update.as_ref());
    let on_delete = clause(" ON DELETE ", key.on_delete.as_ref());
    format!("FOREIGN KEY ({columns}) REFERENCES {table} ({referenced}){on_update}{on_delete}")
}

fn nulls(key: &Key) -> &'static str {
    when(key.nulls_are_equal, " NULLS NOT DISTINCT")
}

fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

fn list<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(", ")
}

fn names(names: &[String]) -> String {
    list(names, |name| quote_name(name))
}
