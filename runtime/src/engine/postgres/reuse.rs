//! One database for many cases, with real commits. The server's counters tell what each touched.
//!
//! Deleted rows stay in their page. So that they cannot change the order of later ones, a second
//! session holds a snapshot, which keeps their places from being taken: new rows then go behind
//! them, in the order that they would have in a fresh table. That holds for one page, so a table
//! that outgrows it ends the database's use.

use std::sync::Arc;
use std::time::Duration;

use planc_compiler::syntax::sql::quote_text;

use super::client::Client;
use crate::engine::{Aftermath, Fault};
use crate::stop::Stop;

const PATIENCE: Duration = Duration::from_secs(10);

/// `DISCARD ALL`, but for the driver's own prepared statements.
const FORGET: &str = "CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL; UNLISTEN *; DISCARD PLANS; DISCARD SEQUENCES; \
    SELECT pg_catalog.pg_advisory_unlock_all(), pg_catalog.pg_stat_force_next_flush()";

/// What every copy of a state starts with.
pub struct Baseline {
    relations: Vec<Relation>,
    /// Gives a count for each of them, which any write raises.
    counting: String,
}

struct Relation {
    oid: String,
    remedy: Remedy,
}

enum Remedy {
    /// The table starts empty.
    Delete(String),
    /// The arguments of `setval`.
    Rewind(String),
    /// The table starts with rows.
    None,
    Catalog,
}

pub struct Reused {
    pub session: Arc<Client>,
    _snapshot_holder: Client,
    baseline: Arc<Baseline>,
    counts: Vec<u64>,
}

impl Baseline {
    /// `None` if the state holds something that a reset would set off, or could not see.
    pub fn read(client: &Client) -> Result<Option<Baseline>, Fault> {
        let rows = |sql: &str| client.rows(sql, &Stop::after(PATIENCE));
        let obstacles = "SELECT FROM pg_trigger WHERE tgenabled IN ('A', 'R') UNION ALL SELECT FROM pg_rewrite WHERE ev_enabled IN ('A', 'R')
            UNION ALL SELECT FROM pg_foreign_table UNION ALL SELECT WHERE NOT current_setting('track_counts')::bool
            UNION ALL SELECT FROM pg_class WHERE reloptions::text ~ 'fillfactor|autovacuum'";
        if !rows(obstacles)?.is_empty() {
            return Ok(None);
        }
        // Of what all databases share, planc itself writes to all but the roles.
        let mut listed = rows(
            "SELECT CASE WHEN oid < 16384 THEN 'catalog' WHEN relkind = 'S' THEN 'sequence' WHEN reltuples < 0 AND pg_relation_size(oid) = 0 THEN 'empty' ELSE 'filled' END, oid, oid::regclass
             FROM pg_class WHERE relkind IN ('r', 'S', 'm') AND (NOT relisshared OR relname ~ '^pg_auth')",
        )?;
        listed.sort();
        let of = |kinds: &[&str]| Vec::from_iter(listed.iter().filter(|row| kinds.contains(&&*row[0])));
        let values = Vec::from_iter(of(&["sequence"]).iter().map(|row| {
            format!("SELECT concat({}, ', ', last_value, ', ', is_called::text) FROM {};", row[1], row[2])
        }));
        let mut values = rows(&values.concat())?.into_iter().flatten();
        let (mut relations, mut parts) = (Vec::new(), Vec::new());
        let writes =
            "pg_stat_get_tuples_inserted(r) + pg_stat_get_tuples_updated(r) + pg_stat_get_tuples_deleted(r)";
        // Nothing else can make an empty table dirty, and a reset's own work inserts nothing.
        for (kinds, count) in [
            (&["catalog", "filled"][..], writes),
            (&["empty"], "pg_stat_get_tuples_inserted(r)"),
            (&["sequence"], "pg_stat_get_blocks_fetched(r)"),
        ] {
            let oids = Vec::from_iter(of(kinds).iter().map(|row| row[1].as_str())).join(",");
            parts.push(format!(
                "ARRAY(SELECT {} FROM pg_catalog.unnest({}::pg_catalog.oid[]) r)",
                count.replace("pg_stat", "pg_catalog.pg_stat"),
                quote_text(&format!("{{{oids}}}"))
            ));
            relations.extend(of(kinds).into_iter().map(|row| Relation {
                oid: row[1].clone(),
                remedy: match &*row[0] {
                    "empty" => Remedy::Delete(row[2].clone()),
                    "sequence" => Remedy::Rewind(values.next().unwrap_or_default()),
                    "filled" => Remedy::None,
                    _ => Remedy::Catalog,
                },
            }));
        }
        let counting = format!(
            "SET LOCAL stats_fetch_consistency = none; SELECT {}, pg_catalog.statement_timestamp() = pg_catalog.transaction_timestamp()",
            parts.join(" || ")
        );
        Ok(Some(Baseline { relations, counting }))
    }

