//! `INSERT`, `UPDATE` and `DELETE` in the `WITH` clause of PostgreSQL's `CREATE TABLE … AS`.
//!
//! Each method gives the columns of `RETURNING`, or `None` for a form that it does not know.

use sqlparser::ast;
use sqlparser::ast::{
    ConflictTarget, FromTable, OnConflictAction, OnInsert, SelectItem, TableFactor, TableObject,
    UpdateTableFromKind,
};

use super::Resolver;
use super::from::{FromClause, Source};
use crate::fingerprint::reader::columns::Columns;
use crate::fingerprint::reader::lookup::Lookup;

impl Resolver<'_> {
    pub(super) fn write(
        &mut self,
        statement: &ast::Statement,
        outer: &[&Source],
    ) -> Option<Columns> {
        match statement {
            ast::Statement::Insert(insert) => self.insert(insert, outer),
            ast::Statement::Update(update) => self.update(update, outer),
            ast::Statement::Delete(delete) => self.delete(delete, outer),
            _ => None,
        }
    }

    fn insert(&mut self, insert: &ast::Insert, outer: &[&Source]) -> Option<Columns> {
        let TableObject::TableName(name) = &insert.table else {
            return None;
        };
        let alias = insert.table_alias.as_ref().map(|alias| &alias.alias);
        let target = self.target(name, alias)?;
        if let Some(source) = &insert.source {
            self.query(source, outer);
        }
        if let Some(OnInsert::OnConflict(conflict)) = &insert.on {
            if let Some(ConflictTarget::Columns { predicate, .. }) = &conflict.conflict_target {
                self.subqueries(predicate);
            }
            if let OnConflictAction::DoUpdate(update) = &conflict.action {
                self.subqueries(&update.assignments);
                self.subqueries(&update.selection);
            }
        }
        Some(self.returning(&insert.returning, &[target], outer))
    }

    fn update(&mut self, update: &ast::Update, outer: &[&Source]) -> Option<Columns> {
        let others = match &update.from {
            Some(UpdateTableFromKind::BeforeSet(from) | UpdateTableFromKind::AfterSet(from)) => {
                &from[..]
            }
            None => &[],
        };
        let sources = self.target_and_others(&update.table.relation, others, outer)?;
        self.subqueries(&update.assignments);
        self.subqueries(&update.selection);
        Some(self.returning(&update.returning, &sources, outer))
    }

    fn delete(&mut self, delete: &ast::Delete, outer: &[&Source]) -> Option<Columns> {
        let (FromTable::WithFromKeyword(tables) | FromTable::WithoutKeyword(tables)) = &delete.from;
        let others = delete.using.as_deref().unwrap_or_default();
        let sources = self.target_and_others(&tables.first()?.relation, others, outer)?;
        self.subqueries(&delete.selection);
        Some(self.returning(&delete.returning, &sources, outer))
    }

    fn target_and_others(
        &mut self,
        table: &TableFactor,
        others: &[ast::TableWithJoins],
        outer: &[&Source],
    ) -> Option<Vec<Source>> {
        let TableFactor::Table { name, alias, .. } = table else {
            return None;
        };
        let mut from = FromClause::default();
        let alias = alias.as_ref().map(|alias| &alias.name);
        from.sources.push(self.target(name, alias)?);
        self.add_tables(others, &mut from, outer);
        Some(from.sources)
    }

    /// The table that a statement writes to. No CTE can hide it, and it does not count as read.
    fn target(&self, name: &ast::ObjectName, alias: Option<&ast::Ident>) -> Option<Source> {
        let written = self.qualified(name)?;
        let columns = match self.model.table(&written) {
            Lookup::Found(table) => self.model.columns(&table),
            Lookup::Doubtful | Lookup::Missing => Columns::unknown(),
        };
        let alias = match alias {
            Some(alias) => self.name(alias),
            None => written.last.name,
        };
        Some(Source::new(Some(alias), columns))
    }

    fn returning(
        &mut self,
        items: &Option<Vec<SelectItem>>,
        sources: &[Source],
        outer: &[&Source],
    ) -> Columns {
        self.results(items.as_deref().unwrap_or_default(), sources, outer)
    }
}
