//! The name that a result column gets when it has no alias.

use crate::ast::{Expr, ExprKind, Query, QueryBody, TypeName, TypeNameKind};

/// As PostgreSQL's `FigureColname` has it. `None` if it cannot be told without the catalog.
pub(in crate::analyze) fn label_of(expr: &Expr) -> Option<&str> {
    match figure(expr) {
        Label::Own(name) | Label::Fallback(name) => Some(name),
        Label::None => Some("?column?"),
        Label::Unknown => None,
    }
}

enum Label<'e> {
    Own(&'e str),
    /// A name that gives way to that of a cast around it.
    Fallback(&'e str),
    None,
    Unknown,
}

fn figure(expr: &Expr) -> Label<'_> {
    match &expr.kind {
        ExprKind::Name(parts) | ExprKind::Star(parts) => match parts.last() {
            Some(last) => Label::Own(&last.name),
            None => Label::Unknown,
        },
        ExprKind::Field(_, name) => Label::Own(&name.name),
        ExprKind::Subscript { base: inner, .. } | ExprKind::Collate(inner, _) => figure(inner),
        ExprKind::Call(call) => Label::Own(&call.name.last.name),
        ExprKind::Cast(inner, ty) => match figure(inner) {
            Label::Fallback(_) | Label::None => type_label(ty),
            own => own,
        },
        ExprKind::Case(case) => match case.otherwise.as_ref().map_or(Label::None, figure) {
            Label::Fallback(_) | Label::None => Label::Fallback("case"),
            own => own,
        },
        ExprKind::Subquery(query) => first_label(query),
        ExprKind::Exists(_) => Label::Own("exists"),
        ExprKind::Array(_) | ExprKind::ArrayOf(_) => Label::Own("array"),
        ExprKind::Row(_) => Label::Own("row"),
        ExprKind::Choice(name, _) => Label::Own(name),
        ExprKind::NullIf(..) => Label::Own("nullif"),
        ExprKind::Grouping(_) => Label::Own("grouping"),
        ExprKind::Special(special) => Label::Own(special.name),
        ExprKind::Unread | ExprKind::Expand(_) => Label::Unknown,
        _ => Label::None,
    }
}

fn type_label(ty: &TypeName) -> Label<'_> {
    match &ty.kind {
        TypeNameKind::Keyword(name) => Label::Fallback(name),
        TypeNameKind::Named(name) => Label::Fallback(&name.last.name),
        _ => Label::Unknown,
    }
}

fn first_label(query: &Query) -> Label<'_> {
    let target = match &query.body {
        QueryBody::Select(select) => select.targets.first(),
        QueryBody::SetOperation { first, .. } => return first_label(first),
        QueryBody::Values(_) => return Label::Own("column1"),
        _ => None,
    };
    match target {
        Some(target) => match (&target.alias, &target.value.kind) {
            (Some(alias), _) => Label::Own(&alias.name),
            (None, ExprKind::Star(_)) => Label::Unknown,
            (None, _) => label_of(&target.value).map_or(Label::Unknown, Label::Own),
        },
        None => Label::Unknown,
    }
}
