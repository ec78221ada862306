//! Evaluates a condition.
//!
//! CEL converts nothing by itself, so comparing a text with a number is an error.

use std::cmp::Ordering;
use std::mem::discriminant;

use super::Expr;
use crate::{Pattern, Value, convert, visible};

const OVERFLOW: &str = "the result does not fit in a 64-bit integer";

/// The names that an expression can see.
pub enum Scope<'a> {
    /// The attributes of this object.
    Global(&'a Value),
    /// The variable of an `all` or `exists`, which hides an outer name.
    Loop {
        variable: &'a str,
        value: &'a Value,
        outer: &'a Scope<'a>,
    },
}

impl Scope<'_> {
    fn get(&self, name: &str) -> Result<Value, String> {
        match *self {
            Scope::Global(names) => names.index(&name.into()),
            Scope::Loop {
                variable, value, ..
            } if variable == name => Ok(value.clone()),
            Scope::Loop { outer, .. } => outer.get(name),
        }
    }
}

pub fn evaluate_bool(expr: &Expr, scope: &Scope<'_>) -> Result<bool, String> {
    match evaluate(expr, scope)? {
        Value::Bool(truth) => Ok(truth),
        other => Err(format!(
            "expected true or false, found {}",
            other.describe()
        )),
    }
}

fn evaluate(expr: &Expr, scope: &Scope<'_>) -> Result<Value, String> {
    match expr {
        Expr::Literal(value) => Ok(value.clone()),
        Expr::Name(name) => scope.get(name),
        Expr::List(items) => evaluate_each(items, scope).map(Value::tuple),
        Expr::Index(parts) => {
            let [collection, key] = &**parts;
            let key = evaluate(key, scope)?;
            let collection = evaluate(collection, scope)?;
            collection
                .index(&key)
                .map_err(|_| format!("no such key: {}", visible::show(&key)))
        }
        Expr::Quantified {
            is_all,
            name,
            parts,
        } => {
            let [list, test] = &**parts;
            let list = evaluate(list, scope)?;
            let items = members(&list).ok_or("expected a list or a map")?;
            let results = items.iter().map(|value| {
                let inner = Scope::Loop {
                    variable: name,
                    value,
                    outer: scope,
                };
                evaluate_bool(test, &inner)
            });
            if *is_all { all(results) } else { any(results) }
        }
        Expr::Call("&&", operands) => {
            all(operands.iter().map(|operand| evaluate_bool(operand, scope)))
        }
        Expr::Call("||", operands) => {
            any(operands.iter().map(|operand| evaluate_bool(operand, scope)))
        }
        Expr::Call("?", operands) if let [test, then, otherwise] = &operands[..] => {
            if evaluate_bool(test, scope)? {
                evaluate(then, scope)
            } else {
                evaluate(otherwise, scope)
            }
        }
        Expr::Call(name, arguments) => call(name, &evaluate_each(arguments, scope)?),
    }
}

fn evaluate_each(exprs: &[Expr], scope: &Scope<'_>) -> Result<Vec<Value>, String> {
    exprs.iter().map(|expr| evaluate(expr, scope)).collect()
}

fn all(operands: impl Iterator<Item = Result<bool, String>>) -> Result<Value, String> {
    short_circuit(false, operands)
}

fn any(operands: impl Iterator<Item = Result<bool, String>>) -> Result<Value, String> {
    short_circuit(true, operands)
}

/// One operand that gives `decisive` settles the result, even if another fails. Without such an
/// operand, the first error counts.
fn short_circuit(
    decisive: bool,
    operands: impl Iterator<Item = Result<bool, String>>,
) -> Result<Value, String> {
    let mut first_error = None;
    for operand in operands {
        match operand {
            Ok(truth) if truth == decisive => return Ok(Value::Bool(decisive)),
            Err(error) if first_error.is_none() => first_error = Some(error),
            _ => {}
        }
    }
    match first_error {
        Some(error) => Err(error),
        None => Ok(Value::Bool(!decisive)),
    }
}

/// The elements of a list, or the keys of a map.
fn members(value: &Value) -> Option<Vec<Value>> {
    match value {
        Value::Sequence(_, items) => Some(items.to_vec()),
        Value::Mapping(_, entries) => Some(entries.keys().map(|key| key.as_str().into()).collect()),
        _ => None,
    }
}

/// Applies an operator or a function that needs the values of all its arguments.
fn call(name: &str, arguments: &[Value]) -> Result<Value, String> {
    use Value::{Bool, Number, String as Text};
    Ok(match (name, arguments) {
        ("!", [Bool(truth)]) => Bool(!truth),
        ("==", [left, right]) if can_be_equal(left, right) => Bool(left == right),
        ("!=", [left, right]) if can_be_equal(left, right) => Bool(left != right),
        ("<", [left, right]) if let Some(order) = order(left, right) => Bool(order.is_lt()),
        ("<=", [left, right]) if let Some(order) = order(left, right) => Bool(order.is_le()),
        (">", [left, right]) if let Some(order) = order(left, right) => Bool(order.is_gt()),
        (">=", [left, right]) if let Some(order) = order(left, right) => Bool(order.is_ge()),
        ("in", [item, collection]) if let Some(members) = members(collection) => any(members
            .into_iter()
            .map(|member| equals(item.clone(), member)))?,
        ("+", [Text(left), Text(right)]) => format!("{left}{right}").into(),
        ("+", [left @ Number(_), right @ Number(_)]) => {
            let sum = to_integer(left)?.checked_add(to_integer(right)?);
            sum.ok_or(OVERFLOW)?.into()
        }
        ("-", [left @ Number(_), right @ Number(_)]) => {
            let difference = to_integer(left)?.checked_sub(to_integer(right)?);
            difference.ok_or(OVERFLOW)?.into()
        }
        ("size", [Text(text)]) => text.chars().count().into(),
        ("size", [collection]) if let Some(members) = members(collection) => members.len().into(),
        ("int", [value]) => to_integer(value)?.into(),
        ("string", [value]) => convert::to_text(value)?.to_string().into(),
        ("contains", [Text(text), Text(part)]) => text.contains(&**part).into(),
        ("startsWith", [Text(text), Text(part)]) => text.starts_with(&**part).into(),
        ("endsWith", [Text(text), Text(part)]) => text.ends_with(&**part).into(),
        ("matches", [Text(text), Text(pattern)]) => Pattern::new(pattern)?.is_match(text).into(),
        _ => {
            let kinds: Vec<String> = arguments.iter().map(Value::describe).collect();
            return Err(format!("`{name}` does not take {}", kinds.join(" and ")));
        }
    })
}

fn equals(left: Value, right: Value) -> Result<bool, String> {
    Ok(call("==", &[left, right])? == Value::Bool(true))
}

/// Whether `==` takes these operands: they are of one kind, or one is null.
fn can_be_equal(left: &Value, right: &Value) -> bool {
    discriminant(left) == discriminant(right) || *left == Value::Null || *right == Value::Null
}

/// Only two numbers, or two texts, have an order.
fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => Some(left.cmp(right)),
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        _ => None,
    }
}

fn to_integer(value: &Value) -> Result<i64, String> {
    let text = convert::to_text(value)?;
    text.parse()
        .map_err(|_| "expected a whole number".to_owned())
}
