//! Atlas: `atlas.hcl`, `*.test.hcl` and schemas in HCL.

mod cases;
mod commands;
mod config;
mod definitions;
mod desired;
mod dev;
mod plans;
mod schema;
mod workspace;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::diagnostic::{Code, Diagnostic};
use crate::host::{PathKind, resolve};
use crate::ir::Suite;
use crate::options::{Kind, Options};
use crate::project::{Project, is_test_file, local_path};
use crate::session::Session;
use crate::source::Spanned;
use config::{Config, Listing};
use definitions::declared_variables;
pub use plans::{PlanStamp, Stamp, stamp};
use workspace::Workspace;

pub fn compile(session: &Session<'_>, options: &Options, projects: &[Project], suite: &mut Suite) {
    let mut claimed = HashSet::new();
    for project in projects {
        let is_free = |path: &PathBuf| Kind::ALL.iter().any(|&kind| !claimed.contains(&(path.clone(), kind)));
        let has_tests = project.picked.iter().chain(&project.found).any(is_free);
        if has_tests
            || !project.directories.is_empty()
            || (project.is_whole && (project.config.is_some() || options.is_thorough))
        {
            compile_project(session, options, project, &mut claimed, suite);
        }
    }
    for path in projects.iter().flat_map(|project| &project.look_alikes) {
        let unread = Kind::ALL.into_iter().filter(|&kind| {
            options.kind.is_none_or(|only| only == kind) && !claimed.contains(&(path.clone(), kind))
        });
        unread.for_each(|kind| warn_if_unlisted(session, path, kind));
    }
    let declared: BTreeSet<String> = session
        .hcl_files()
        .iter()
        .flat_map(|file| declared_variables(file))
        .chain(session.noted_variables())
        .collect();
    for name in options.variables.keys().filter(|name| !declared.contains(*name)) {
        session.report(definitions::unused(name, None, &declared));
    }
}

/// `claimed` holds the files that belong to an outer project, because its config lists them.
fn compile_project(
    session: &Session<'_>,
    options: &Options,
    project: &Project,
    claimed: &mut HashSet<(PathBuf, Kind)>,
    suite: &mut Suite,
) {
    let config = project.config.as_ref().map(|path| Config::load(session, options, path));
    let kinds = options.kind.map_or(Kind::ALL.to_vec(), |kind| vec![kind]);
    let listing = |kind| config.as_ref().map(|config| config.listing(kind)).unwrap_or_default();
    let first_case = suite.cases.len();
    let mut workspace = Workspace::new(session, options, project, config.as_ref(), suite);

    let mut read = BTreeSet::new();
    for &kind in &kinds {
        let Listing { paths, inputs } = listing(kind);
        let found = project.found.iter();
        let mut files = project.picked.clone();
        match paths.filter(|_| project.is_whole) {
            Some(paths) => files.extend(listed_files(session, project, &paths)),
            None => {
                let others = Kind::ALL.iter().filter(|other| project.is_whole && !kinds.contains(other));
                let theirs: Vec<_> = others.filter_map(|&other| listing(other).paths).flatten().collect();
                let is_theirs =
                    |file: &PathBuf| theirs.iter().any(|path| resolve(&project.folder, &path.value) == *file);
                files.extend(found.clone().filter(|file| !is_theirs(file)).cloned());
            }
        }
        files.retain(|path| claimed.insert((path.clone(), kind)));
        cases::compile(&mut workspace, kind, &files, inputs);
        if options.kind.is_none() {
            found
                .filter(|path| !claimed.contains(&((*path).clone(), kind)))
                .for_each(|path| warn_if_unlisted(session, path, kind));
        }
        read.extend(files);
    }
    if project.is_whole && options.kind.is_none() && (options.is_thorough || workspace.suite.cases.is_empty())
    {
        // What no case needs cannot be wrong for being beyond planc.
        session.tolerating(Code::Unsupported, || workspace.load_the_rest());
    }
    project.directories.iter().for_each(|directory| workspace.load_directory(directory));
    // A flag that names nothing is a mistake, though no case may need it.
    workspace.locations(
        &[Vec::from_iter(options.migrations_dir.clone()), options.schema_files.clone()].concat(),
        &[],
    );
    // The kinds were compiled one after the other, but reports go by file and line.
    let named = project.picked.iter().chain(project.found.iter().filter(|path| read.contains(*path)));
    let mut ranks = HashMap::new();
    for file in named.chain(&read).filter_map(|path| session.peek_hcl(path, None).ok()?.span) {
        let next = ranks.len();
        ranks.entry(file.file).or_insert(next);
    }
    suite.cases[first_case..].sort_by_key(|case| (ranks.get(&case.span.file), case.span.start));
}

fn listed_files(session: &Session<'_>, project: &Project, paths: &[Spanned<String>]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for written in paths {
        let path = local_path(&project.folder, &written.value);
        match session.accept(session.find(&path, Some(written.span))) {
            Some(PathKind::File) => files.push(path),
            Some(PathKind::Folder) => {
                let inside =
                    session.accept(session.list_files(&path, Some(written.span))).unwrap_or_default();
                files.extend(inside.into_iter().filter(|file| is_test_file(file)));
            }
            None => {}
        }
    }
    files
}

fn warn_if_unlisted(session: &Session<'_>, path: &Path, kind: Kind) {
    let Ok(file) = session.peek_hcl(path, None) else { return };
    if let Some(case) = file.body.blocks("test").find(|case| case.label(0) == Some(kind.name())) {
        let message = format!("the {} tests of this file do not run", kind.name());
        let help = match is_test_file(path) {
            true => format!(
                "add the file to `test.{}.src` in `atlas.hcl`, or name it on the command line",
                kind.listing()
            ),
            false => "a test file's name ends in `.test.hcl`".into(),
        };
        session.report(Diagnostic::warning(Code::UnlistedTests, case.header(), message).help(help));
    }
}
