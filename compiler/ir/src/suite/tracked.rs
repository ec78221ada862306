//! Work that depends on what a database's own records say has been done: Ptah's migrations and
//! seeds.
//!
//! Where the compiler can tell what the records will be, it resolves such a step itself, and the
//! result becomes part of a shared state. Otherwise the runtime reads them and resolves it alike.

use std::collections::BTreeMap;
use std::sync::Arc;

use planc_sql::text::{Statement, Transaction};
use serde::Serialize;

use super::Route;

/// The version of a database that has no migrations.
const EMPTY_VERSION: i64 = 0;

/// A checksum for each version or seed file.
pub type Records = BTreeMap<String, String>;

/// A step that applies only the scripts that the database has no record of.
#[derive(Clone, Debug, Serialize)]
pub enum TrackedApply {
    /// Migrates up or down to the version `to`, or to the latest if that is `None`.
    Migrate {
        log: Arc<MigrationLog>,
        to: Option<i64>,
    },
    /// Runs each of the files, by path, that has not run yet.
    Seed {
        table: RecordTable,
        files: Vec<(String, Route)>,
    },
}

/// The table that holds records.
#[derive(Clone, Debug, Serialize)]
pub struct RecordTable {
    /// The scripts that make the table if it is missing.
    pub opening: Route,
    /// The query that reads the records.
    pub query: Statement,
}

/// The migrations of a directory, and the table that records which are applied.
#[derive(Debug, Serialize)]
pub struct MigrationLog {
    pub table: RecordTable,
    /// The migrations, sorted by version.
    pub entries: Vec<MigrationLogEntry>,
    pub grouping: Grouping,
}

/// How the scripts that one step applies run together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Grouping {
    /// Each has a connection of its own.
    Apart,
    /// They share a connection, and each has its own transaction.
    Connection,
    /// They all run in this one transaction.
    Transaction(Transaction),
}

/// One migration. Its routes also write and delete its record.
#[derive(Debug, Serialize)]
pub struct MigrationLogEntry {
    pub version: i64,
    pub checksum: String,
    pub is_checkpoint: bool,
    /// Set if the migration is skipped unless this is after the time of all that are applied.
    pub time: Option<i64>,
    pub up: Route,
    pub down: Option<Route>,
}

impl TrackedApply {
    /// The table of records. `None` if there is nothing to do, so that not even the table is made.
    pub fn table(&self) -> Option<&RecordTable> {
        match self {
            TrackedApply::Migrate { log, .. } => Some(&log.table),
            TrackedApply::Seed { files, .. } if files.is_empty() => None,
            TrackedApply::Seed { table, .. } => Some(table),
        }
    }

    pub fn grouping(&self) -> Grouping {
        match self {
            TrackedApply::Migrate { log, .. } => log.grouping,
            TrackedApply::Seed { .. } => Grouping::Apart,
        }
    }

    /// The scripts to run, and what a report says of them. `records` become what they will be
    /// afterwards.
    pub fn resolve(&self, records: &mut Records) -> Result<(Route, String), String> {
        match self {
            TrackedApply::Migrate { log, to } => {
                let route = log.route(records, to.unwrap_or(i64::MAX))?;
                let remark = match to {
                    Some(version) => format!("migrated to {version}"),
                    None => "migrated to latest".into(),
                };
                Ok((route, remark))
            }
            TrackedApply::Seed { files, .. } => {
                let mut route = Route::default();
                let mut count = 0;
                for (path, file) in files {
                    let earlier_record = records.insert(path.clone(), String::new());
                    if earlier_record.is_none() {
                        route = route.then(file);
                        count += 1;
                    }
                }
                Ok((route, format!("seeded {count} file(s)")))
            }
        }
    }
}

impl MigrationLog {
    /// The scripts that take a database with these records to the version `target`.
    fn route(&self, records: &mut Records, target: i64) -> Result<Route, String> {
        let applied = self.applied(records)?;
        if target < applied.current_version() {
            applied.route_down(records, target)
        } else {
            self.route_up(&applied, records, target)
        }
    }

