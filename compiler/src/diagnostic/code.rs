//! The codes of diagnostics. Scripts match on their names, so a name never changes.

macro_rules! codes {
    (malformed: $($malformed:ident $malformed_name:literal),*; findings: $($finding:ident $finding_name:literal),*;) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Code {
            $($malformed,)*
            $($finding,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$malformed,)* $(Code::$finding,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$malformed => $malformed_name,)*
                    $(Code::$finding => $finding_name,)*
                }
            }

            /// Malformed input stops a run before it starts. A finding fails at most its own case.
            pub fn stops_a_run(self) -> bool {
                matches!(self, $(Code::$malformed)|*)
            }
        }
    };
}

codes! {
    malformed:
        Usage "usage",
        NoCases "no-cases",
        MissingFile "missing-file",
        Encoding "encoding",
        Syntax "syntax",
        Limit "limit",
        UnknownBlock "unknown-block",
        UnknownAttribute "unknown-attribute",
        MissingAttribute "missing-attribute",
        ConflictingAttributes "conflicting-attributes",
        Labels "labels",
        Duplicate "duplicate",
        DuplicateCase "duplicate-case",
        UndefinedVariable "undefined-variable",
        UnknownFunction "unknown-function",
        UnknownReference "unknown-reference",
        MissingValue "missing-value",
        Cycle "cycle",
        TypeMismatch "type-mismatch",
        InvalidValue "invalid-value",
        InvalidPattern "invalid-pattern",
        InvalidDirective "invalid-directive",
        MissingSchema "missing-schema",
        ChecksumMismatch "checksum-mismatch",
        Unsupported "unsupported",
        Setup "setup";
    findings:
        UnknownMigration "unknown-migration",
        BackwardMigration "backward-migration",
        SqlSyntax "sql-syntax",
        InactiveDirective "inactive-directive",
        UnusedVariable "unused-variable",
        UnlistedTests "unlisted-tests";
}
