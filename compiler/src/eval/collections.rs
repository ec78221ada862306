//! Object constructors and `for` expressions.

use std::collections::BTreeMap;

use planc_stdlib::{Type, Value};

use super::{Bindings, Eval, Scope, invalid, mismatch};
use crate::diagnostic::Errors;
use crate::syntax::hcl::{Expr, ExprKind, For, Loop};

impl Scope<'_> {
    pub(super) fn object(&self, entries: &[(Expr, Expr)]) -> Eval {
        let key = |key: &Expr| match &key.value {
            ExprKind::Traversal(base, _) if base.as_bare_word().is_some() => Err(invalid(
                key.span,
                "put this key in parentheses to evaluate it, or in quotes to take it as text",
            )),
            _ => self.eval_as(key, &Type::String),
        };
        let entries =
            Errors::collect(entries.iter().map(|(name, value)| Errors::both(key(name), self.eval(value))))?;
        let entries = entries.iter().map(|(key, value)| Some((key.as_str()?, value.clone())));
        Ok(entries.collect::<Option<Vec<_>>>().map_or(Value::Unknown, Value::object))
    }

    /// Runs `body` for each element, and says whether the collection was known. If it was not,
    /// `body` runs once with unknown values, so that its names are still checked.
    pub(super) fn repeat(&self, head: &Loop, mut body: impl FnMut(&Scope<'_>) -> Eval<()>) -> Eval<bool> {
        let collection = self.eval(&head.collection)?;
        let pairs = match collection.pairs() {
            Some(pairs) => pairs,
            None if collection == Value::Unknown => vec![(Value::Unknown, Value::Unknown)],
            None => {
                return Err(mismatch(
                    head.collection.span,
                    format!("cannot loop over {}", collection.describe()),
                ));
            }
        };
        for (key, value) in pairs {
            self.spend(1, head.collection.span)?;
            let key = head.key.as_ref().map(|name| (name.value.as_str(), key));
            body(
                &self.with(&Bindings([(head.value.value.as_str(), value)].into_iter().chain(key).collect())),
            )?;
        }
        Ok(collection != Value::Unknown)
    }

    pub(super) fn comprehension(&self, expr: &For) -> Eval {
        let mut items = Vec::new();
        let mut groups: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        let mut is_shape_known = true;
        let is_collection_known = self.repeat(&expr.head, |scope| {
            match expr
                .condition
                .as_ref()
                .map(|condition| scope.eval_as(condition, &Type::Bool))
                .transpose()?
            {
                Some(Value::Bool(false)) => return Ok(()),
                Some(Value::Unknown) => is_shape_known = false,
                _ => {}
            }
            let key =
                expr.key.as_ref().map(|key| Ok((scope.eval_as(key, &Type::String)?, key.span))).transpose();
            let (key, value) = Errors::both(key, scope.eval(&expr.value))?;
            scope.weigh(&value, expr.value.span)?;
            match key {
                None => items.push(value),
                Some((Value::String(key), span)) => {
                    let group = groups.entry(key.to_string()).or_default();
                    if !group.is_empty() && !expr.groups {
                        return Err(invalid(
                            span,
                            format!("the key {key:?} occurs twice; put `...` after the value to group"),
                        ));
                    }
                    group.push(value);
                }
                Some(_) => is_shape_known = false,
            }
            Ok(())
        })?;
        let entry = |(key, mut group): (String, Vec<Value>)| {
            (key, if expr.groups { Value::tuple(group) } else { group.remove(0) })
        };
        Ok(match expr.key {
            _ if !(is_collection_known && is_shape_known) => Value::Unknown,
            Some(_) => Value::object(groups.into_iter().map(entry)),
            None => Value::tuple(items),
        })
    }
}
