//! The places where an expression can stand, and what each allows.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Clause {
    Targets,
    From,
    On,
    Where,
    GroupBy,
    Having,
    OrderBy,
    Limit,
    Values,
    Set,
    Returning,
    Filter,
    Window,
    Frame,
    /// The arguments of `CALL` or `EXECUTE`.
    Arguments,
    Check,
    Default,
    Generated,
    Index,
    Policy,
    TriggerCondition,
    PartitionKey,
    PartitionBound,
    /// The `USING` of a change of type.
    Conversion,
}

impl Clause {
    pub fn name(self) -> &'static str {
        match self {
            Clause::Targets => "a select list",
            Clause::From => "`FROM`",
            Clause::On => "a join's condition",
            Clause::Where => "`WHERE`",
            Clause::GroupBy => "`GROUP BY`",
            Clause::Having => "`HAVING`",
            Clause::OrderBy => "`ORDER BY`",
            Clause::Limit => "`LIMIT` or `OFFSET`",
            Clause::Values => "`VALUES`",
            Clause::Set => "`SET`",
            Clause::Returning => "`RETURNING`",
            Clause::Filter => "`FILTER`",
            Clause::Window => "a window's definition",
            Clause::Frame => "a frame's offset",
            Clause::Arguments => "these arguments",
            Clause::Check => "a check constraint",
            Clause::Default => "a default",
            Clause::Generated => "a generated column",
            Clause::Index => "an index",
            Clause::Policy => "a policy",
            Clause::TriggerCondition => "a trigger's `WHEN`",
            Clause::PartitionKey => "a partition key",
            Clause::PartitionBound => "a partition's bound",
            Clause::Conversion => "`USING`",
        }
    }

    pub fn allows_aggregates(self) -> bool {
        use Clause::*;
        matches!(self, Targets | Having | OrderBy | Window)
    }

    pub fn allows_windows(self) -> bool {
        matches!(self, Clause::Targets | Clause::OrderBy)
    }

    /// Whether a function that returns a set may be called.
    pub fn allows_sets(self) -> bool {
        use Clause::*;
        matches!(self, Targets | From | GroupBy | OrderBy | Values | Window)
    }

    pub fn allows_subqueries(self) -> bool {
        use Clause::*;
        !matches!(
            self,
            Arguments
                | Check
                | Default
                | Generated
                | Index
                | TriggerCondition
                | PartitionKey
                | PartitionBound
                | Conversion
        )
    }
}
