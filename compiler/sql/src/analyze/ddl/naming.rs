//! The names that PostgreSQL gives to what has none, such as `users_email_key`.

use crate::analyze::analyzer::Analyzer;
use crate::analyze::expr::label_of;
use crate::ast::Key;
use crate::catalog::{Class, Object};
use crate::text::generated_name;

impl Analyzer<'_> {
    /// The first of `table_columns_label`, `table_columns_label1`, … that no object of these
    /// classes has in the table's schema.
    pub(super) fn choose_name(
        &self,
        table: &Object,
        columns: &str,
        label: &str,
        classes: &[Class],
    ) -> String {
        let mut attempt = 0;
        loop {
            let name = generated_name(&table.name, columns, label, attempt);
            if !classes
                .iter()
                .any(|class| self.is_name_used(table, *class, &name))
            {
                return name;
            }
            attempt += 1;
        }
    }

    fn is_name_used(&self, table: &Object, class: Class, name: &str) -> bool {
        let catalog = self.catalog();
        catalog.namesakes(class, name).any(|object| {
            let owner = catalog.get(object.parent);
            object.parent == table.parent || owner.is_some_and(|owner| owner.parent == table.parent)
        })
    }

    /// Notes that an object may have got another number in its name than the catalog says, because
    /// a namesake is in doubt.
    pub(super) fn is_name_unsure(&self, table: &Object, name: &str) -> bool {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let classes = [Class::Relation, Class::Constraint];
        let mut namesakes = classes
            .into_iter()
            .flat_map(|class| self.catalog().namesakes(class, stem));
        table.is_doubtful || (stem != name && namesakes.any(|object| !self.db.is_sure(object)))
    }
}

/// The names of a key's parts and included columns, with `_` between them. One that comes again
/// gets a number.
pub(super) fn key_label(key: &Key) -> String {
    let parts = key.parts.iter().map(|part| match label_of(&part.value) {
        Some("?column?") | None => "expr",
        Some(label) => label,
    });
    let mut names: Vec<String> = Vec::new();
    for label in parts.chain(key.include.iter().map(|column| column.name.as_str())) {
        let mut name = label.to_owned();
        let mut number = 0;
        while names.contains(&name) {
            number += 1;
            name = format!("{label}{number}");
        }
        names.push(name);
    }
    names.join("_")
}
