//! No statement makes the lowering of either engine panic or hang, or point outside the statement.

#![no_main]

use planc_sql::parse::{Parsed, parse};
use planc_sql::text::{Engine, split};
use planc_syntax::source::{Sources, Span};
use planc_syntax::text::MappedText;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let file = Sources::default().add("a.sql".to_owned(), text.into());
    let script = MappedText::verbatim(text, Span::new(file, 0..text.len()));
    for engine in [Engine::Postgres, Engine::Sqlite] {
        for statement in split(&script, engine).statements {
            if !statement.is_unbalanced {
                lower(&statement.sql, engine);
            }
        }
    }
});

fn lower(sql: &str, engine: Engine) {
    let mut ranges = Vec::new();
    match parse(sql, engine) {
        Parsed::Statement(statement) => {
            ranges.push(statement.range);
            ranges.extend(statement.features.into_iter().map(|it| it.range));
        }
        Parsed::Malformed(error) => ranges.push(error.range),
        Parsed::Unbalanced | Parsed::TooLarge { .. } => {}
    }
    for range in ranges {
        assert!(sql.get(range).is_some());
    }
}
