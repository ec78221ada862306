//! `planc mutate --write`: the cases that look for steps which catch a missed mutant, and the text
//! of the test that is made of those.

use planc_ir::suite::{
    Action, Case, Contrast, DatabaseTest, Route, Step, Subject, Suite, TellingStep,
};

use super::Mutant;
use crate::golden::{holds_secret, new_literal};

/// Replaces the suite's cases with one search for each mutant, in order.
pub fn add_contrasts(suite: &mut Suite, mutants: &[&Mutant]) {
    suite.groups.clear();
    suite.cases.clear();
    for mutant in mutants {
        let contrast = Contrast {
            mutation: Route::through(mutant.script.0..mutant.script.0 + 1),
            table: mutant.table.clone(),
        };
        let step = Step::new("search", mutant.span, Action::TellApart(contrast));
        let test = DatabaseTest::new(mutant.target, mutant.schema.clone(), vec![step]);
        suite.cases.push(Case::new(
            mutant.object.clone(),
            mutant.span,
            Subject::Database(test),
        ));
    }
}

/// A `test "schema"` block. The error says why the steps cannot be written.
pub fn test_against(mutant: &Mutant, steps: &[TellingStep]) -> Result<String, String> {
    if steps.is_empty() {
        return Err("no rows were found that tell it from the schema".into());
    }
    let name = new_literal(
        &format!(
            "{}: notices \u{2018}{}\u{2019}",
            mutant.object, mutant.change
        ),
        "",
    )?;
    let mut text = format!("test \"schema\" {name} {{\n");
    for step in steps {
        if holds_secret(step.sql()) {
            return Err("its SQL looks like a password, or holds a secret".into());
        }
        let command = match step {
            TellingStep::Exec(_) => "exec",
            TellingStep::Catch { .. } => "catch",
            TellingStep::Assert(_) => "assert",
        };
        text += &format!(
            "  {command} {{\n    sql = {}\n",
            new_literal(step.sql(), "    ")?
        );
        if let TellingStep::Catch { error, .. } = step {
            text += &format!("    error = {}\n", new_literal(error, "    ")?);
        }
        text += "  }\n";
    }
    Ok(text + "}\n")
}