    /// `None` if the session is inside a transaction, whose writes are not counted yet.
    fn count(&self, session: &Client) -> Result<Option<Vec<u64>>, Fault> {
        let row = session.rows_after(FORGET, &self.counting, &Stop::after(PATIENCE))?.concat();
        let counts = Vec::from_iter(row[0].split(['{', ',', '}']).filter_map(|count| count.parse().ok()));
        Ok(Some(counts).filter(|counts| row[1] == "t" && counts.len() == self.relations.len()))
    }
}

impl Reused {
    pub fn begin(baseline: Arc<Baseline>, session: Client, snapshot_holder: Client) -> Option<Reused> {
        snapshot_holder
            .rows(
                "SET idle_in_transaction_session_timeout = 0; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT",
                &Stop::after(PATIENCE),
            )
            .ok()?;
        let counts = baseline.count(&session).ok()??;
        Some(Reused { session: Arc::new(session), _snapshot_holder: snapshot_holder, baseline, counts })
    }

    pub fn reset(&mut self) -> Result<Aftermath, Fault> {
        let stop = Stop::after(PATIENCE);
        let counts = match self.baseline.count(&self.session) {
            Ok(Some(counts)) => Some(counts),
            // Ending a session would have rolled it back too.
            _ => self.session.rows("ROLLBACK", &stop).and_then(|_| self.baseline.count(&self.session))?,
        };
        let Some(mut counts) = counts else { return Ok(Aftermath::Doubtful) };
        let (mut sql, mut sizes, mut aftermath) = (
            String::from("SET LOCAL session_replication_role = replica;"),
            String::from("0"),
            Aftermath::Clean,
        );
        for ((Relation { oid, remedy }, count), _) in self
            .baseline
            .relations
            .iter()
            .zip(&mut counts)
            .zip(&self.counts)
            .filter(|((_, now), before)| **now != **before)
        {
            match remedy {
                Remedy::Catalog => return Ok(Aftermath::Doubtful),
                Remedy::None => aftermath = Aftermath::Spent,
                Remedy::Delete(table) => sql += &format!("DELETE FROM ONLY {table};"),
                Remedy::Rewind(arguments) => {
                    sql += &format!("SELECT pg_catalog.setval({arguments});");
                    // That fetches its one block.
                    *count += 1;
                    continue;
                }
            }
            // Autovacuum changes the plans of queries, and with them the order of rows.
            let visits = format!(
                "pg_catalog.pg_stat_get_autoanalyze_count({oid}) + pg_catalog.pg_stat_get_autovacuum_count({oid})"
            );
            sizes += &format!(", pg_catalog.pg_relation_size({oid}), ({visits}) << 20");
        }
        self.counts = counts;
        sql += &format!(
            "DISCARD SEQUENCES; SELECT greatest({sizes}) <= pg_catalog.current_setting('block_size')::int, pg_catalog.pg_stat_force_next_flush()"
        );
        let fits = self.session.rows(&sql, &stop)?.pop().is_some_and(|row| row[0] == "t");
        Ok(if fits { aftermath } else { Aftermath::Doubtful })
    }
}
