//! Tables, with their columns, indexes and constraints, as Ptah renders them.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::{Builder, Entry, clause};
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::Engine;
use crate::schema::*;
use crate::source::Span;
use crate::syntax::sql::{Cursor, Kind, quote_name, quote_text, tokens};

type Tables = BTreeMap<Name, Table>;

impl Builder<'_> {
    pub(super) fn tables(&mut self, entries: &[Entry]) {
        let of = |kind: &'static str| entries.iter().filter(move |entry| entry.kind == kind);
        let mut enums = HashMap::new();
        for entry in of("enum") {
            let Some((written, _)) = self.require(entry, "name").zip(self.require(entry, "values")) else {
                continue;
            };
            let made = Enum {
                name: self.name(written, None),
                span: entry.span,
                values: entry.list("values"),
                comment: None,
            };
            if let Some(first) =
                enums.insert(written, made).filter(|first| first.values != entry.list("values"))
            {
                self.duplicate(entry, written, first.span);
            }
        }
        let mut tables = Tables::new();
        for entry in of("table") {
            let Some(written) = self.require(entry, "name") else { continue };
            let mut table = Table::new(self.name(written, entry.get("schema")), entry.span, TableKind::Table);
            (table.options.is_strict, table.options.is_without_rowid) =
                (entry.flag("strict"), entry.flag("without_rowid"));
            table.comment = entry.get("comment").map(String::from);
            table.constraints.extend(
                entry
                    .list("checks")
                    .into_iter()
                    .map(|check| constraint(None, entry.span, Rule::Check(check))),
            );
            self.warn_if_set(entry, "custom");
            tables
                .insert(table.name.clone(), table)
                .inspect(|first| self.duplicate(entry, written, first.span));
        }
        for entry in of("field") {
            self.owner(entry, &mut tables).and_then(|table| self.column(entry, table, &enums));
        }
        for entry in of("table").filter(|entry| entry.get("primary_key").is_some()) {
            if let Some(table) =
                entry.get("name").and_then(|name| tables.get_mut(&self.name(name, entry.get("schema"))))
            {
                let key = self.key(entry, "primary_key", table);
                set_primary_key(table, constraint(None, entry.span, Rule::PrimaryKey(key)));
            }
        }
        for entry in of("index") {
            self.owner(entry, &mut tables).and_then(|table| self.index(entry, table));
        }
        for entry in of("constraint") {
            self.owner(entry, &mut tables).and_then(|table| self.constraint(entry, table));
        }
        self.link(&mut tables);
        let schema = &mut self.blueprint.schema;
        schema.enums.extend(
            enums
                .into_values()
                .filter(|_| self.engine == Engine::Postgres)
                .map(|made| (made.name.clone(), made)),
        );
        schema.tables.extend(tables.into_iter().map(|(name, table)| (name, Rc::new(table))));
        let names = schema
            .tables
            .values()
            .map(|table| (&table.name, table.span))
            .chain(schema.enums.values().map(|made| (&made.name, made.span)));
        let namespaces: Vec<_> =
            names.filter_map(|(name, span)| Some((name.namespace.clone()?, span))).collect();
        namespaces.into_iter().for_each(|(name, span)| self.namespace(&name, span, None));
    }

    pub(super) fn namespace(&mut self, name: &str, span: Span, comment: Option<&str>) {
        let is_own = self.engine == Engine::Sqlite && ["main", "public"].contains(&name);
        if !is_own && !self.refuse_on_sqlite(span, "schemas but its own") {
            let namespace = self.blueprint.schema.namespaces.entry(name.into()).or_insert(Namespace {
                name: name.into(),
                span,
                comment: None,
            });
            namespace.comment = comment.map(String::from).or(namespace.comment.take());
        }
    }

    pub(super) fn duplicate(&self, entry: &Entry, name: &str, first: Span) {
        let error = Diagnostic::error(
            Code::Duplicate,
            entry.span,
            format!("{} `{name}` is declared twice", entry.kind),
        );
        self.session.report(error.related(first, "first declared here"));
    }

    fn warn_if_set(&self, entry: &Entry, key: &str) {
        let warning = || {
            Diagnostic::warning(
                Code::InactiveDirective,
                entry.span_of(key),
                format!("Ptah makes nothing of `{key}`, and neither does planc"),
            )
        };
        entry.get(key).inspect(|_| self.session.report(warning()));
    }

    /// The full name of a declared table. With no schema, it may lie in any, if only one has it.
    pub(super) fn find<'t>(
        &self,
        written: &Name,
        span: Span,
        declared: impl Iterator<Item = &'t Name> + Clone,
    ) -> Option<Name> {
        let schema = |name: &Name| name.namespace.clone().unwrap_or("public".into());
        let namesakes: Vec<&Name> = declared.clone().filter(|name| name.name == written.name).collect();
        let only = || namesakes.first().filter(|_| namesakes.len() == 1 && written.namespace.is_none());
        let found = namesakes
            .iter()
            .find(|name| schema(name) == schema(written))
            .or_else(only)
            .map(|name| (*name).clone());
        self.session.accept(found.ok_or_else(|| {
            let error = Diagnostic::error(
                Code::UnknownReference,
                span,
                format!("the schema declares no table {}", written.to_string().replace('"', "`")),
            );
            error.suggest(&written.name, declared.map(|name| name.name.as_str()))
        }))
    }

    fn resolve(&self, written: &Name, span: Span, tables: &Tables) -> Option<Name> {
        if tables.contains_key(written) {
            Some(written.clone())
        } else {
            self.find(written, span, tables.keys())
        }
    }

    fn owner<'t>(&self, entry: &Entry, tables: &'t mut Tables) -> Option<&'t mut Table> {
        let name =
            self.resolve(&self.name(self.require(entry, "table")?, None), entry.span_of("table"), tables)?;
        tables.get_mut(&name)
    }

    fn column(&self, entry: &Entry, table: &mut Table, enums: &HashMap<&str, Enum>) -> Option<()> {
        let ((name, written), span) =
            (self.require(entry, "name").zip(self.require(entry, "type"))?, entry.span);
        table.column(name).inspect(|first| self.duplicate(entry, name, first.span));
        self.warn_if_set(entry, "unique_expr");
        let (is_sqlite, is_primary) = (self.engine == Engine::Sqlite, entry.flag("primary"));
        let (element, dimensions) = written.split_at(written.find('[').unwrap_or(written.len()));
        let (declared, mut check) = (enums.get(element), entry.get("check").map(String::from));
        let ty = match declared {
            Some(made) if !is_sqlite => format!("{}{dimensions}", made.name),
            Some(made) => {
                let values = made.values.iter().map(|value| quote_text(value)).collect::<Vec<_>>().join(", ");
                let listed = dimensions.is_empty().then(|| format!("{} IN ({values})", quote_name(name)));
                check = [check.map(|own| format!("({own})")), listed]
                    .into_iter()
                    .flatten()
                    .reduce(|own, listed| format!("{own} AND {listed}"));
                "TEXT".into()
            }
            None => map_type(written, self.engine),
        };
        let is_identity =
            entry.attributes.iter().any(|attribute| attribute.key.value.starts_with("identity_"));
        let increments = entry.flag("auto_increment") || is_identity;
        let value = match entry.get("generated") {
            Some(expr) => {
                let is_stored = entry.flag("stored")
                    || entry
                        .get("generated_kind")
                        .map_or(!is_sqlite, |kind| kind.eq_ignore_ascii_case("stored"));
                Some(ColumnValue::Generated { expr: expr.into(), is_stored })
            }
            None if increments && is_sqlite && !is_primary => {
                self.refuse_on_sqlite(span, "auto-increment outside the primary key");
                None
            }
            None if increments && is_sqlite => Some(ColumnValue::AutoIncrement),
            None if is_identity && !written.to_lowercase().contains("serial") => {
                let options = clause("START WITH ", entry.get("identity_start"))
                    + &clause(" INCREMENT BY ", entry.get("identity_increment"));
                let is_always =
                    entry.get("identity_generation").is_some_and(|mode| mode.eq_ignore_ascii_case("always"));
                Some(ColumnValue::Identity {
                    is_always,
                    options: entry.get("identity_options").map_or(options, String::from),
                })
            }
            None => self.default(entry).map(ColumnValue::Default),
        };
        // SQLite allows `AUTOINCREMENT` on no other type.
        let ty = if matches!(value, Some(ColumnValue::AutoIncrement)) { "INTEGER".into() } else { ty };
        let is_never_null = entry.flag("not_null")
            || !is_sqlite && (is_primary || is_identity || ty.to_lowercase().ends_with("serial"));
        let (collation, comment) =
            (entry.get("collate").map(String::from), entry.get("comment").map(String::from));
        table.columns.push(Column {
            is_nullable: !is_never_null,
            value,
            collation,
            comment,
            ..Column::new(name.into(), span, ty)
        });

        let own_key = || Key { parts: vec![KeyPart::column(name.into())], ..Key::default() };
        match table
            .constraints
            .iter_mut()
            .find_map(|known| if let Rule::PrimaryKey(key) = &mut known.rule { Some(key) } else { None })
        {
            _ if !is_primary => {}
            Some(key) => key.parts.extend(own_key().parts),
            None => table.constraints.push(constraint(None, span, Rule::PrimaryKey(own_key()))),
        }
        table.constraints.extend(
            (entry.flag("unique") && !is_primary).then(|| constraint(None, span, Rule::Unique(own_key()))),
        );
        table
            .constraints
            .extend(check.map(|check| constraint(entry.get("check_name"), span, Rule::Check(check))));
        if let Some(target) = entry.get("foreign") {
            let (parent, column) = target
                .split_once('(')
                .map_or((target, "id"), |(parent, rest)| (parent, rest.trim_end_matches(')')));
            let key = self.foreign_key(entry, vec![name.into()], parent.trim(), vec![column.trim().into()]);
            let label = format!("fk_{}_{name}", table.name.name).to_lowercase();
            table.constraints.push(constraint(
                entry.get("foreign_key_name").or(Some(&label)),
                entry.span_of("foreign"),
                key,
            ));
        }
        Some(())
    }

    /// A literal is always a string, which the engine converts if it can.
    pub(super) fn default(&self, entry: &Entry) -> Option<String> {
        let is_quoted = |text: &str| {
            tokens(text, self.engine)
                .next()
                .is_some_and(|token| token.kind == Kind::String && token.text == text)
        };
        let literal =
            entry.get("default").map(|text| if is_quoted(text) { text.into() } else { quote_text(text) });
        literal.or(entry.get("default_expr").map(String::from))
    }

    fn foreign_key(
        &self,
        entry: &Entry,
        columns: Vec<String>,
        parent: &str,
        referenced: Vec<String>,
    ) -> Rule {
        let action = |key| {
            const ACTIONS: [&str; 5] = ["NO ACTION", "RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT"];
            let action = entry.get(key)?.to_uppercase().replace('_', " ");
            let unknown = || {
                Diagnostic::error(
                    Code::InvalidValue,
                    entry.span_of(key),
                    format!("there is no action `{action}`"),
                )
                .suggest(&action, ACTIONS)
            };
            self.session
                .accept(ACTIONS.contains(&action.as_str()).then(|| action.clone()).ok_or_else(unknown))
        };
        let (on_update, on_delete) = (action("on_update"), action("on_delete"));
        Rule::ForeignKey(ForeignKey {
            columns,
            table: self.name(parent, None),
            referenced,
            matching: None,
            on_update,
            on_delete,
        })
    }

    fn check_columns(&self, columns: &[String], table: &Table, span: Span) {
        for name in columns.iter().filter(|name| table.column(name).is_none()) {
            let error = Diagnostic::error(
                Code::UnknownReference,
                span,
                format!("table `{}` has no column `{name}`", table.name.name),
            );
            self.session.report(error.suggest(name, table.columns.iter().map(|column| column.name.as_str())));
        }
    }

    /// A part may be an expression, or a column and an order.
    fn key(&self, entry: &Entry, attribute: &str, table: &Table) -> Key {
        self.require(entry, attribute);
        let is_postgres = self.engine == Engine::Postgres;
        let part = |written: String| {
            let (name, order) = written
                .split_once(' ')
                .filter(|_| table.column(&written).is_none())
                .unwrap_or((&written, ""));
            let class = entry.get("ops").filter(|_| is_postgres).map(String::from);
            if written.contains('(') && table.column(&written).is_none() {
                return KeyPart { operand: Operand::Expression(written), modifiers: Vec::from_iter(class) };
            }
            self.check_columns(&[name.into()], table, entry.span_of(attribute));
            KeyPart {
                modifiers: class.into_iter().chain([order.into()]).collect(),
                ..KeyPart::column(name.into())
            }
        };
        let include = if is_postgres { entry.list("include") } else { Vec::new() };
        self.check_columns(&include, table, entry.span_of("include"));
        let nulls_are_equal = entry.get("nulls_distinct") == Some("false")
            && !self.refuse_on_sqlite(entry.span_of("nulls_distinct"), "`NULLS NOT DISTINCT`");
        Key {
            parts: entry.list(attribute).into_iter().map(part).collect(),
            include,
            nulls_are_equal,
            predicate: entry.get("condition").map(String::from),
            ..Key::default()
        }
    }

    fn index(&self, entry: &Entry, table: &mut Table) -> Option<()> {
        let method = entry
            .get("type")
            .filter(|_| self.engine == Engine::Postgres)
            .map(|method| quote_name(&method.to_lowercase()));
        let key = Key { method, ..self.key(entry, "columns", table) };
        let name = entry.get("name").map_or_else(|| table.implicit_index_name(&key, 0), String::from);
        table
            .indexes
            .iter()
            .find(|first| first.name == name)
            .inspect(|first| self.duplicate(entry, &name, first.span));
        let comment = entry.get("comment").map(String::from);
        table.indexes.push(Index {
            name,
            is_name_implicit: false,
            span: entry.span,
            is_unique: entry.flag("unique"),
            key,
            comment,
        });
        Some(())
    }

    fn constraint(&self, entry: &Entry, table: &mut Table) -> Option<()> {
        let rule = match self.require(entry, "type")?.to_uppercase().replace('_', " ").as_str() {
            "CHECK" => Rule::Check(self.require(entry, "check")?.into()),
            "UNIQUE" => Rule::Unique(self.key(entry, "columns", table)),
            "PRIMARY KEY" => Rule::PrimaryKey(self.key(entry, "columns", table)),
            "FOREIGN KEY" => {
                let attribute =
                    if entry.get("foreign_columns").is_some() { "foreign_columns" } else { "foreign_column" };
                self.require(entry, attribute).and(self.require(entry, "columns"))?;
                self.check_columns(&entry.list("columns"), table, entry.span_of("columns"));
                self.foreign_key(
                    entry,
                    entry.list("columns"),
                    self.require(entry, "foreign_table")?,
                    entry.list(attribute),
                )
            }
            "EXCLUDE" if self.refuse_on_sqlite(entry.span, "exclusion constraints") => return None,
            "EXCLUDE" => {
                let (method, elements) = self.require(entry, "using").zip(self.require(entry, "elements"))?;
                let all: Vec<_> = tokens(elements, self.engine).collect();
                let part = |mut element: Cursor<'_>| {
                    let operand = Operand::Expression(elements[element.until(&["with"]).range()].into());
                    KeyPart { operand, modifiers: vec![elements[element.range()].into()] }
                };
                let parts = Cursor::new(&all, self.engine).items().map(part).collect();
                Rule::Exclude(Key {
                    parts,
                    method: Some(method.into()),
                    predicate: entry.get("condition").map(String::from),
                    ..Key::default()
                })
            }
            other => {
                let error = Diagnostic::error(
                    Code::InvalidValue,
                    entry.span_of("type"),
                    format!("there is no constraint of type `{other}`"),
                );
                self.session.report(
                    error.help("expected `CHECK`, `UNIQUE`, `PRIMARY KEY`, `FOREIGN KEY` or `EXCLUDE`"),
                );
                return None;
            }
        };
        let made = Constraint {
            comment: entry.get("comment").map(String::from),
            ..constraint(entry.get("name"), entry.span, rule)
        };
        if matches!(made.rule, Rule::PrimaryKey(_)) {
            set_primary_key(table, made)
        } else {
            table.constraints.push(made)
        }
        Some(())
    }

    /// Finds the other end of each foreign key.
    fn link(&self, tables: &mut Tables) {
        let declared = tables.clone();
        for Constraint { rule, span, .. } in tables.values_mut().flat_map(|table| &mut table.constraints) {
            if let Rule::ForeignKey(key) = rule
                && let Some(parent) = self.resolve(&key.table, *span, &declared)
            {
                self.check_columns(&key.referenced, &declared[&parent], *span);
                key.table = parent;
            }
        }
    }
}

