//! Looks at a project, and drafts its first files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::Compiled;
use crate::host::{Host, file_name};
use crate::ir::{Engine, Suite};
use crate::migrations::is_migration;
use crate::options::{EngineChoice, Options};
use crate::session::Session;

const SCHEMAS: [&str; 5] = ["schema.sql", "schema.hcl", "structure.sql", "schema.dbml", "schema.yaml"];

pub struct Draft {
    /// What was found, in words.
    pub findings: Vec<String>,
    pub files: [(&'static str, String); 2],
}

/// `None` if the current folder has neither migrations nor a schema. Flags beat what is found.
pub fn draft(host: &dyn Host, flags: &Options) -> Option<Draft> {
    let root = host.current_folder();
    let files: Vec<PathBuf> = host
        .walk(root)
        .ok()?
        .iter()
        .filter_map(|file| Some(file.strip_prefix(root).ok()?.to_owned()))
        .collect();
    let directory = flags.migrations_dir.clone().or_else(|| directory(&files, flags.engine));
    let schema =
        files.iter().filter(|file| SCHEMAS.contains(&file_name(file))).min_by_key(|file| file.iter().count());
    let schema = flags.schema_files.first().cloned().or(schema.map(|file| file.display().to_string()));
    let subject = directory.as_ref().or(schema.as_ref())?;
    let is_configured = files.iter().any(|file| file == Path::new("atlas.hcl"));

    let env = flags.env.clone().or_else(|| env_for_tests(host));

    let options = Options {
        env: env.clone(),
        migrations_dir: directory.clone(),
        schema_files: Vec::from_iter(schema.clone().filter(|_| directory.is_none())),
        is_thorough: true,
        ..flags.clone()
    };
    let [sqlite, postgres] = [Engine::Sqlite, Engine::Postgres]
        .map(|engine| crate::compile(host, &Options { assumed_engine: Some(engine), ..options.clone() }));
    let is_postgres =
        !subject.contains("sqlite") && (subject.contains("postgres") || seems_postgres(&sqlite, &postgres));
    let guess = (!is_configured || sqlite.output.assumes_engine).then_some(if is_postgres {
        Engine::Postgres
    } else {
        Engine::Sqlite
    });
    let engine = flags.engine.map(|choice| choice.engine).or(guess).map(Engine::flag);
    let format = sqlite.output.directories.first().map(|directory| directory.format.to_lowercase());

    let settings = [
        ("engine", engine.map(String::from)),
        ("env", env),
        ("migrations-dir", directory.clone()),
        ("dir-format", format),
        ("schema-file", schema.clone()),
    ];
    let settings = Vec::from_iter(
        settings
            .into_iter()
            .filter_map(|(key, value)| Some(format!("{key} = {}", serde_json::Value::from(value?)))),
    );
    let (kind, name, first) = if directory.is_some() {
        ("migrate", "the migrations apply", "  migrate { to = \"latest\" }\n")
    } else {
        ("schema", "the schema applies", "")
    };
    let test = format!(
        "test \"{kind}\" \"{name}\" {{\n{first}  # Put a query of your own here. With `output = \"\"`, `planc run --update` fills in its result.\n  exec {{\n    sql    = \"SELECT 1\"\n    output = \"1\"\n  }}\n}}\n"
    );
    Some(Draft {
        files: [
            (crate::settings::FILE, format!("version = 1\n{}\n", settings.join("\n"))),
            ("first.test.hcl", test),
        ],
        findings: settings,
    })
}

/// Where `atlas.hcl` has several envs, the first of those that say most about testing.
fn env_for_tests(host: &dyn Host) -> Option<String> {
    let config = Session::new(host).peek_hcl(&host.current_folder().join("atlas.hcl"), None).ok()?;
    let envs = Vec::from_iter(config.body.blocks("env"));
    let best = envs.iter().min_by_key(|env| {
        (
            env.body.blocks("test").next().is_none(),
            env.body.attribute("dev").is_none(),
            env.body.attribute("url").is_some(),
        )
    })?;
    best.label(0).filter(|_| envs.len() > 1).map(String::from)
}

/// From one project, as it compiles for each engine.
pub(crate) fn seems_postgres(sqlite: &Compiled<Suite>, postgres: &Compiled<Suite>) -> bool {
    // SQLite takes any name for a type, so only PostgreSQL's own tell the two apart. They are looked
    // for in SQLite's scripts, where only the user can have written them.
    let marks = Regex::new(r"(?i)\b(timestamptz|(big)?serial|jsonb|bytea|now\(\)|time zone|plpgsql)")
        .expect("a valid pattern");
    let has_marks = || {
        sqlite
            .output
            .scripts
            .iter()
            .flat_map(|script| &script.statements)
            .any(|statement| marks.is_match(&statement.sql))
    };
    let order = postgres.errors().count().cmp(&sqlite.errors().count());
    order.is_lt() || order.is_eq() && has_marks()
}

/// The folder that holds the most migrations, of those for an engine that planc has.
fn directory(files: &[PathBuf], choice: Option<EngineChoice>) -> Option<String> {
    let mut counts: BTreeMap<&Path, usize> = BTreeMap::new();
    for file in files.iter().filter(|file| file_name(file).ends_with(".sql")) {
        let holds_it = |folder: &&Path| {
            file.strip_prefix(folder).is_ok_and(|name| is_migration(&name.to_string_lossy()))
        };
        file.ancestors()
            .skip(1)
            .take(2)
            .find(holds_it)
            .inspect(|folder| *counts.entry(folder).or_default() += 1);
    }
    let other = choice.map(|choice| choice.engine.other().flag());
    let rank = |(folder, count): &(&Path, usize)| {
        let name = folder.to_string_lossy().to_lowercase();
        let is_apt = !["mysql", "maria", "mssql", "oracle", "clickhouse", "test", "example"]
            .into_iter()
            .chain(other)
            .any(|word| name.contains(word));
        (is_apt, name.contains("migrat"), *count)
    };
    counts
        .into_iter()
        .max_by_key(rank)
        .map(|(folder, _)| if folder == Path::new("") { ".".into() } else { folder.display().to_string() })
}
