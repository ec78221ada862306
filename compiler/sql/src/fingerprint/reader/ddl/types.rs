//! Types and domains. The model takes enums apart, and keeps the text of the others.

use crate::fingerprint::reader::statement::Reading;
use crate::schema::Enum;
use crate::text::{Cursor, Qualified, Token, rename};

impl Reading<'_> {
    pub(super) fn create_type(&mut self, kind: &'static str, mut rest: Cursor<'_>) -> Option<()> {
        let written = rest.qualified()?;
        let name = self.model.new_name(&written, false);
        if !rest.eat("as enum") {
            self.define((kind, name, String::new()), rest.normalized());
            return Some(());
        }
        let items = rest.group()?.items();
        let made = Enum {
            name: name.clone(),
            span: self.span(written.range()),
            values: items.map(|item| strings(item).concat()).collect(),
            comment: None,
        };
        self.model.uncertainty.note_made(&name.name, made.span);
        self.model.schema.enums.insert(name, made);
        Some(())
    }

    pub(super) fn find_enum(&self, written: &Qualified) -> Option<&Enum> {
        let candidates = self.model.candidates(written);
        candidates
            .iter()
            .find_map(|name| self.model.schema.enums.get(name))
    }

    pub(super) fn alter_type(&mut self, mut rest: Cursor<'_>) -> Option<()> {
        let Some(mut changed) = self.find_enum(&rest.qualified()?).cloned() else {
            return self.alter_object(rest);
        };
        let old_name = changed.name.clone();
        let verb = rest.eat_any(&["add value", "rename value", "rename to"]);
        match (verb, &strings(rest)[..]) {
            (Some("add value"), [value, neighbours @ ..]) => {
                add_value(&mut changed.values, value, neighbours, rest.has("after"));
            }
            (Some("rename value"), [old, new]) => {
                for value in &mut changed.values {
                    if value == old {
                        *value = new.clone();
                    }
                }
            }
            (Some("rename to"), _) => {
                changed.name.name = rest.ident()?.name;
                self.rename_column_types(&old_name.name, &changed.name.name);
            }
            _ => return self.alter_object(rest),
        }
        let enums = &mut self.model.schema.enums;
        enums.remove(&old_name);
        enums.insert(changed.name.clone(), changed);
        Some(())
    }

    fn rename_column_types(&mut self, old: &str, new: &str) {
        self.model.update_all(
            |table| table.columns.iter().any(|column| column.ty.contains(old)),
            |table| {
                for column in &mut table.columns {
                    rename(&mut column.ty, old, new);
                }
            },
        );
    }
}

/// Puts a new value next to the first of its neighbours that the enum has, or else last.
fn add_value(values: &mut Vec<String>, value: &String, neighbours: &[String], is_after: bool) {
    if values.contains(value) {
        return;
    }
    let place = match values.iter().position(|own| neighbours.contains(own)) {
        Some(at) if is_after => at + 1,
        Some(at) => at,
        None => values.len(),
    };
    values.insert(place, value.clone());
}

/// The contents of each string literal.
fn strings(part: Cursor<'_>) -> Vec<String> {
    part.tokens.iter().filter_map(Token::contents).collect()
}
