//! Common table expressions.

use super::gives_rows;
use crate::analyze::analyzer::{Analyzer, UNCERTAIN};
use crate::analyze::clause::Clause;
use crate::analyze::finding::Mistake;
use crate::analyze::scope::{CommonTable, State};
use crate::analyze::source::{Source, SourceColumn};
use crate::analyze::value::Outputs;
use crate::ast::{self, Ident, Query, QueryBody, Range, SetOperator, With};
use crate::catalog::Type;

impl Analyzer<'_> {
    /// Adds the tables to the innermost scope.
    pub(super) fn with(&mut self, with: &With) {
        let is_recursive = with.is_recursive || self.is_sqlite();
        for (index, table) in with.tables.iter().enumerate() {
            if with.tables[..index]
                .iter()
                .any(|other| other.name.name == table.name.name)
            {
                let message = format!("this `WITH` has two tables named `{}`", table.name.name);
                self.fail(Mistake::DuplicateAlias, &table.name.range, message);
            }
            if is_recursive {
                self.declare(table);
            }
        }
        for (index, table) in with.tables.iter().enumerate() {
            let known = self.verdict.findings.len();
            let mut source = if is_recursive {
                self.perhaps(|this| this.recursive_table(index, table))
            } else {
                let outputs = self.perhaps(|this| this.query(&table.query));
                self.declare(table);
                self.source_of_common(table, outputs)
            };
            self.add_tracking_columns(table, &mut source);
            let held_findings = if self.is_sqlite() {
                self.verdict.findings.split_off(known)
            } else {
                Vec::new()
            };
            let done = &mut self.scope().common_tables[index];
            done.source = source;
            done.held_findings = held_findings;
            done.state = if gives_rows(&table.query) {
                State::Done
            } else {
                State::Silent
            };
        }
    }

    fn declare(&mut self, table: &ast::CommonTable) {
        self.scope().common_tables.push(CommonTable {
            name: table.name.name.clone(),
            source: Source::unknown(Some(&table.name.name)),
            state: State::Later,
            held_findings: Vec::new(),
        });
    }

    fn source_of_common(&mut self, table: &ast::CommonTable, outputs: Outputs) -> Source {
        let mut source = Source::of_outputs(Some(&table.name.name), outputs);
        self.rename_columns(&mut source, &table.columns);
        source
    }

    /// A table that may read itself: `anchor UNION step`.
    fn recursive_table(&mut self, index: usize, table: &ast::CommonTable) -> Source {
        let scope = self.scopes.len() - 1;
        self.scopes[scope].common_tables[index].state = State::Anchor;
        let query = &table.query;
        let Some((first, rest)) = union_of(query) else {
            let outputs = self.query(query);
            return self.source_of_common(table, outputs);
        };
        // SQLite may have several steps, and PostgreSQL only the last.
        let steps = if self.is_sqlite() { rest.len() } else { 1 };
        let (anchors, steps) = rest.split_at(rest.len() - steps);
        self.in_own_scope(Clause::From, |this| {
            if let Some(with) = &query.with {
                this.with(with);
            }
            let first = this.query(first);
            let anchor = this.set_operations(first, anchors);
            let mut source = this.source_of_common(table, anchor.clone());
            this.add_tracking_columns(table, &mut source);
            let own = &mut this.scopes[scope].common_tables[index];
            own.source = source;
            own.state = State::Recursing(None);

            let all = this.set_operations(anchor.clone(), steps);
            if this.scopes[scope].common_tables[index].state == State::Recursing(None) {
                this.order_results(query, &all);
            } else {
                this.check_step_types(&anchor, &all, &table.name);
            }
            this.quietly(|this| this.source_of_common(table, all))
        })
    }

    fn check_step_types(&mut self, anchor: &Outputs, all: &Outputs, name: &Ident) {
        for (first, overall) in anchor.columns.iter().zip(&all.columns) {
            let ty = first.value.ty.clone().settled();
            if ty.differs_from(&overall.value.ty) && !self.is_sqlite() {
                let wanted = self.catalog().spell(&overall.value.ty);
                let given = self.catalog().spell(&ty);
                let message = format!(
                    "this is `{given}`, and the later rows of `{}` make it `{wanted}`",
                    name.name
                );
                let finding = self.finding(Mistake::TypeMismatch, &first.value.range, message);
                return self.report(finding.help(format!("cast it: `…::{wanted}`")));
            }
        }
    }

    /// The columns of `SEARCH` and `CYCLE`, whose types are not worked out.
    fn add_tracking_columns(&mut self, table: &ast::CommonTable, source: &mut Source) {
        for name in &table.tracked {
            let known = source.columns.iter().map(|column| &*column.name);
            if source.is_exact && known.clone().all(|own| own != name.name) {
                self.report(self.no_such_column(&table.name.name, name, known));
            }
        }
        for name in &table.added {
            if source
                .columns
                .iter()
                .any(|column| *column.name == *name.name)
            {
                let message = format!("`{}` already has a column `{}`", table.name.name, name.name);
                self.fail(Mistake::DuplicateColumn, &name.range, message);
            }
            source.columns.push(SourceColumn {
                // Inside the table's own query, `*` leaves them out.
                is_doubtful: true,
                ..SourceColumn::new(name.name.as_str().into(), Type::Unknown)
            });
        }
        source.is_exact &= table.added.is_empty();
    }

    /// The common table that a bare name means, if there is one.
    pub(super) fn common_table(&mut self, name: &Ident) -> Option<Source> {
        let (scope, index) = self
            .scopes
            .iter()
            .enumerate()
            .rev()
            .find_map(|(scope, own)| {
                let index = own
                    .common_tables
                    .iter()
                    .rposition(|table| table.name == name.name)?;
                Some((scope, index))
            })?;
        let reader = self.scopes.len() - 1;
        let is_in_expression = self.scopes[scope..]
            .iter()
            .any(|scope| scope.clause != Clause::From);
        let table = &mut self.scopes[scope].common_tables[index];
        let source = table.source.clone();
        self.verdict.findings.append(&mut table.held_findings);
        let problem = match table.state {
            State::Done => return Some(source),
            State::Later => {
                self.skip(UNCERTAIN);
                return Some(source);
            }
            State::Silent => "has no `RETURNING`, so it cannot be read",
            State::Anchor => "can read itself only after its last `UNION`",
            State::Recursing(read) => {
                table.state = State::Recursing(Some(reader));
                match read {
                    _ if is_in_expression => "cannot read itself inside a subquery",
                    Some(_) if !self.is_sqlite() => "can read itself only once",
                    _ => return Some(source),
                }
            }
        };
        self.fail(
            Mistake::InvalidQuery,
            &name.range,
            format!("`{}` {problem}", name.name),
        );
        Some(Source::unknown(Some(&name.name)))
    }

    /// Reports aggregates in the innermost query, if it is the step of a recursion.
    pub(super) fn check_recursive_aggregate(&mut self, range: &Range) {
        let reader = self.scopes.len() - 1;
        let mut tables = self.scopes.iter().flat_map(|scope| &scope.common_tables);
        let step = tables.find(|table| table.state == State::Recursing(Some(reader)));
        let Some(name) = step.map(|table| table.name.clone()) else {
            return;
        };
        let scope = self.scope();
        let reads_it = scope
            .sources
            .iter()
            .any(|source| *source.title == *name && source.table.is_none());
        if reads_it && scope.grouping.aggregates > 0 {
            let message =
                format!("the query in which `{name}` reads itself cannot have an aggregate");
            self.fail(Mistake::Grouping, range, message);
        }
    }
}

/// The operands of a query whose last operation is a `UNION`.
fn union_of(query: &Query) -> Option<(&Query, &[(SetOperator, Query)])> {
    let QueryBody::SetOperation { first, rest } = &query.body else {
        return None;
    };
    match rest.last() {
        Some((SetOperator::Union | SetOperator::UnionAll, _)) => Some((first, rest)),
        _ => None,
    }
}
