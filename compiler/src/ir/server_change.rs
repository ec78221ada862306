//! PostgreSQL statements that reach beyond their database. No template holds what they change,
//! and every database on the server sees it.

use serde::Serialize;

use super::Engine;
use crate::syntax::sql::{Token, tokens};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ServerChange {
    /// It makes its object, so it cannot harm one that exists.
    pub makes: bool,
    /// Dropping any one of these undoes the change.
    pub objects: Vec<ServerObject>,
    /// It is in a routine's body, so it happens whenever that is called.
    pub is_latent: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum ServerObject {
    Role(Which),
    Database(Which),
    /// The server's configuration or tablespaces.
    Configuration,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Which {
    Named(String),
    /// The session's own.
    Current,
    /// Dynamic SQL works the name out.
    Unknown,
}

/// How deep strings within bodies within strings are read.
const MAX_DEPTH: usize = 4;

pub(super) fn scan(sql: &str) -> Vec<ServerChange> {
    let head: Vec<Token<'_>> = tokens(sql, Engine::Postgres).take(4).collect();
    let starts_with = |words: &[&str]| head.first().is_some_and(|first| first.is_any(words));
    let is_routine =
        starts_with(&["create"]) && head.iter().any(|word| word.is_any(&["function", "procedure"]));
    let holds_code = is_routine || starts_with(&["do", "call"]);
    if !holds_code && !starts_with(&["create", "alter", "drop", "grant", "revoke", "comment", "reassign"]) {
        return Vec::new();
    }
    let mut changes = Vec::new();
    scan_code(sql, if holds_code { MAX_DEPTH } else { 0 }, &mut changes);
    let asks_for_database = !changes.is_empty() && sql.to_ascii_lowercase().contains("current_database");
    for change in &mut changes {
        change.is_latent = is_routine;
        for object in &mut change.objects {
            if asks_for_database && *object == ServerObject::Database(Which::Unknown) {
                *object = ServerObject::Database(Which::Current);
            }
        }
    }
    changes
}

fn scan_code(code: &str, depth: usize, changes: &mut Vec<ServerChange>) {
    let tokens: Vec<Token<'_>> = tokens(code, Engine::Postgres).collect();
    for statement in tokens.split(|token| token.is_any(&[";", "begin", "then", "else", "loop"])) {
        changes.extend(classify(statement));
    }
    if depth > 0 {
        tokens.iter().filter_map(Token::contents).for_each(|inner| scan_code(&inner, depth - 1, changes));
    }
}

fn classify(statement: &[Token<'_>]) -> Vec<ServerChange> {
    use ServerObject::{Configuration, Database, Role};
    let change = |makes, objects| ServerChange { makes, objects, is_latent: false };
    let each = |makes, object: fn(Which) -> ServerObject, names: &[Token<'_>]| -> Vec<_> {
        list(names).into_iter().map(|name| change(makes, vec![object(name)])).collect()
    };
    let [verb, noun, rest @ ..] = statement else { return Vec::new() };
    let defines = verb.is_any(&["create", "alter", "drop"]);
    let after = |words: &[&str]| {
        statement.iter().position(|token| token.is_any(words)).map(|at| &statement[at + 1..])
    };

    let defined = |object| {
        let new_name = after(&["rename"]).and_then(|rest| rest.get(1..)).map(|name| each(true, object, name));
        [each(verb.is("create"), object, rest), new_name.unwrap_or_default()].concat()
    };

    if verb.is_any(&["grant", "revoke"]) {
        let grantees = || list(after(&["to", "from"]).unwrap_or_default());
        let (object, names): (fn(Which) -> ServerObject, _) = match after(&["on"]) {
            Some([kind, names @ ..]) if kind.is("database") => (Database, names),
            Some([kind, name, ..])
                if kind.is_any(&["tablespace", "parameter"]) && !name.is_any(&["to", "from"]) =>
            {
                return grantees().into_iter().map(|grantee| change(false, vec![Role(grantee)])).collect();
            }
            // Dynamic SQL that ends early may yet go on with `ON`.
            None if after(&["to", "from"]).is_some() => (Role, after(&["for"]).unwrap_or(&statement[1..])),
            _ => return Vec::new(),
        };
        let pairs =
            list(names).into_iter().flat_map(|name| grantees().into_iter().map(move |to| (name.clone(), to)));
        pairs.map(|(name, grantee)| change(false, vec![object(name), Role(grantee)])).collect()
    } else if defines
        && noun.is_any(&["role", "user", "group"])
        && !rest.first().is_some_and(|word| word.is("mapping"))
    {
        defined(Role)
    } else if defines && noun.is("database") {
        defined(Database)
    } else if defines && noun.is_any(&["system", "tablespace", "subscription"]) {
        vec![change(false, vec![Configuration])]
    } else if verb.is_any(&["drop", "reassign"]) && noun.is("owned") {
        each(false, Role, rest.get(1..).unwrap_or_default())
    } else if verb.is("comment")
        && let [kind, names @ ..] = rest
        && kind.is_any(&["role", "database"])
    {
        each(false, if kind.is("role") { Role } else { Database }, names)
    } else {
        Vec::new()
    }
}

/// The names in `[IF EXISTS] a, b …`. Never empty.
fn list(mut tokens: &[Token<'_>]) -> Vec<Which> {
    if let [first, second, rest @ ..] = tokens
        && first.is("if")
        && second.is("exists")
    {
        tokens = rest;
    }
    let mut names = Vec::new();
    loop {
        // A `%` right after a name is a placeholder of `format` that completes it.
        let is_partial = |name: &Token<'_>| {
            tokens.get(1).is_some_and(|next| next.is("%") && next.offset == name.range().end)
        };
        names.push(match tokens.first() {
            Some(name) if name.is_any(&["current_user", "session_user", "current_role", "all", "public"]) => {
                Which::Current
            }
            Some(name) if !is_partial(name) => {
                name.name().filter(|name| !name.contains('%')).map_or(Which::Unknown, Which::Named)
            }
            _ => Which::Unknown,
        });
        match tokens {
            [_, comma, rest @ ..] if comma.is(",") => tokens = rest,
            _ => return names,
        }
    }
}

#[cfg(test)]
mod tests {
    fn show(sql: &str) -> String {
        let show = |change: &super::ServerChange| {
            format!("{}{:?}", if change.makes { "+" } else { "" }, change.objects)
        };
        super::scan(sql)
            .iter()
            .map(show)
            .collect::<Vec<_>>()
            .join(" ")
            .replace(['"', '[', ']'], "")
            .replace("Named", "")
    }

    #[test]
    fn changes_are_found_in_plain_and_dynamic_sql() {
        assert_eq!(show("CREATE USER App LOGIN"), "+Role((app))");
        assert_eq!(show("DROP ROLE IF EXISTS a, \"B\""), "Role((a)) Role((B))");
        assert_eq!(show("GRANT a TO current_user"), "Role((a)), Role(Current)");
        assert_eq!(show("GRANT CONNECT ON DATABASE d TO a"), "Database((d)), Role((a))");
        assert_eq!(show("ALTER SYSTEM SET x = 1"), "Configuration");
        assert_eq!(show("DO $$ BEGIN IF true THEN CREATE ROLE a; END IF; END $$"), "+Role((a))");
        assert_eq!(show("DO $$ BEGIN EXECUTE format('DROP ROLE t_%s', x); END $$"), "Role(Unknown)");
        let own = "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET a.b = 1', current_database()); END $$";
        assert_eq!(show(own), "Database(Current)");
    }

    #[test]
    fn look_alikes_are_not_changes() {
        let plain = [
            "ALTER TABLE t DROP role",
            "GRANT SELECT ON t TO a",
            "CREATE USER MAPPING FOR a SERVER s",
            "INSERT INTO log VALUES ('DROP ROLE a')",
            "COMMENT ON TABLE t IS 'create role'",
        ];
        plain.iter().for_each(|sql| assert_eq!(show(sql), "", "{sql}"));
    }
}
