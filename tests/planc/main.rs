//! End-to-end tests of the binary, on real SQLite, real PostgreSQL and real child processes.

mod atmos;
mod check;
mod ci;
mod commands;
mod config;
mod daily;
mod docs;
mod formats;
mod golden;
mod ick;
mod isolation;
mod migrations;
mod oracle;
mod plans;
mod private_server;
mod processes;
mod ptah;
mod reports;
mod roles;
mod schemas;
mod scripts;
mod shared_server;
mod sources;
mod support;
mod ubx;
