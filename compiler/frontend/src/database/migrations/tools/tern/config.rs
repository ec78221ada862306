//! `tern.conf`, an INI file. Its connection settings are never kept.

use std::collections::BTreeMap;

use crate::database::migrations::directory::Directory;

pub const FILE_NAME: &str = "tern.conf";

#[derive(Default)]
pub struct Config {
    pub version_table: Option<String>,
    /// The section `[data]`, which the templates read.
    pub data: BTreeMap<String, String>,
}

impl Config {
    /// The config in the directory, or else the nearest above it.
    pub fn of(directory: &Directory<'_>) -> Config {
        let Some(path) = directory.nearest(FILE_NAME) else {
            return Config::default();
        };
        let session = directory.session;
        match session.files.peek_text(&path) {
            Ok(text) => Config::parse(&text),
            Err(error) => {
                session.report(session.files.unreadable(&path, None, &error));
                Config::default()
            }
        }
    }

    fn parse(text: &str) -> Config {
        let mut config = Config::default();
        let mut section = "";
        for line in text.lines().map(str::trim) {
            if let Some(header) = line.strip_prefix('[') {
                section = header.trim_end_matches(']').trim();
                continue;
            }
            let Some((key, value)) = line.split_once('=') else {
                continue;
            };
            // A value that is a template comes from the place of deployment, so it is not known.
            if line.starts_with(['#', ';']) || value.contains("{{") {
                continue;
            }
            let value = value.trim().to_owned();
            match (section, key.trim()) {
                ("database", "version_table") => config.version_table = Some(value),
                ("data", key) => {
                    config.data.insert(key.to_owned(), value);
                }
                _ => {}
            }
        }
        config
    }
}
