//! The items of `FROM`.

use std::rc::Rc;

use crate::analyze::analyzer::{Analyzer, Reference, UNCERTAIN, UNREAD, UNTYPED, counted};
use crate::analyze::clause::Clause;
use crate::analyze::expr::label_of;
use crate::analyze::finding::Mistake;
use crate::analyze::source::{Source, SourceColumn};
use crate::ast::{
    AliasColumn, Call, Expr, FromFunction, FromItem, FromKind, Ident, Qualified, Range,
};
use crate::catalog::{Object, RelationKind, Type};

impl Analyzer<'_> {
    /// Adds the items to the innermost scope. Returns the `ON`s that SQLite resolves with `WHERE`.
    pub(super) fn from<'q>(&mut self, items: &'q [FromItem]) -> Vec<&'q Expr> {
        let mut conditions = Vec::new();
        self.in_clause(Clause::From, |this| {
            for item in items {
                this.add_item(item, &mut conditions);
            }
        });
        conditions
    }

    pub(super) fn add_item<'q>(&mut self, item: &'q FromItem, conditions: &mut Vec<&'q Expr>) {
        let source = match &item.kind {
            FromKind::Table { name, sample } => {
                self.infer_all(sample.iter().flatten());
                if sample.is_some() {
                    self.verdict.effects.internals.insert("tablesample");
                }
                self.named_source(name)
            }
            FromKind::Subquery { query, is_lateral } => {
                let scope = self.scope();
                let first = if *is_lateral {
                    scope.first_visible
                } else {
                    scope.sources.len()
                };
                let outputs = self.seeing_from(first, |this| this.query(query));
                let name = item.alias.as_ref().map(|alias| alias.name.as_str());
                Source::of_outputs(name, outputs)
            }
            FromKind::Functions {
                functions,
                has_ordinality,
            } => self.function_source(item, functions, *has_ordinality),
            FromKind::Document {
                name,
                operands,
                columns,
            } => {
                self.infer_all(operands);
                Source::new(Some(name), self.defined_columns(columns))
            }
            FromKind::Join { first, rest } => match self.join(item, first, rest, conditions) {
                Some(source) => source,
                None => return,
            },
            FromKind::Unread => {
                self.skip(UNREAD);
                self.scope().has_unread_source = true;
                Source::unknown(None)
            }
        };
        let source = self.aliased(source, item);
        self.check_unique_name(&source, item);
        self.add_source(source);
    }

    /// A source under the names that follow it.
    fn aliased(&mut self, mut source: Source, item: &FromItem) -> Source {
        if let Some(alias) = &item.alias {
            source = source.named(&alias.name);
        }
        if item.columns.iter().all(|column| column.ty.is_none()) {
            let names: Vec<_> = item
                .columns
                .iter()
                .map(|column| column.name.clone())
                .collect();
            self.rename_columns(&mut source, &names);
        }
        source
    }

    /// Gives the first columns of a source other names.
    pub fn rename_columns(&mut self, source: &mut Source, names: &[Ident]) {
        let Some(last) = names.last() else {
            return;
        };
        let count = source.columns.len();
        let is_wrong = names.len() > count || (self.is_sqlite() && names.len() < count);
        if source.is_exact && is_wrong {
            let message = format!(
                "{} for {}",
                counted(names.len(), "name"),
                counted(count, "column")
            );
            self.fail(Mistake::ValueCount, &last.range, message);
        }
        if !source.is_exact || is_wrong {
            let columns = names
                .iter()
                .map(|name| SourceColumn::new(name.name.as_str().into(), Type::Unknown));
            source.columns = columns.collect();
            source.is_exact = self.is_sqlite();
            source.is_open = !self.is_sqlite();
            return;
        }
        for (column, name) in source.columns.iter_mut().zip(names) {
            column.name = name.name.as_str().into();
        }
        source.is_open &= source.columns.iter().any(|column| column.name.is_empty());
    }

    fn check_unique_name(&mut self, source: &Source, item: &FromItem) {
        let is_aliased = item.alias.is_some();
        let is_same = |other: &Source| match (&source.table, &other.table) {
            // Tables of one name can be told apart by their schemas.
            (Some(one), Some(other)) if !is_aliased => one.id == other.id || one.name != other.name,
            _ => is_aliased || (!source.is_open && !other.is_open),
        };
        let scope = self.scope();
        let mut others = scope.sources.iter().skip(scope.first_rival);
        let is_taken = others
            .any(|other| other.alias == source.alias && !other.needs_qualifier && is_same(other));
        if let Some(alias) = &source.alias
            && is_taken
            && !self.is_sqlite()
        {
            let message = format!("this query has two tables named `{alias}`");
            let range = item
                .alias
                .as_ref()
                .map_or(&item.range, |alias| &alias.range);
            let finding = self.finding(Mistake::DuplicateAlias, range, message);
            self.report(finding.help("give one of them an alias"));
        }
    }

    fn named_source(&mut self, name: &Qualified) -> Source {
        if name.qualifier.is_none() {
            if let Some(source) = self.common_table(&name.last) {
                return source;
            }
            if let Some(table) = self.transition_table(&name.last.name) {
                let mut source = self.source_of_table(&table).named(&name.last.name);
                source.ty = None;
                return source;
            }
        }
        if let Some(source) = self.builtin_source(name) {
            return source;
        }
        let Some(table) = self.relation(name) else {
            return Source::unknown(Some(&name.last.name));
        };
        if matches!(table.relation_kind(), None | Some(RelationKind::Composite)) {
            self.wrong_kind(&table, &name.range(), "table");
            return Source::unknown(Some(&name.last.name));
        }
        self.note_read(&table);
        self.verdict.reads.push(Reference {
            span: self.span(&name.range()),
            range: name.last.range.clone(),
            object: table.clone(),
        });
        self.source_of(&table, &name.range())
    }

    /// A table or a view as a source, at the place where a statement names it.
    pub fn source_of(&mut self, table: &Rc<Object>, range: &Range) -> Source {
        match table.stored_sql() {
            Some(_) => self.sqlite_view(table, range),
            None => self.source_of_table(table),
        }
    }

    /// One of the engine's own tables.
    pub(super) fn builtin_source(&mut self, name: &Qualified) -> Option<Source> {
        if self.is_sqlite() {
            return self.sqlite_table_function(name);
        }
        let relation = self.db.builtin_relation(name)?;
        self.verdict.effects.internals.insert(relation.name);
        self.use_extension(relation.origin);
        self.note_inspection();
        Some(self.source_of_builtin(relation))
    }

    fn function_source(
        &mut self,
        item: &FromItem,
        functions: &[FromFunction],
        has_ordinality: bool,
    ) -> Source {
        let first = functions
            .first()
            .and_then(|function| label_of(&function.call));
        if self.is_sqlite() {
            return self.sqlite_function_source(functions, first);
        }
        let mut source = Source::new(first, Vec::new());
        for function in functions {
            let is_alone = functions.len() == 1;
            let has_list = is_alone && item.columns.iter().any(|column| column.ty.is_some());
            let list = if has_list {
                &item.columns
            } else {
                &function.columns
            };
            let alias = if is_alone { item.alias.as_ref() } else { None };
            self.add_function(
                function,
                list,
                alias.map(|alias| alias.name.as_str()),
                &mut source,
            );
        }
        if functions.len() > 1 || has_ordinality {
            source.ty = None;
        }
        if has_ordinality {
            source
                .columns
                .push(SourceColumn::new("ordinality".into(), Type::BIGINT));
        }
        source
    }

    /// Adds the columns of one function. `list` defines them if the function returns a bare record.
    fn add_function(
        &mut self,
        function: &FromFunction,
        list: &[AliasColumn],
        alias: Option<&str>,
        source: &mut Source,
    ) {
        let range = &function.call.range;
        let label = label_of(&function.call).unwrap_or_default();
        let (ty, outputs) = match function.call.as_call() {
            Some(call) if Self::is_multiple_unnest(call) => return self.add_unnested(call, source),
            Some(call) => {
                let resolved = self.function_call(call, range);
                (
                    resolved.value.ty,
                    resolved.callee.map(|callee| callee.outputs()),
                )
            }
            None => (self.infer(&function.call).ty, None),
        };
        source.ty = Some(ty.clone());
        if !list.is_empty() {
            let has_own_columns =
                outputs.is_some_and(|outputs| !outputs.is_empty()) || !ty.is_record();
            if has_own_columns && !ty.is_unknown() {
                let message = "only a function that returns a bare `record` takes a list of \
                    columns with types";
                self.fail(Mistake::InvalidQuery, &list[0].name.range, message);
            }
            source.ty = None;
            return source.columns.extend(self.defined_columns(list));
        }
        if let Some(table) = self.db.row_table(&ty).cloned() {
            let of_table = self.source_of_table(&table);
            source.is_exact &= of_table.is_exact;
            source.is_open |= !of_table.is_exact;
            source.columns.extend(of_table.columns);
        } else if let Some(fields) = self.db.fields(&ty) {
            source
                .columns
                .extend(Source::of_fields(label, &fields).columns);
        } else if ty.is_unknown() || self.is_row_like(&ty) {
            if ty == Type::RECORD && outputs.is_some() {
                let message = format!(
                    "`{label}` returns a bare `record`, so it needs a list of columns with types"
                );
                self.fail(Mistake::InvalidQuery, range, message);
            }
            source.is_exact = false;
            source.is_open = true;
        } else {
            // A lone `OUT` parameter names the column, if it has a name.
            let output = outputs
                .into_iter()
                .flatten()
                .next()
                .map(|output| output.name);
            let name = output.filter(|name| &**name != "column1" && !name.is_empty());
            let name = name.unwrap_or_else(|| alias.unwrap_or(label).into());
            source.columns.push(SourceColumn::new(name, ty.settled()));
        }
    }

    /// `unnest(a, b)`, which is `ROWS FROM (unnest(a), unnest(b))`.
    fn add_unnested(&mut self, call: &Call, source: &mut Source) {
        self.verdict.effects.functions.insert("unnest");
        for array in self.infer_all(call.arguments.iter().map(|argument| &argument.value)) {
            let element = self.db.base_type(&array.ty).element();
            match element.filter(|element| !self.is_row_like(element)) {
                Some(element) => source
                    .columns
                    .push(SourceColumn::new("unnest".into(), element)),
                None => {
                    self.skip(UNTYPED);
                    source.is_exact = false;
                    source.is_open = true;
                }
            }
        }
    }

    fn sqlite_function_source(&mut self, functions: &[FromFunction], name: Option<&str>) -> Source {
        let Some(call) = functions
            .first()
            .and_then(|function| function.call.as_call())
        else {
            self.skip(UNREAD);
            return Source::unknown(name);
        };
        // Its arguments may use the columns of a later table too, so a miss is no mistake.
        let known = self.verdict.findings.len();
        self.infer_all(call.arguments.iter().map(|argument| &argument.value));
        if self.verdict.findings.len() > known {
            self.verdict.findings.truncate(known);
            self.skip(UNCERTAIN);
        }
        if let Some(source) = self.sqlite_table_function(&call.name) {
            return source;
        }
        // A virtual table, or a function of an extension.
        self.skip(UNCERTAIN);
        Source::unknown(name)
    }

    fn defined_columns(&mut self, list: &[AliasColumn]) -> Vec<SourceColumn> {
        let mut columns = Vec::new();
        for column in list {
            let ty = column
                .ty
                .as_ref()
                .map_or(Type::INTEGER, |ty| self.resolve_type(ty));
            columns.push(SourceColumn::new(column.name.name.as_str().into(), ty));
        }
        columns
    }
}
