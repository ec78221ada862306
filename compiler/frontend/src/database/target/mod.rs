//! From a dev URL and `--engine` to a [`Target`]: the engine that cases run on, the server if it
//! needs one, and the settings of each connection.

mod address;
mod docker;
mod keywords;
mod password_file;
mod service;
mod settings;
mod sqlite;
mod tls;

use std::path::Path;

use planc_ir::suite::{Existing, PrivateServer, Server, Settings, Target};
use planc_sql::text::Engine;
use planc_stdlib::url::Url;

use crate::context::host::Host;
use crate::context::options::EngineChoice;

/// The target when nothing but the engine is given.
pub fn default_for(engine: Engine) -> Target {
    match engine {
        Engine::Sqlite => Target::Sqlite {
            pragmas: Settings::from([("foreign_keys".into(), "on".into())]),
        },
        Engine::Postgres => Target::Postgres {
            server: Server::Private(PrivateServer::default()),
            settings: Settings::new(),
        },
    }
}

/// `--engine` replaces a configured server with one of planc's own. The URL's settings still
/// hold, if it is for the same engine.
pub fn choose(choice: EngineChoice, configured: Option<Target>) -> Target {
    let mut target = match configured {
        Some(target) if target.engine() == choice.engine => target,
        _ => default_for(choice.engine),
    };
    if let Target::Postgres { server, .. } = &mut target {
        *server = Server::Private(private_server(choice, server));
    }
    target
}

/// The server of planc's own that stands in for the configured one.
fn private_server(choice: EngineChoice, configured: &Server) -> PrivateServer {
    let mut server = match configured {
        Server::Private(private) => private.clone(),
        Server::Shared(address) => PrivateServer {
            database: Some(address.database.clone()),
            ..PrivateServer::default()
        },
    };
    if let Some(major) = choice.major {
        server.major = Some(major);
        server.image = None;
    } else if choice.is_flag {
        server.takes_any_version = true;
        server.extensions.clear();
    }
    server
}

/// Reads a dev URL. Relative paths in it start at `folder`. No message quotes the URL, which may
/// hold a password.
pub fn parse(text: &str, host: &dyn Host, folder: &Path) -> Result<Target, String> {
    if text.is_empty() {
        return Err("the dev URL is empty".into());
    }
    let Some(url) = Url::parse(text.trim()) else {
        return Err("the dev URL has no `scheme://`".into());
    };
    match url.scheme.as_str() {
        "sqlite" | "sqlite3" => sqlite::parse(&url),
        "postgres" | "postgresql" => address::parse(&url, host, folder),
        "docker" | "docker+postgres" => docker::parse(&url),
        scheme => Err(format!(
            "planc runs SQLite and PostgreSQL, not `{scheme}://`"
        )),
    }
}

/// Reads the URL of a database that is to be used as it is. SQLite's foreign keys are on unless
/// the URL says otherwise.
pub fn parse_existing(text: &str, host: &dyn Host) -> Result<Existing, String> {
    let Some(url) = Url::parse(text.trim()) else {
        return Err("a database's URL starts with `sqlite://` or `postgres://`".into());
    };
    let folder = host.current_folder();
    let mut target = parse(text, host, folder)?;
    let mut file = None;
    if let Target::Sqlite { pragmas } = &mut target {
        if !sqlite::mentions_foreign_keys(&url) {
            pragmas.insert("foreign_keys".into(), "on".into());
        }
        file = sqlite::file(text.trim(), &url, folder);
    }
    Ok(Existing { target, file })
}

/// Whether a URL turns SQLite's foreign keys on or off in as many words.
pub fn settles_foreign_keys(text: &str) -> bool {
    Url::parse(text.trim()).is_some_and(|url| sqlite::mentions_foreign_keys(&url))
}
