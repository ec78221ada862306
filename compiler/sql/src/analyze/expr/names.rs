//! What a name in an expression means: a column, a whole row, a variable, or a field of one.

use planc_syntax::diagnostic::join_names;

use crate::analyze::analyzer::{Analyzer, UNCERTAIN, UNTYPED};
use crate::analyze::finding::{Finding, Mistake};
use crate::analyze::journal::Topic;
use crate::analyze::lookup::Lookup;
use crate::analyze::scope::{Place, Resolution};
use crate::analyze::value::{Output, Outputs, Shape, Value};
use crate::ast::{Conflict, Expr, ExprKind, Ident, Range};
use crate::catalog::{Class, Field, Object, Type};

impl Analyzer<'_> {
    pub(super) fn name(&mut self, parts: &[Ident], range: &Range) -> Value {
        let column = self.find_column(parts);
        let Some(variable) = self.find_variable(parts) else {
            return self.column_value(column, parts, range);
        };
        let is_column = matches!(column, Resolution::Column(..) | Resolution::Row(_));
        match self.name_conflict() {
            Conflict::UseColumn if !matches!(column, Resolution::Missing) => {
                return self.column_value(column, parts, range);
            }
            Conflict::Error
                if is_column
                    && self.is_sure_column(&column)
                    && self.has_fields(&variable, parts) =>
            {
                let name = &self.sql[range.clone()];
                let message = format!("`{name}` could be a column or a variable");
                let finding = self.finding(Mistake::AmbiguousColumn, range, message);
                self.report(
                    finding.help("rename the variable, or put the table's name before the column"),
                );
                return Value::unknown(range);
            }
            _ if is_column && !self.has_fields(&variable, parts) => {
                return self.column_value(column, parts, range);
            }
            _ => {}
        }
        self.variable_value(&variable, parts, range)
    }

    fn column_value(&mut self, found: Resolution, parts: &[Ident], range: &Range) -> Value {
        let Some(last) = parts.last() else {
            return Value::unknown(range);
        };
        if let [.., table, _] = parts
            && let Some(place) = self.find_source(&table.name)
        {
            self.refer_to_source(place, table);
        }
        match found {
            Resolution::Column(place, index) => {
                return self.use_column(place, index, &last.range, range);
            }
            Resolution::Row(place) => return self.use_row(place, range),
            Resolution::Alias => {}
            Resolution::Ambiguous(titles) => {
                let message = format!("column `{}` is ambiguous", last.name);
                let finding = self
                    .finding(Mistake::AmbiguousColumn, &last.range, message)
                    .label(format!("{} each have one", join_names(titles, "and")))
                    .help("put a table's name before it");
                self.report(finding);
            }
            Resolution::Uncertain => self.skip(UNCERTAIN),
            Resolution::Missing => match parts {
                [.., table, column] => return self.missing_qualified(table, column, range),
                _ => self.missing_column(last),
            },
        }
        self.note_unknown_expression();
        Value::unknown(range)
    }

    fn missing_column(&mut self, column: &Ident) {
        let name = column.name.as_str();
        // SQLite reads an unknown `"name"` as a string.
        let has_other_meaning =
            self.sql[column.range.clone()].starts_with('"') || ["true", "false"].contains(&name);
        if self.is_sqlite() && has_other_meaning && self.lost_name.as_deref() != Some(name) {
            return;
        }
        let sources: Vec<_> = self
            .visible_sources()
            .map(|(_, source)| source)
            .filter(|source| !source.needs_qualifier && !["", "excluded"].contains(&&*source.title))
            .collect();
        let message = match sources[..] {
            [only] => format!("`{}` has no column `{name}`", only.title),
            [] if self.activation.is_some() => {
                format!("there is no column or variable `{name}` here")
            }
            [] => format!("there is no column `{name}` here"),
            _ => {
                let titles = sources.iter().map(|source| &*source.title);
                format!(
                    "there is no column `{name}` in {}",
                    join_names(titles, "or")
                )
            }
        };
        let mut finding = self.finding(Mistake::UnknownColumn, &column.range, message);
        if column.is_quoted && self.lost_name.is_none() {
            finding = finding.help("text takes single quotes");
        }
        for source in &sources {
            finding = finding.about(Topic::member(Class::Column, &source.title, name));
        }
        let columns = sources.iter().flat_map(|source| &source.columns);
        let known = columns
            .map(|column| &*column.name)
            .chain(self.variable_names());
        let finding = self
            .suggest(finding, name, known)
            .about(Topic::new(Class::Column, name));
        self.report(finding);
    }

    fn missing_qualified(&mut self, table: &Ident, column: &Ident, range: &Range) -> Value {
        let Some(place) = self.require_source(table) else {
            return Value::unknown(range);
        };
        // In PostgreSQL `t.f` may call `f(t)`.
        if self.takes_row(column, &self.source_at(place).row_type()) {
            self.note_unknown_expression();
            self.skip(UNTYPED);
            return Value::unknown(range);
        }
        let source = self.source_at(place);
        let known = source.columns.iter().map(|column| &*column.name);
        self.report(self.no_such_column(&source.title, column, known));
        Value::unknown(range)
    }

    pub fn no_such_column<'n>(
        &self,
        table: &str,
        column: &Ident,
        known: impl IntoIterator<Item = &'n str>,
    ) -> Finding {
        let message = format!("`{table}` has no column `{}`", column.name);
        let finding = self
            .finding(Mistake::UnknownColumn, &column.range, message)
            .about(Topic::member(Class::Column, table, &column.name));
        self.suggest(finding, &column.name, known)
    }

    /// The source that qualifies a column.
    pub fn require_source(&mut self, table: &Ident) -> Option<Place> {
        if let Some(place) = self.find_source(&table.name) {
            return Some(place);
        }
        if self.scopes.iter().any(|scope| scope.has_unread_source) {
            self.skip(UNCERTAIN);
            return None;
        }
        let message = format!("`{}` is not among the tables of this query", table.name);
        let finding = self.finding(Mistake::UnknownTable, &table.range, message);
        let mut sources = self.scopes.iter().flat_map(|scope| &scope.sources);
        let hidden = sources.find(|source| *source.title == *table.name);
        let finding = match hidden.and_then(|source| source.alias.as_deref()) {
            Some(alias) if alias != table.name => {
                finding.help(format!("it goes by `{alias}` here"))
            }
            None if table.name == "old" && self.find_source("new").is_some() => {
                finding.help("an `INSERT` has no `OLD` row")
            }
            None if table.name == "new" && self.find_source("old").is_some() => {
                finding.help("a `DELETE` has no `NEW` row")
            }
            Some(_) => finding.help("this part of the query cannot see it"),
            None => {
                let visible = self.visible_sources();
                let aliases = visible.filter_map(|(_, source)| source.alias.as_deref());
                self.suggest(finding, &table.name, aliases.chain(self.variable_names()))
            }
        };
        self.report(finding);
        None
    }

    /// `t.*` as one value.
    pub(super) fn whole_row(&mut self, parts: &[Ident], range: &Range) -> Value {
        let Some(table) = parts.last() else {
            self.fail(Mistake::Syntax, range, "`*` cannot stand here");
            return Value::unknown(range);
        };
        if self.find_source(&table.name).is_none()
            && let Some(variable) = self.find_variable(parts)
        {
            return self.variable_value(&variable, parts, range);
        }
        match self
            .find_starred(parts)
            .or_else(|| self.require_source(table))
        {
            Some(place) => self.use_row(place, range),
            None => Value::unknown(range),
        }
    }

    /// The columns that `*`, `t.*` or `(row).*` stands for, if the expression is one of those.
    pub fn expand(&mut self, expr: &Expr) -> Option<Outputs> {
        let range = &expr.range;
        let row = match &expr.kind {
            ExprKind::Expand(row) => self.infer(row),
            ExprKind::Star(parts) => match parts.last() {
                None => return Some(self.all_columns(range)),
                Some(table) => match self.find_starred(parts) {
                    Some(place) => {
                        self.refer_to_source(place, table);
                        return Some(self.columns_of_source(place, range));
                    }
                    None => self.whole_row(parts, range),
                },
            },
            _ => return None,
        };
        let Some(fields) = self.db.fields(&row.ty) else {
            if self.is_row_like(&row.ty) {
                self.skip(UNTYPED);
            } else if !row.ty.is_unknown() {
                self.report_not_a_row(&row);
            }
            return Some(Outputs::unknown());
        };
        let columns = fields.iter().map(|field| Output {
            name: Some(field.name.clone()),
            value: field_value(&row, field, range),
        });
        Some(Outputs::exact(columns.collect()))
    }

    pub fn is_row_like(&self, ty: &Type) -> bool {
        ty.is_record() || self.db.is_composite(ty)
    }

    fn report_not_a_row(&mut self, value: &Value) {
        let ty = self.catalog().spell(&value.ty);
        let message = format!("this is `{ty}`, which has no fields");
        self.fail(Mistake::WrongKind, &value.range, message);
    }

    /// `(row).name`. For the whole row of a table, that is the column `table.name` itself.
    pub(super) fn select_field(&mut self, row: &Expr, name: &Ident, range: &Range) -> Value {
        if let ExprKind::Name(parts) | ExprKind::Star(parts) = &row.kind
            && self.find_variable(parts).is_none()
            && matches!(self.find_column(parts), Resolution::Row(_))
        {
            let mut column = parts.clone();
            column.push(name.clone());
            return self.name(&column, range);
        }
        let row = self.infer(row);
        self.field(&row, name, range)
    }

    pub fn field(&mut self, row: &Value, name: &Ident, range: &Range) -> Value {
        if self.db.base_type(&row.ty).is_unknown() {
            return Value::unknown(range);
        }
        let ty = match self.db.row_table(&row.ty).cloned() {
            Some(table) => self.field_of_table(&table, row, name),
            None => self.field_of_record(row, name),
        };
        let field = Field {
            name: name.name.as_str().into(),
            ty,
        };
        field_value(row, &field, range)
    }

    fn field_of_table(&mut self, table: &Object, row: &Value, name: &Ident) -> Type {
        let is_missing = matches!(
            self.find_member(table, Class::Column, &name.name),
            Lookup::Missing
        );
        if is_missing && (self.takes_row(name, &row.ty) || self.system_column(&name.name).is_some())
        {
            self.skip(UNTYPED);
            return Type::Unknown;
        }
        match self.member(table, Class::Column, name) {
            Some(column) => self.type_of_column(table, &column),
            None => Type::Unknown,
        }
    }

    fn field_of_record(&mut self, row: &Value, name: &Ident) -> Type {
        let fields = self.db.fields(&row.ty);
        let mut all = fields.iter().flat_map(|fields| fields.iter());
        if let Some(field) = all.clone().find(|field| *field.name == *name.name) {
            return field.ty.clone();
        }
        if self.takes_row(name, &row.ty) || (fields.is_none() && self.is_row_like(&row.ty)) {
            self.skip(UNTYPED);
        } else if fields.is_none() {
            self.report_not_a_row(row);
        } else {
            let message = format!("this row has no field `{}`", name.name);
            let finding = self.finding(Mistake::UnknownColumn, &name.range, message);
            let known: Vec<&str> = all.by_ref().map(|field| &*field.name).collect();
            self.report(self.suggest(finding, &name.name, known));
        }
        Type::Unknown
    }

    /// A column's type. If that is unknown, the statement is unchecked.
    pub fn type_of_column(&mut self, table: &Object, column: &Object) -> Type {
        let ty = self.db.column_type(table, column);
        self.note_if_untyped(&ty);
        ty
    }

    pub fn note_if_untyped(&mut self, ty: &Type) {
        if ty.is_unknown() && !self.is_sqlite() {
            self.skip(UNTYPED);
        }
    }
}

fn field_value(row: &Value, field: &Field, range: &Range) -> Value {
    Value {
        shape: Shape::of((row.shape, &field.name)),
        ..Value::new(field.ty.clone(), range)
    }
}
