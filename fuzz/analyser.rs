//! No script makes the analyser of either engine panic or hang, or point outside the script.

#![no_main]

use planc_sql::analyze::{Database, Settings, Verdict, analyse, judge_stored_code};
use planc_sql::parse::Parser;
use planc_sql::text::{Engine, split};
use planc_syntax::source::{Sources, Span};
use planc_syntax::text::MappedText;

libfuzzer_sys::fuzz_target!(|text: &str| {
    follow(text, Engine::Postgres);
    follow(text, Engine::Sqlite);
});

fn follow(text: &str, engine: Engine) {
    let file = Sources::default().add("a.sql".to_owned(), text.into());
    let span = Span::new(file, 0..text.len());
    let parser = Parser::default();
    let mut db = empty_database(engine);
    for statement in split(&MappedText::verbatim(text, span), engine).statements {
        check_spans(&analyse(&mut db, &statement, &parser), text);
        db.end_query();
    }
    check_spans(&judge_stored_code(&db, span), text);
}

fn empty_database(engine: Engine) -> Database {
    let home = engine.default_schema().to_owned();
    Database::new(Settings {
        engine,
        major: None,
        user: "postgres".to_owned(),
        is_superuser: true,
        has_foreign_keys: true,
        search_path: vec![home.clone()],
        home,
    })
}

fn check_spans(verdict: &Verdict, text: &str) {
    for finding in &verdict.findings {
        if let Some(span) = finding.diagnostic.span {
            assert!(text.get(span.range()).is_some());
        }
    }
}
