//! `CREATE INDEX` and `ALTER INDEX`.

use super::{Holder, Modifiers};
use crate::analyze::analysis::Analysis;
use crate::analyze::journal::Change;
use crate::analyze::uncertainty::Effects;
use crate::schema::{Index, Mentions, Name, Operand};
use crate::text::{Cursor, Engine, Qualified};

impl Analysis<'_> {
    pub(super) fn create_index(
        &mut self,
        modifiers: &Modifiers,
        mut rest: Cursor<'_>,
    ) -> Option<()> {
        rest.eat("concurrently");
        let may_exist = rest.eat("if not exists");
        let written = if rest.is_at("on") {
            None
        } else {
            rest.qualified()
        };
        rest.eat("on").then_some(())?;
        if self.engine() == Engine::Postgres && rest.eat("only") {
            self.keep_outside_model(self.whole);
        }
        // SQLite puts the schema before the index's name.
        let mut on = rest.qualified()?;
        on.qualifier = on.qualifier.or(written
            .as_ref()
            .and_then(|written| written.qualifier.clone()));
        let found = self.table(&on, false);
        let Some(mut table) = self.subject(found, false) else {
            return Some(());
        };
        let mut mentions = Mentions::default();
        let key = self.read(|reader| reader.key(&mut rest), &mut mentions)?;
        rest.is_empty().then_some(())?;

        let in_schema = |name: &str| Name {
            name: name.into(),
            ..table.name.clone()
        };
        let name = match &written {
            Some(written) => written.last.name.clone(),
            None => (0..)
                .map(|attempt| table.implicit_index_name(&key, attempt))
                .find(|name| self.catalog.index_at(&in_schema(name)).is_none())?,
        };
        if let Some(holder) = written
            .as_ref()
            .and_then(|written| self.holder(&in_schema(&name), written, may_exist))
            .filter(|_| may_exist)
        {
            // It may be made anew, on this table. SQLite does not look at the columns otherwise.
            self.doubt(Effects::naming(
                (holder == Holder::Doubtful).then_some(name),
            ));
            return Some(());
        }
        let has_expression = key
            .parts
            .iter()
            .any(|part| matches!(part.operand, Operand::Expression(_)));
        self.catalog.uncertainty.has_unnamed_indexes |= written.is_none() && has_expression;
        let span = self.span(
            written
                .as_ref()
                .map_or(self.whole.range(), Qualified::range),
        );
        self.note_made(&name, span);
        table.indexes.retain(|index| index.name != name);
        table.indexes.push(Index {
            name,
            is_name_implicit: written.is_none(),
            span,
            is_unique: modifiers.is_unique,
            key,
            comment: None,
        });
        self.check_mentions(&table, mentions);
        self.catalog.put(table);
        Some(())
    }

    pub(super) fn alter_index(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let may_be_missing = rest.eat("if exists");
        let written = rest
            .qualified()
            .filter(|written| written.last.name != "all")?;
        // PostgreSQL lets this rename a table too.
        if matches!(
            self.catalog.table(&written),
            crate::analyze::catalog::Lookup::Found(_)
        ) {
            return None;
        }
        let found = self.index(&written, may_be_missing);
        let Some(mut table) = self.subject(found, may_be_missing) else {
            return Some(());
        };
        if !rest.eat("rename to") {
            self.keep_outside_model(self.whole);
            return Some(());
        }
        let (old, new) = (written.last.name, rest.qualified()?);
        let (name, span) = (new.last.name.clone(), self.span(new.range()));
        self.holder(
            &Name {
                name: name.clone(),
                ..table.name.clone()
            },
            &new,
            false,
        );
        for index in table.indexes.iter_mut().filter(|index| index.name == old) {
            (index.name, index.is_name_implicit, index.span) = (name.clone(), false, span);
        }
        for constraint in table
            .constraints
            .iter_mut()
            .filter(|constraint| constraint.name.as_ref() == Some(&old))
        {
            (constraint.name, constraint.is_name_implicit) = (Some(name.clone()), false);
        }
        self.catalog.put(table);
        self.note((old, None), Change::RenamedTo(name.clone()), span);
        self.note_made(&name, span);
        Some(())
    }
}