fn constraint(name: Option<&str>, span: Span, rule: Rule) -> Constraint {
    Constraint {
        name: name.map(String::from),
        is_name_implicit: false,
        span,
        rule,
        extras: Vec::new(),
        comment: None,
    }
}

fn set_primary_key(table: &mut Table, key: Constraint) {
    table.constraints.retain(|known| !matches!(known.rule, Rule::PrimaryKey(_)));
    table.constraints.push(key);
}

fn map_type(written: &str, engine: Engine) -> String {
    let base = written.split('(').next().unwrap_or_default().trim().to_uppercase();
    match (engine, base.as_str()) {
        (Engine::Postgres, "AUTO_INCREMENT") => "SERIAL",
        (Engine::Postgres, "BIGINT AUTO_INCREMENT") => "BIGSERIAL",
        (Engine::Postgres, _) => written,
        (_, "BOOLEAN" | "BOOL" | "SERIAL" | "BIGSERIAL" | "SMALLSERIAL" | "AUTO_INCREMENT") => "INTEGER",
        (_, "VARCHAR" | "CHARACTER VARYING" | "CHAR" | "CHARACTER" | "TEXT" | "CITEXT" | "ENUM") => "TEXT",
        (_, "BYTEA" | "BLOB") => "BLOB",
        (_, "DOUBLE PRECISION") => "REAL",
        _ => written,
    }
    .into()
}
