//! The sources that tables and views of the catalog, and those of the engine, offer to a query.

use std::rc::Rc;

use crate::analyze::analyzer::Analyzer;
use crate::analyze::source::{Source, SourceColumn};
use crate::builtins;
use crate::catalog::{Class, Generation, Object, RelationKind, Type};

impl Analyzer<'_> {
    pub fn source_of_table(&self, table: &Rc<Object>) -> Source {
        let mut columns = Vec::new();
        if table.relation_kind() == Some(RelationKind::Sequence) {
            let state = [
                ("last_value", Type::BIGINT),
                ("log_cnt", Type::BIGINT),
                ("is_called", Type::BOOLEAN),
            ];
            columns.extend(state.map(|(name, ty)| SourceColumn::new(name.into(), ty)));
        }
        for column in self.catalog().members(table.id, Class::Column) {
            columns.push(SourceColumn {
                object: Some(column.clone()),
                is_hidden: column
                    .as_column()
                    .is_some_and(|own| own.generation == Generation::Hidden),
                is_doubtful: !self.db.is_sure(column),
                ..SourceColumn::new(column.name.clone(), self.db.column_type(table, column))
            });
        }
        let is_exact = !self.db.may_have_unlisted(table, Class::Column)
            && columns.iter().all(|column| !column.is_doubtful);
        let has_system_columns = table.as_relation().is_some_and(|relation| {
            relation.kind != RelationKind::View && !relation.is_without_rowid
        });
        Source {
            table: Some(table.clone()),
            is_exact,
            ty: Some(Type::defined(table.id)),
            has_system_columns,
            ..Source::new(Some(&table.name), columns)
        }
    }

    pub(super) fn source_of_builtin(&self, relation: &'static builtins::Relation) -> Source {
        let versions = self.db.versions();
        let mut source = Source::new(Some(relation.name), Vec::new());
        for column in &relation.columns {
            if column.versions.intersects(versions) {
                let is_doubtful = !column.versions.includes(versions);
                source.is_exact &= !is_doubtful;
                source.columns.push(SourceColumn {
                    is_doubtful,
                    ..SourceColumn::new(column.name.into(), Type::of_signature(column.ty))
                });
            }
        }
        source.ty = builtins::ty(relation.name).map(|ty| Type::builtin(ty.name));
        source.has_system_columns = !relation.is_view;
        source
    }

    /// The name and the type of a column that the engine gives every table.
    pub fn system_column(&self, name: &str) -> Option<(&'static str, Type)> {
        const POSTGRES: &[(&str, &str)] = &[
            ("cmax", "cid"),
            ("cmin", "cid"),
            ("ctid", "tid"),
            ("tableoid", "oid"),
            ("xmax", "xid"),
            ("xmin", "xid"),
        ];
        const SQLITE: &[(&str, &str)] = &[("_rowid_", ""), ("oid", ""), ("rowid", "")];
        let columns = if self.is_sqlite() { SQLITE } else { POSTGRES };
        let (name, ty) = columns.iter().find(|(own, _)| *own == name)?;
        Some((name, Type::builtin(ty)))
    }
}
