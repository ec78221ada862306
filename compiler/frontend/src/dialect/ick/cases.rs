//! Compiles a rule into a group, with a case of one step for each folder under its `tests`.

use std::path::{Path, PathBuf};

use planc_ir::suite::fixture::{FolderAction, FolderTest, Transform, Tree};
use planc_ir::suite::{Case, Group, GroupId, Order, Scheduling, Step, Subject, Suite};
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::source::Spanned;
use regex::Regex;

use super::fixtures::{self, Side};
use super::rules::Rule;
use crate::context::host::file_name;
use crate::context::options::{Goal, Options};
use crate::context::session::Session;
use crate::project::within_repository;

/// The variables that are set for a rule's program, each as a name and a value.
type Environment = Vec<(&'static str, String)>;

/// What the cases of one rule have in common.
struct CaseCompiler<'a> {
    session: &'a Session<'a>,
    rule: &'a Rule<'a>,
    group: GroupId,
    environment: Environment,
    /// Whether this run writes each case's `output`, which then need not exist yet.
    is_updating: bool,
}

pub fn compile(session: &Session<'_>, rule: &Rule<'_>, options: &Options, suite: &mut Suite) {
    let folders = fixtures::subfolders(session, &rule.tests);
    let scheduling = Scheduling {
        label: rule.shown_name.clone(),
        ..Scheduling::default()
    };
    let mut group = Group::new(rule.span, scheduling, Order::Free);
    if folders.is_empty() && options.selection.run.is_none() {
        group.note = format!("no tests in {}", session.display(&rule.tests));
    }

    let compiler = CaseCompiler {
        session,
        rule,
        group: suite.add_group(group),
        environment: repository_variables(session, &rule.ruleset.project),
        is_updating: options.goal == Goal::Update,
    };
    let wanted = &rule.ruleset.wanted;
    for folder in folders {
        if folder.starts_with(wanted) || wanted.starts_with(&folder) {
            suite.cases.push(compiler.case(&folder));
        }
    }
}

impl CaseCompiler<'_> {
    fn case(&self, folder: &Path) -> Case {
        let rule = self.rule;
        let input = self.read_side(folder, Side::Input);
        let output = self.read_side(folder, Side::Output);
        let action = match (&input, &output) {
            (Ok(input), Ok(output)) => self.run_rule(folder, input, output),
            (Err(reason), _) | (_, Err(reason)) => FolderAction::Fail(reason.clone()),
        };
        let input = input.unwrap_or(Side::Input.empty_tree(folder));

        let label = file_name(folder);
        let scheduling = Scheduling {
            group: Some(self.group),
            label: label.to_owned(),
            ..Scheduling::default()
        };
        let step = Step::new("rule", rule.span, action);
        Case {
            name: format!("{}/{label}", rule.shown_name),
            span: rule.span,
            parameters: Vec::new(),
            is_skipped: false,
            is_parallel: true,
            scheduling,
            subject: Subject::Folder(Box::new(FolderTest { input, step })),
        }
    }

    /// The files on one side of a case. If they cannot be read, that is reported, and returned as
    /// the reason that the case fails with.
    fn read_side(&self, case: &Path, side: Side) -> Result<Tree, Spanned<String>> {
        if side == Side::Output && self.is_updating && !side.exists(self.session, case) {
            return Ok(side.empty_tree(case));
        }
        match fixtures::read_tree(self.session, case, side, self.rule.span) {
            Ok(tree) => Ok(tree),
            Err(error) => {
                let reason = Spanned::new(error.message.clone(), self.rule.span);
                self.session.report(error);
                Err(reason)
            }
        }
    }

    /// The action that runs the rule on a case's input, or that fails if the rule is broken.
    fn run_rule(&self, case: &Path, input: &Tree, output: &Tree) -> FolderAction {
        let rule = self.rule;
        let program = match &rule.program {
            Ok(program) => program,
            Err(reason) => return FolderAction::Fail(reason.clone()),
        };

        let mut files: Vec<PathBuf> = input
            .files
            .iter()
            .filter(|file| rule.takes(file))
            .cloned()
            .collect();
        // The rule gets its files in descending order of their paths as text.
        files.sort_by(|one, other| other.as_os_str().cmp(one.as_os_str()));
        if files.is_empty() {
            let shown = self.session.display(&input.folder);
            let message = format!(
                "no file in `{shown}` is among the rule's `inputs`, so the rule does not run"
            );
            let warning = Diagnostic::warning(Code::ProvesNothing, rule.span, message);
            self.session.report(warning);
        }

        let test_name = case.strip_prefix(&rule.ruleset.project).unwrap_or(case);
        let mut environment = self.environment.clone();
        environment.push(("ICK_TEST_NAME", test_name.display().to_string()));
        let transform = Transform {
            rule: program.clone(),
            batches: files.chunks(rule.batch_size).map(Vec::from).collect(),
            environment,
        };
        FolderAction::Transform {
            transform,
            expected: output.clone(),
        }
    }
}

/// The variables that tell a rule about the git repository that ick was started in.
fn repository_variables(session: &Session<'_>, project: &Path) -> Environment {
    let root = within_repository(session.host, project)
        .find(|folder| session.host.kind(&folder.join(".git")).is_some());
    let Some(root) = root else {
        return vec![("ICK_REPO_PATH", ".".to_owned())];
    };
    let mut variables = vec![("ICK_REPO_PATH", root.display().to_string())];
    if let Some(url) = upstream_url(session, root) {
        variables.push(("ICK_REPO_UPSTREAM", url));
    }
    variables
}

/// The URL of the repository's remote `upstream`, or else of `origin`.
fn upstream_url(session: &Session<'_>, root: &Path) -> Option<String> {
    let config = session.files.peek_text(&root.join(".git/config")).ok()?;
    remote_url(&config, "upstream").or_else(|| remote_url(&config, "origin"))
}

fn remote_url(git_config: &str, remote: &str) -> Option<String> {
    // A plain search is much cheaper than building the pattern.
    if !git_config.contains(remote) {
        return None;
    }
    let pattern = format!(r#"\[remote "{remote}"\][^\[]*?\burl\s*=\s*(?<url>\S+)"#);
    let captures = Regex::new(&pattern).ok()?.captures(git_config)?;
    Some(captures["url"].to_owned())
}
