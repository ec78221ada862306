//! dbmate: an up and a down in one file, each of which goes to the driver whole.

use planc_sql::text::{Engine, Transaction};
use planc_syntax::diagnostic::Diagnostic;
use planc_syntax::source::Span;
use planc_syntax::text::MappedText;

use super::{Direction, Evidence, Recording, Sign, Tool};
use crate::database::migrations::directive::{is_blank_or_comment, lines};
use crate::database::migrations::directory::{Directory, File, invalid_migration};
use crate::database::migrations::records::VersionTable;
use crate::database::migrations::{Migration, version};

pub const TOOL: Tool = Tool {
    name: "dbmate",
    file_naming: "`<version>_<name>.sql`, directly in the directory",
    signs: &[Sign {
        evidence: Evidence::Marker,
        matches: has_marker,
    }],
    read,
    version_key: version::exact_key,
    marks_down_with_comment: true,
    enforces_foreign_keys: Some(false),
    version_table,
    recording: Recording::InTransaction,
    ..Tool::USUAL
};

fn version_table(directory: &Directory<'_>) -> Option<VersionTable> {
    let engine = directory.conditions.engine;
    let column = match engine {
        Engine::Postgres => "varchar",
        Engine::Sqlite => "varchar(128)",
    };
    let (insert, delete) = match engine {
        Engine::Postgres => (
            in_current_schema("INSERT INTO %I.schema_migrations (version) VALUES (%L)"),
            in_current_schema("DELETE FROM %I.schema_migrations WHERE version = %L"),
        ),
        Engine::Sqlite => (
            "INSERT INTO schema_migrations (version) VALUES ({version})".into(),
            "DELETE FROM schema_migrations WHERE version = {version}".into(),
        ),
    };
    Some(VersionTable {
        name: "schema_migrations".into(),
        create: format!(
            "CREATE TABLE IF NOT EXISTS schema_migrations (version {column} PRIMARY KEY)"
        ),
        insert,
        delete,
    })
}

/// dbmate asks for the current schema anew each time that it writes to its table. In `template`,
/// `%I` is that schema and `%L` is the version.
fn in_current_schema(template: &str) -> String {
    let schema = "coalesce(current_schema(), 'public')";
    format!("DO $$ BEGIN EXECUTE format('{template}', {schema}, {{version}}); END $$")
}

/// A line `-- migrate:up` or `-- migrate:down`. Its block lasts until the next such line.
struct Marker {
    offset: usize,
    direction: Direction,
    transaction: Transaction,
}

impl Marker {
    fn parse(offset: usize, line: &str) -> Option<Marker> {
        let mut words = line.strip_prefix("--")?.split_whitespace();
        let direction = match words.next()? {
            "migrate:up" => Direction::Up,
            "migrate:down" => Direction::Down,
            _ => return None,
        };
        let transaction = if words.any(|option| option == "transaction:false") {
            Transaction::None
        } else {
            Transaction::Exclusive
        };
        Some(Marker {
            offset,
            direction,
            transaction,
        })
    }
}

fn markers(text: &str) -> impl Iterator<Item = Marker> {
    lines(text).filter_map(|(offset, line)| Marker::parse(offset, line))
}

fn has_marker(directory: &Directory<'_>, file: &File) -> bool {
    file.is_at_top() && markers(directory.peek(file)).next().is_some()
}

fn read(directory: &Directory<'_>) -> Vec<Migration> {
    let mut migrations = Vec::new();
    for file in directory.top_files() {
        if file.is_sql() && file.name.starts_with(|first: char| first.is_ascii_digit()) {
            migrations.push(read_migration(directory, file));
        }
    }
    migrations
}

fn read_migration(directory: &Directory<'_>, file: &File) -> Migration {
    let (version, description) = split_name(file.name.trim_end_matches(".sql"));
    let mut migration = directory.migration(file, version, description);

    let text = directory.read(file);
    let markers: Vec<Marker> = markers(text).collect();
    let layout = check_layout(text, &markers);
    for (index, marker) in markers.iter().enumerate() {
        let end = markers
            .get(index + 1)
            .map_or(text.len(), |next| next.offset);
        let mut script = directory.script(file, marker.transaction);
        script.statements = directory.one_query(&text.slice(marker.offset..end));
        match marker.direction {
            Direction::Up => {
                if !migration.ups.is_empty() && layout.is_ok() {
                    let span = text.span_of(marker.offset..end);
                    directory.reject(&mut script, second_up(span));
                }
                migration.ups.push(script);
            }
            Direction::Down => migration.downs.push(script),
        }
    }

    if let Err(error) = layout {
        // The file may have no up to refuse, so an empty script goes first.
        let mut refused = directory.script(file, Transaction::None);
        directory.reject(&mut refused, error);
        migration.ups.insert(0, refused);
    }
    migration
}

fn second_up(span: Span) -> Diagnostic {
    let message =
        "dbmate records the version after each `-- migrate:up`, and fails the second time";
    invalid_migration(span, message).help("move this block and its down to a file of their own")
}

/// The version is the digits at the start, whatever follows them.
fn split_name(stem: &str) -> (&str, &str) {
    let rest = stem.trim_start_matches(|character: char| character.is_ascii_digit());
    let version = &stem[..stem.len() - rest.len()];
    (version, rest.trim_start_matches('_'))
}

/// A file must be comments, and then ups that are each followed by one down.
fn check_layout(text: &MappedText, markers: &[Marker]) -> Result<(), Diagnostic> {
    const UNPAIRED: &str = "dbmate needs one `-- migrate:down` after each `-- migrate:up`";
    let error_from = |offset, message| invalid_migration(text.span_of(offset..text.len()), message);

    let Some(first) = markers.first() else {
        return Err(error_from(
            0,
            "a dbmate migration must start with `-- migrate:up`",
        ));
    };
    for (offset, line) in lines(&text[..first.offset]) {
        if !is_blank_or_comment(line) {
            return Err(error_from(
                offset,
                "dbmate allows no SQL before `-- migrate:up`",
            ));
        }
    }
    for pair in markers.chunks(2) {
        match pair {
            [up, ..] if up.direction != Direction::Up => {
                return Err(error_from(up.offset, UNPAIRED));
            }
            [_, down] if down.direction != Direction::Down => {
                return Err(error_from(down.offset, UNPAIRED));
            }
            [lone_up] => return Err(error_from(lone_up.offset, UNPAIRED)),
            _ => {}
        }
    }
    Ok(())
}
