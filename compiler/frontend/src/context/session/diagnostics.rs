//! The diagnostics of a compilation, in the order in which they were reported.

use std::cell::RefCell;

use planc_syntax::diagnostic::{Allowances, Code, Diagnostic};

#[derive(Default)]
pub struct Diagnostics {
    reported: RefCell<Vec<Diagnostic>>,
    allowances: RefCell<Allowances>,
}

impl Diagnostics {
    pub fn extend(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        self.reported.borrow_mut().extend(diagnostics);
    }

    /// The result of `work`, and what it would have reported.
    pub fn capture<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<Diagnostic>) {
        let before = self.reported.borrow().len();
        let result = work();
        (result, self.reported.borrow_mut().split_off(before))
    }

    /// Does `work`, and makes warnings of the errors with this code that it reports.
    pub fn tolerating<T>(&self, code: impl Into<Option<Code>>, work: impl FnOnce() -> T) -> T {
        let tolerated = code.into();
        let (result, found) = self.capture(work);
        self.extend(found.into_iter().map(|diagnostic| {
            if Some(diagnostic.code) == tolerated {
                diagnostic.into_warning()
            } else {
                diagnostic
            }
        }));
        result
    }

    /// The result of `work`, if it reports no error.
    pub fn if_flawless<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let before = self.reported.borrow().len();
        let result = work();
        let has_error = self.reported.borrow()[before..]
            .iter()
            .any(Diagnostic::is_error);
        if has_error { None } else { Some(result) }
    }

    /// Lets a run go on in spite of the chosen mistakes, and gives the first of them. The caller
    /// must see that whatever depends on them fails.
    pub fn confine(&self, is_chosen: impl Fn(&Diagnostic) -> bool) -> Option<Diagnostic> {
        let mut first = None;
        for diagnostic in self.reported.borrow_mut().iter_mut() {
            // Two directories may share a config, and so a mistake.
            let is_mistake = diagnostic.stops_a_run() || diagnostic.is_confined;
            if is_mistake && is_chosen(diagnostic) {
                diagnostic.is_confined = true;
                first.get_or_insert_with(|| diagnostic.clone());
            }
        }
        first
    }

    pub fn has_reported(&self, code: Code) -> bool {
        self.reported
            .borrow()
            .iter()
            .any(|diagnostic| diagnostic.code == code)
    }

    /// Whether something has been reported that keeps the suite from running.
    pub fn has_errors(&self) -> bool {
        self.reported.borrow().iter().any(Diagnostic::stops_a_run)
    }

    pub(super) fn allow(&self, path_prefix: &str, codes: &[Code]) {
        self.allowances.borrow_mut().add(path_prefix, codes);
    }

    pub(super) fn finish(self) -> (Vec<Diagnostic>, Allowances) {
        (self.reported.into_inner(), self.allowances.into_inner())
    }
}
