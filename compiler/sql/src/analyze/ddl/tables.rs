//! `CREATE TABLE`, `CREATE SEQUENCE` and SQLite's `CREATE VIRTUAL TABLE`.

use std::rc::Rc;

use crate::analyze::analyzer::{Analyzer, Reach, UNCERTAIN};
use crate::analyze::changes::Claim;
use crate::analyze::finding::Mistake;
use crate::analyze::lookup::Lookup;
use crate::ast::{
    CreateSequence, CreateTable, Ident, NewRelation, Persistence, Qualified, TableElement, TypeName,
};
use crate::catalog::{
    Class, Column, Definition, Dependency, Generation, Id, Object, Relation, RelationKind, Type,
    TypeForm,
};

impl Analyzer<'_> {
    /// Makes a relation that has no columns yet, and has `fill` follow the rest of its definition.
    pub fn create_relation(
        &mut self,
        new: &NewRelation,
        mut relation: Relation,
        fill: impl FnOnce(&mut Self, &Rc<Object>) -> Option<()>,
    ) -> Option<()> {
        let name = &new.name.last;
        let schema = self.home_of(&new.name, relation.persistence);
        if schema == self.db.temporary_schema {
            relation.persistence = Persistence::Temporary;
        }
        if new.drops_on_commit && !relation.is_temporary() && !self.is_home_unknown(&new.name) {
            self.refuse(
                &name.range,
                "only a temporary table can be `ON COMMIT DROP`",
            );
        }
        let claim = self.claim_relation(schema, &new.name, new.if_not_exists);
        if claim == Claim::Taken {
            // After a mistake, either definition may be the one that the later SQL is meant for.
            return if new.if_not_exists { Some(()) } else { None };
        }
        let mut draft = self.draft(
            schema,
            &name.name,
            &name.range,
            Definition::Relation(relation),
        );
        draft.is_doubtful = self.is_home_unknown(&new.name);
        draft.is_open = claim == Claim::Contested;
        let table = self.create(draft);
        if new.drops_on_commit {
            self.db.session.passing_tables.push(table.id);
        }
        // If the table is there already, the engine does not look at the rest.
        let followed = if claim == Claim::Contested && new.if_not_exists {
            self.skip(UNCERTAIN);
            self.with_reach(Reach::Guarded, |this| fill(this, &table))
        } else {
            fill(self, &table)
        };
        if followed.is_none() {
            self.edit(table.id, |table| table.is_open = true);
        }
        Some(())
    }

    fn claim_relation(&mut self, schema: Id, written: &Qualified, may_exist: bool) -> Claim {
        let claim = self.claim(schema, Class::Relation, &written.last, may_exist);
        if claim != Claim::Free {
            return claim;
        }
        // The table's rows need a type of its name, to which a shell gives way.
        if let Some(shell) = self.catalog().find(schema, Class::Type, &written.last.name)
            && matches!(shell.as_type(), Some(TypeForm::Shell))
        {
            self.mark_doubtful(shell.id);
        }
        self.claim(schema, Class::Type, &written.last, false);
        let uncertainty = &self.db.uncertainty;
        if may_exist && (uncertainty.is_opaque() || uncertainty.spells(&written.last.name)) {
            Claim::Contested
        } else {
            Claim::Free
        }
    }

    pub(super) fn create_table(&mut self, definition: &CreateTable) -> Option<()> {
        let kind = if definition.is_foreign {
            RelationKind::ForeignTable
        } else {
            RelationKind::Table
        };
        let relation = Relation {
            is_strict: definition.is_strict,
            is_without_rowid: definition.is_without_rowid,
            ..Relation::new(kind, definition.relation.persistence)
        };
        // These are looked up before the table exists, since it may hide them.
        let mut names = definition.inherits.iter().collect::<Vec<_>>();
        names.extend(definition.partition_of.iter().map(|(parent, _)| parent));
        let may_stop = definition.relation.if_not_exists
            && !matches!(
                self.db.find(Class::Relation, &definition.relation.name),
                Lookup::Missing
            );
        let reach = if may_stop {
            Reach::Guarded
        } else {
            Reach::Surely
        };
        let (parents, sources) = self.with_reach(reach, |this| {
            let parents: Vec<_> = names.iter().map(|name| this.relation(name)).collect();
            (parents, this.like_sources(definition))
        });
        self.create_relation(&definition.relation, relation, |this, table| {
            let mut is_whole = true;
            for (parent, name) in parents.iter().zip(names) {
                match parent {
                    Some(parent) => {
                        this.inherit_at_creation(table, parent, definition, &name.range())
                    }
                    None => is_whole = false,
                }
            }
            if let Some(ty) = &definition.of_type {
                is_whole &= this.take_columns_of_type(table, ty).is_some();
            }
            if !is_whole || sources.iter().any(Option::is_none) {
                this.edit(table.id, |table| table.is_open = true);
            }
            this.table_body(table.id, definition, sources)
        })
    }

    fn like_sources(&mut self, definition: &CreateTable) -> Vec<Option<Rc<Object>>> {
        let mut sources = Vec::new();
        for element in &definition.elements {
            if let TableElement::Like { source, .. } = element {
                sources.push(self.relation(source));
            }
        }
        sources
    }

    fn table_body(
        &mut self,
        id: Id,
        definition: &CreateTable,
        sources: Vec<Option<Rc<Object>>>,
    ) -> Option<()> {
        let table = self.object(id)?;
        let mut sources = sources.into_iter();
        let mut declared = Vec::new();
        let mut constraints = Vec::new();
        for element in &definition.elements {
            match element {
                TableElement::Like { source, including } => {
                    if let Some(found) = sources.next().flatten() {
                        self.copy_columns(&table, &found, including, &source.last);
                    }
                }
                TableElement::Column(column) => {
                    let others = declared.iter().map(|(id, _)| *id).collect::<Vec<Id>>();
                    if let Some(id) = self.declare_column(&table, column, &others) {
                        declared.push((id, column));
                    }
                    constraints.extend(&column.constraints);
                }
            }
        }
        for (column, definition) in declared {
            self.give_values(&table, column, definition);
        }
        self.check_generated_columns(table.id);
        if let Some(key) = &definition.partition_by {
            self.partition_by(&table, key, !definition.inherits.is_empty());
        }
        if let Some((_, bound)) = &definition.partition_of
            && let Some(parent) = table.parents().first().and_then(|id| self.object(*id))
        {
            self.give_bound(&table, &parent, bound);
        }
        constraints.extend(&definition.constraints);
        self.add_constraints(table.id, constraints, false);
        if self.is_sqlite() {
            self.check_sqlite_table(table.id, definition);
        }
        Some(())
    }

    /// `OF type`
    fn take_columns_of_type(&mut self, table: &Object, written: &TypeName) -> Option<()> {
        let ty = self.composite_type(written)?;
        self.edit_relation(table.id, |table| table.of_type = Some(ty.id));
        self.depend(table.id, ty.id, Dependency::Normal);
        let name = Ident {
            name: String::new(),
            is_quoted: false,
            range: written.range.clone(),
        };
        self.copy_columns(table, &ty, &[], &name);
        Some(())
    }

    pub(super) fn composite_type(&mut self, written: &TypeName) -> Option<Rc<Object>> {
        let ty = self.resolve_type(written);
        match self.db.type_object(&ty).cloned() {
            Some(object) if object.relation_kind() == Some(RelationKind::Composite) => {
                return Some(object);
            }
            _ if ty.is_unknown() => {}
            _ => {
                let message = format!("`{}` is not a composite type", self.catalog().spell(&ty));
                self.fail(Mistake::WrongKind, &written.range, message);
            }
        }
        None
    }

    /// `LIKE source`, which is named at `place`.
    fn copy_columns(
        &mut self,
        table: &Object,
        source: &Rc<Object>,
        including: &[&str],
        place: &Ident,
    ) {
        if matches!(source.relation_kind(), None | Some(RelationKind::Sequence)) {
            self.wrong_kind(source, &place.range, "table");
        }
        if !self.db.has_exact_columns(source) {
            self.edit(table.id, |table| table.is_open = true);
        }
        if including.contains(&"indexes") || including.contains(&"constraints") {
            self.edit_relation(table.id, |table| table.has_copied_members = true);
            self.db.uncertainty.has_generated_names = true;
        }
        let originals: Vec<Rc<Object>> = self
            .catalog()
            .members(source.id, Class::Column)
            .cloned()
            .collect();
        for original in originals {
            let Some(column) = original.as_column() else {
                continue;
            };
            let generation = match column.generation {
                Generation::Computed if including.contains(&"generated") => column.generation,
                Generation::Identity { .. } if including.contains(&"identity") => column.generation,
                _ => Generation::None,
            };
            let copy = Column {
                ty: self.db.column_type(source, &original),
                generation,
                inherited: 0,
                is_local: true,
                ..column.clone()
            };
            let name = Ident {
                name: original.name.to_string(),
                ..place.clone()
            };
            let Some(id) = self.merge_column(table, &name, copy, &[]) else {
                continue;
            };
            if let Some(constraint) = self.not_null_constraint(original.id) {
                let name = Ident {
                    name: self.catalog().name_of(constraint).to_owned(),
                    ..place.clone()
                };
                self.set_not_null(table, id, Some(&name), &place.range);
            }
            if including.contains(&"defaults") {
                self.copy_default(original.id, id);
            }
            if matches!(generation, Generation::Identity { .. }) {
                self.add_sequence(table, id, None, &place.range, Dependency::Internal);
            }
            if !self.db.has_sure_properties(&original) {
                self.mark_doubtful(id);
            }
        }
    }

    pub(super) fn create_sequence(&mut self, sequence: &CreateSequence) -> Option<()> {
        let relation = Relation::new(RelationKind::Sequence, sequence.relation.persistence);
        self.create_relation(&sequence.relation, relation, |this, object| {
            if let Some(written) = &sequence.ty {
                let ty = this.resolve_type(written);
                if !is_integer(&ty) {
                    this.refuse(
                        &written.range,
                        "a sequence's type must be `smallint`, `integer` or `bigint`",
                    );
                }
            }
            this.own_sequence(object, sequence.owned_by.as_ref());
            Some(())
        })
    }

    /// `OWNED BY`, which makes a sequence go with a column.
    pub(super) fn own_sequence(&mut self, sequence: &Object, owner: Option<&(Qualified, Ident)>) {
        self.db
            .catalog
            .release_all(sequence.id, Dependency::Automatic);
        let Some((table, column)) = owner else {
            return;
        };
        let found = self.relation(table);
        match found
            .as_ref()
            .and_then(|found| self.member(found, Class::Column, column))
        {
            Some(column) => self.depend(sequence.id, column.id, Dependency::Automatic),
            None => self.mark_doubtful(sequence.id),
        }
        if let Some(found) =
            found.filter(|found| found.parent != sequence.parent && self.db.is_sure(sequence))
        {
            self.refuse_given(
                &found,
                &table.range(),
                "a sequence must be in the schema of its table",
            );
        }
    }

    pub(super) fn create_virtual_table(
        &mut self,
        new: &NewRelation,
        module: &Ident,
        arguments: &[Ident],
    ) -> Option<()> {
        let relation = Relation::new(RelationKind::VirtualTable, new.persistence);
        self.create_relation(new, relation, |this, table| {
            let hidden: &[&str] = match module.name.as_str() {
                "fts5" => &["rank", &table.name],
                "fts3" | "fts4" if !arguments.is_empty() => &["docid", &table.name],
                "rtree" | "rtree_i32" => &[],
                _ => return None,
            };
            let declared = arguments.iter().map(|argument| argument.name.as_str());
            for (index, name) in declared.chain(hidden.iter().copied()).enumerate() {
                let column = Definition::Column(Column {
                    generation: if index < arguments.len() {
                        Generation::None
                    } else {
                        Generation::Hidden
                    },
                    ..Column::of_type(Type::Unknown)
                });
                this.create(this.draft(table.id, name, &new.name.last.range, column));
            }
            Some(())
        })
    }
}

/// Whether a type is unknown, or one that a sequence can have.
pub(super) fn is_integer(ty: &Type) -> bool {
    ty.is_unknown() || matches!(ty.builtin_name(), Some("int2" | "int4" | "int8"))
}
