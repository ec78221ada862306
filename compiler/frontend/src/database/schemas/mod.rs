//! Reads a schema that is written in a language other than SQL into a [`Blueprint`].
//!
//! Ptah has three such languages: Go annotations, YAML and DBML. The reader of each gives the same
//! list of [`Entry`](entry::Entry) values, from which one [`Builder`] makes the blueprint. Atlas's
//! language shares none of that, and is read by [`hcl`].

mod attachments;
mod builder;
mod columns;
mod dbml;
mod entry;
mod go;
mod go_directives;
mod go_embedding;
mod go_syntax;
pub mod hcl;
mod keys;
mod lint;
mod objects;
mod tables;
mod yaml;

use planc_sql::schema::Blueprint;
use planc_sql::text::Engine;
use planc_syntax::text::MappedText;

use crate::context::session::Session;
use builder::Builder;

/// One of Ptah's schema languages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Go,
    Yaml,
    Dbml,
}

/// Reads the files of one Ptah schema. The blueprint is incomplete if an error was reported.
pub fn read(
    session: &Session<'_>,
    language: Language,
    files: &[MappedText],
    engine: Engine,
) -> Blueprint {
    let mut entries = match language {
        Language::Go => go::read(session, files),
        Language::Yaml => files
            .iter()
            .flat_map(|text| yaml::read(session, text))
            .collect(),
        Language::Dbml => files
            .iter()
            .flat_map(|text| dbml::read(session, text))
            .collect(),
    };
    for entry in &mut entries {
        lint::warn(session, entry);
        entry.apply_overrides(engine);
    }
    entries.retain(|entry| entry.is_for(engine));

    let mut builder = Builder::new(session, engine);
    builder.add_tables_and_enums(&entries);
    builder.add_objects(&entries);
    builder.blueprint
}
