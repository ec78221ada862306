//! A `postgres://` URL, completed from the `PG*` variables and the password file as libpq does.

use std::path::Path;

use planc_stdlib::secret::Secret;
use planc_stdlib::url::{Url, decode};

use crate::diagnostic::join_names;
use crate::host::{Host, resolve};
use crate::ir::{Address, Server, Settings, SslMode, Target, Tls};

pub fn parse(url: &Url, host: &dyn Host, folder: &Path) -> Result<Target, String> {
    let mut given = keywords(url);
    let mut take = |keyword: &str, variable: &str| {
        given.remove(keyword).or_else(|| host.variable(variable)).filter(|value| !value.is_empty())
    };
    let path = |value: Option<String>| value.map(|path| resolve(folder, path));

    let mode = match take("sslmode", "PGSSLMODE") {
        None => SslMode::default(),
        Some(written) => SslMode::ALL.into_iter().find(|mode| mode.name() == written).ok_or_else(|| {
            format!("`sslmode` must be {}", join_names(SslMode::ALL.map(SslMode::name), "or"))
        })?,
    };
    let user = take("user", "PGUSER").or_else(|| host.variable("USER")).unwrap_or("postgres".into());
    let port = take("port", "PGPORT").map_or(Ok(5432), |port| port.parse());
    let timeout = take("connect_timeout", "PGCONNECT_TIMEOUT").map(|seconds| seconds.parse()).transpose();
    let mut address = Address {
        host: take("host", "PGHOST").unwrap_or("localhost".into()),
        port: port.map_err(
            |_| "the dev URL's port is not a number; a `/`, `?` or `#` in a password must be percent-encoded",
        )?,
        password: take("password", "PGPASSWORD").map(Secret::new),
        database: take("dbname", "PGDATABASE").unwrap_or(user.clone()),
        user,
        tls: Tls {
            mode,
            root_certificate: path(take("sslrootcert", "PGSSLROOTCERT").filter(|file| file != "system")),
            certificate: path(take("sslcert", "PGSSLCERT")),
            key: path(take("sslkey", "PGSSLKEY")),
        },
        connect_timeout_seconds: timeout.map_err(|_| "`connect_timeout` must be a number of seconds")?,
    };
    if address.host.contains(',')
        || address.database.contains('@')
        || url.parameters().any(|(key, _)| key.contains('@'))
    {
        return Err(
            "the dev URL must name one host; a `/`, `?` or `,` in a password must be percent-encoded".into(),
        );
    }
    let password_file =
        take("passfile", "PGPASSFILE").or_else(|| Some(format!("{}/.pgpass", host.variable("HOME")?)));
    if address.password.is_none()
        && let Some(bytes) = path(password_file).and_then(|file| host.read(&file).ok())
    {
        address.password = stored_password(&String::from_utf8_lossy(&bytes), &address);
    }

    let mut settings = server_options(&take("options", "PGOPTIONS").unwrap_or_default())?;
    // Whatever else the URL holds is a setting for the server, as it is for Atlas's driver.
    given.retain(|keyword, _| {
        !["channel_binding", "target_session_attrs", "sslsni", "gssencmode"].contains(&keyword.as_str())
    });
    settings.extend(given);
    Ok(Target::Postgres { server: Server::Shared(Box::new(address)), settings })
}

/// Every part of the URL, under libpq's keyword for it.
fn keywords(url: &Url) -> Settings {
    let userinfo = url.userinfo.as_deref().unwrap_or_default();
    let (user, password) = userinfo.split_once(':').unwrap_or((userinfo, ""));
    let (name, port) =
        url.host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((&url.host, ""));
    let database = url.path.trim_start_matches('/');
    let parts = [
        ("user", user),
        ("password", password),
        ("host", name.trim_matches(['[', ']'])),
        ("port", port),
        ("dbname", database),
    ];
    let parts = parts.into_iter().filter(|(_, value)| !value.is_empty());
    parts.map(|(keyword, value)| (keyword.into(), decode(value))).chain(url.parameters()).collect()
}

/// Splits at separators that no backslash escapes.
fn split_escaped(text: &str, separator: char) -> Vec<String> {
    let (mut fields, mut field) = (Vec::new(), String::new());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => field.extend(characters.next()),
            _ if character == separator => fields.push(std::mem::take(&mut field)),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

/// `-c name=value` and `--name=value`.
fn server_options(options: &str) -> Result<Settings, String> {
    let words = split_escaped(options, ' ').into_iter().filter(|word| !word.is_empty() && word != "-c");
    let setting = |word: String| {
        let (name, value) =
            word.strip_prefix("--").or(word.strip_prefix("-c")).unwrap_or(&word).split_once('=')?;
        Some((name.replace('-', "_"), value.to_owned()))
    };
    words.map(setting).collect::<Option<_>>().ok_or("`options` may hold only `-c name=value`".into())
}

fn stored_password(file: &str, address: &Address) -> Option<Secret> {
    let host = if address.host.starts_with('/') { "localhost" } else { &address.host };
    let wanted = [host, &address.port.to_string(), &address.database, &address.user];
    file.lines().map(|line| split_escaped(line, ':')).find_map(|fields| {
        let applies = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.get(4).filter(|_| applies).map(Secret::new)
    })
}