    fn applied(&self, records: &Records) -> Result<Applied<'_>, String> {
        let mut entries = BTreeMap::new();
        for (version, checksum) in records {
            if let Ok(version) = version.parse::<i64>() {
                entries.insert(version, self.recorded_entry(version, checksum)?);
            }
        }
        Ok(Applied { entries })
    }

    /// The entry that a record stands for. Several entries may have the same version.
    fn recorded_entry(&self, version: i64, checksum: &str) -> Result<&MigrationLogEntry, String> {
        let start = self
            .entries
            .partition_point(|entry| entry.version < version);
        let later = &self.entries[start..];
        let count = later
            .iter()
            .take_while(|entry| entry.version == version)
            .count();
        let candidates = &later[..count];
        if candidates.is_empty() {
            return Err(format!(
                "migration {version} is applied, but is not in the directory"
            ));
        }
        candidates
            .iter()
            .find(|entry| entry.checksum == checksum)
            .ok_or_else(|| format!("migration {version} has changed since it was applied"))
    }

    fn route_up(
        &self,
        applied: &Applied<'_>,
        records: &mut Records,
        target: i64,
    ) -> Result<Route, String> {
        let current = applied.current_version();
        let mut route = Route::default();
        for entry in self.pending(applied, target) {
            if entry.version < current {
                return Err(format!(
                    "migration {} is pending, but {current} is applied already",
                    entry.version
                ));
            }
            route = route.then(&entry.up);
            records.insert(entry.version.to_string(), entry.checksum.clone());
        }
        Ok(route)
    }

    /// The entries that are still to be applied on the way to `target`, in order.
    fn pending(&self, applied: &Applied<'_>, target: i64) -> Vec<&MigrationLogEntry> {
        let mut pending = Vec::new();
        let mut checkpoint = applied.checkpoint();
        // Only a database with no migrations starts from a checkpoint.
        if applied.entries.is_empty()
            && let Some(latest) = self.latest_checkpoint(target)
        {
            checkpoint = Some(latest);
            pending.push(latest);
        }
        let newest = applied
            .entries
            .values()
            .filter_map(|entry| entry.time)
            .max();
        for entry in &self.entries {
            let is_too_old = entry.time.is_some() && entry.time <= newest;
            if entry.is_checkpoint || entry.version > target || is_too_old {
                continue;
            }
            let is_in_checkpoint = checkpoint.is_some_and(|base| entry.version <= base.version);
            if !is_in_checkpoint && !applied.entries.contains_key(&entry.version) {
                pending.push(entry);
            }
        }
        pending
    }

    fn latest_checkpoint(&self, target: i64) -> Option<&MigrationLogEntry> {
        self.entries
            .iter()
            .rfind(|entry| entry.is_checkpoint && entry.version <= target)
    }
}

/// The migrations that a database has records of.
struct Applied<'a> {
    entries: BTreeMap<i64, &'a MigrationLogEntry>,
}

impl<'a> Applied<'a> {
    fn current_version(&self) -> i64 {
        self.entries
            .keys()
            .next_back()
            .copied()
            .unwrap_or(EMPTY_VERSION)
    }

    /// The checkpoint that the database started from, if any.
    fn checkpoint(&self) -> Option<&'a MigrationLogEntry> {
        self.entries
            .values()
            .copied()
            .find(|entry| entry.is_checkpoint)
    }

    fn route_down(&self, records: &mut Records, target: i64) -> Result<Route, String> {
        if target != EMPTY_VERSION {
            self.check_rollback_target(target)?;
        }
        let mut route = Route::default();
        for (version, entry) in self.entries.range(target + 1..).rev() {
            let Some(down) = &entry.down else {
                return Err(format!("migration {version} has no down migration"));
            };
            route = route.then(down);
            records.remove(&version.to_string());
        }
        Ok(route)
    }

    fn check_rollback_target(&self, target: i64) -> Result<(), String> {
        if let Some(checkpoint) = self.checkpoint()
            && target < checkpoint.version
        {
            return Err(format!(
                "cannot roll back to version {target}, which lies below the checkpoint {}",
                checkpoint.version
            ));
        }
        if !self.entries.contains_key(&target) {
            let current = self.current_version();
            return Err(format!(
                "target version {target} is below current version {current} but is not applied"
            ));
        }
        Ok(())
    }
}
