//! Operators, and the constructs that compare with one.

use std::rc::Rc;

use crate::analyze::analyzer::{Analyzer, UNCERTAIN, counted};
use crate::analyze::finding::Mistake;
use crate::analyze::types::{Choice, Signature};
use crate::analyze::value::Value;
use crate::ast::{CastContext, Collection, Expr, ExprKind, Ident, Operator, Range, Volatility};
use crate::builtins::{self, Versions};
use crate::catalog::{self, Class, Definition, Object, Type};

enum Implementation {
    Builtin(&'static builtins::Operator),
    Defined(Rc<Object>, Type),
}

impl Implementation {
    fn returns(&self) -> Type {
        match self {
            Implementation::Builtin(operator) => Type::of_signature(operator.returns),
            Implementation::Defined(_, returns) => returns.clone(),
        }
    }
}

/// One side of a comparison.
enum Operand {
    Scalar(Value),
    /// `(a, b)`, or a subquery that is compared with that. `None` if the values are not known.
    Row(Option<Vec<Value>>, Value),
}

impl Operand {
    fn value(&self) -> &Value {
        let (Operand::Scalar(value) | Operand::Row(_, value)) = self;
        value
    }
}

impl Analyzer<'_> {
    pub(super) fn operation(
        &mut self,
        operator: &Operator,
        left: Option<&Expr>,
        right: &Expr,
        range: &Range,
    ) -> Value {
        let Some(left) = left else {
            let operand = self.infer(right);
            let ty = self.apply_operator(operator, &[&operand]).0;
            return Value::of(ty, range, &operator.symbol, [&operand]);
        };
        let is_scalar = is_surely_scalar(left);
        let left = self.operand(left);
        let right = match (&left, &right.kind) {
            (_, ExprKind::Subquery(_)) if is_scalar => Operand::Scalar(self.infer_scalar(right)),
            (Operand::Row(..), ExprKind::Subquery(query)) => {
                Operand::Row(self.subquery(query).values(), Value::unknown(&right.range))
            }
            _ => self.operand(right),
        };
        let ty = self.apply_to_operands(operator, &left, &right);
        Value::of(ty, range, &operator.symbol, [left.value(), right.value()])
    }

    fn operand(&mut self, expr: &Expr) -> Operand {
        let ExprKind::Row(items) = &expr.kind else {
            return Operand::Scalar(self.infer(expr));
        };
        let values = self.expand_all(items);
        let whole = Value::of(Type::RECORD, &expr.range, "row", values.iter().flatten());
        Operand::Row(values, whole)
    }

    /// Two rows are compared field by field.
    fn apply_to_operands(&mut self, operator: &Operator, left: &Operand, right: &Operand) -> Type {
        match (left, right) {
            (Operand::Row(Some(left), _), Operand::Row(Some(right), _)) => {
                self.compare_rows(operator, left, right);
                Type::BOOLEAN
            }
            (Operand::Row(..), Operand::Row(..)) => Type::BOOLEAN,
            _ => {
                self.apply_operator(operator, &[left.value(), right.value()])
                    .0
            }
        }
    }

    fn compare_rows(&mut self, operator: &Operator, left: &[Value], right: &[Value]) {
        if left.len() != right.len() {
            let left = counted(left.len(), "value");
            let message = format!("this compares {left} with {}", right.len());
            return self.fail(Mistake::ValueCount, &operator.range, message);
        }
        for (left, right) in left.iter().zip(right) {
            self.apply_operator(operator, &[left, right]);
        }
    }

    /// Applies an operator that the statement implies, as `IN` does `=`.
    pub fn compare(&mut self, symbol: &str, left: &Value, right: &Value, range: &Range) {
        self.apply_operator(&implied(symbol, range), &[left, right]);
    }

    pub(super) fn distinct(&mut self, left: &Expr, right: &Expr, range: &Range) -> Value {
        let left = self.operand(left);
        let right = self.operand(right);
        let operands = [left.value(), right.value()];
        // With a plain `NULL` it is `IS NULL`, which needs no operator.
        if !operands.iter().any(|value| value.is_null) {
            self.apply_to_operands(&implied("=", range), &left, &right);
        }
        Value::of(Type::BOOLEAN, range, "is distinct", operands)
    }

    pub(super) fn between(
        &mut self,
        value: &Expr,
        low: &Expr,
        high: &Expr,
        range: &Range,
    ) -> Value {
        let operands = [value, low, high].map(|expr| self.operand(expr));
        let [value, low, high] = &operands;
        self.apply_to_operands(&implied(">=", &low.value().range), value, low);
        self.apply_to_operands(&implied("<=", &high.value().range), value, high);
        // PostgreSQL rewrites it as two comparisons.
        let bounds = [(">=", low), ("<=", high)].map(|(symbol, bound)| {
            Value::of(Type::BOOLEAN, range, symbol, [value.value(), bound.value()])
        });
        Value::of(Type::BOOLEAN, range, "`AND`", &bounds)
    }

    pub(super) fn null_if(&mut self, left: &Expr, right: &Expr, range: &Range) -> Value {
        let left = self.infer(left);
        let right = self.infer(right);
        let (_, parameters) = self.apply_operator(&implied("=", range), &[&left, &right]);
        let ty = parameters.into_iter().next().unwrap_or(Type::Unknown);
        let ty = if ty.is_record() { left.ty.clone() } else { ty };
        Value::of(ty, range, "nullif", [&left, &right])
    }

    pub(super) fn in_list(&mut self, value: &Expr, list: &[Expr], range: &Range) -> Value {
        // SQLite's parser drops `x IN ()` without a look at its names.
        if list.is_empty() {
            return Value::unknown(range);
        }
        let left = self.operand(value);
        let items: Vec<Operand> = list.iter().map(|item| self.operand(item)).collect();
        let all = [&left].into_iter().chain(&items).map(Operand::value);
        // Several constants are made into one array, of the type that they share with the value.
        let common = self.db.common_type(all.clone().map(|value| &value.ty)).ok();
        let common = common.filter(|common| {
            let fits = |value: &Value| self.db.converts(&value.ty, common, CastContext::Implicit);
            items.len() > 1 && !common.is_record() && all.clone().all(fits)
        });
        if let Some(common) = common {
            for item in &items {
                self.coerce(item.value(), &common, CastContext::Implicit);
            }
            self.compare("=", left.value(), &Value::new(common, range), range);
        } else {
            let known = self.verdict.findings.len();
            for item in &items {
                self.apply_to_operands(&implied("=", &item.value().range), &left, item);
                if self.verdict.findings.len() > known {
                    break;
                }
            }
        }
        // PostgreSQL rewrites it as `=` or `= ANY`.
        match items[..] {
            [_] => Value::of(Type::BOOLEAN, range, "=", all),
            _ => Value::of(Type::BOOLEAN, range, "any", [left.value()]),
        }
    }

    pub(super) fn quantified(
        &mut self,
        left: &Expr,
        operator: &Operator,
        right: &Collection,
        range: &Range,
    ) -> Value {
        let may_be_row = self.is_sqlite() && !(is_surely_scalar(left) && self.is_outermost_query());
        let left = self.operand(left);
        match right {
            Collection::Array(array) => {
                let array = self.infer(array);
                self.compare_with_elements(left.value(), operator, &array);
            }
            Collection::Query(query) => {
                let right = self.subquery(query).values();

                match (&left, right) {
                    (Operand::Scalar(left), Some(right)) if !may_be_row || right.len() == 1 => {
                        self.compare_rows(operator, std::slice::from_ref(left), &right);
                    }
                    (Operand::Row(Some(left), _), Some(right)) => {
                        self.compare_rows(operator, left, &right)
                    }
                    _ => {}
                }
            }
        }
        Value::of(Type::BOOLEAN, range, "any", [left.value()])
    }

    fn compare_with_elements(&mut self, left: &Value, operator: &Operator, array: &Value) {
        let base = self.db.base_type(&array.ty);
        let element = match self.db.element_type(&base) {
            Some(element) => element,
            None if base == Type::Untyped => Type::Untyped,
            None if base.is_unknown() || crate::analyze::types::is_polymorphic(&base) => return,
            None => {
                let ty = self.catalog().spell(&array.ty);
                let message = format!("`ANY` and `ALL` need an array, and this is `{ty}`");
                return self.fail(Mistake::TypeMismatch, &array.range, message);
            }
        };
        let (returns, parameters) =
            self.apply_operator(operator, &[left, &Value::new(element, &array.range)]);
        if let (Some(text), [_, element]) = (&array.text, &parameters[..]) {
            self.check_literal(text, &element.array(), &array.range);
        }
        let result = Value::new(returns, &operator.range);
        self.require(
            &result,
            &Type::BOOLEAN,
            CastContext::Implicit,
            "`ANY` or `ALL`",
        );
    }

    /// Returns the type of the result, and those that the operands are converted to.
    fn apply_operator(&mut self, operator: &Operator, operands: &[&Value]) -> (Type, Vec<Type>) {
        if self.is_sqlite() {
            return (Type::Unknown, Vec::new());
        }
        let types: Vec<Type> = operands.iter().map(|value| value.ty.clone()).collect();
        let signatures = self.operator_signatures(operator, &types);
        let problem = match self.db.choose(&types, &signatures, true) {
            Choice::One(chosen) => return self.use_operator(operator, chosen, operands, &types),
            Choice::AnyOf(candidates) => {
                let results = candidates.iter().map(|own| own.target.returns());
                return (super::calls::shared_type(results), Vec::new());
            }
            Choice::Ambiguous => "several operators fit",
            Choice::None => "there is no operator",
        };
        self.report_operator(operator, &types, problem);
        (Type::Unknown, Vec::new())
    }

    fn use_operator(
        &mut self,
        operator: &Operator,
        chosen: &Signature<Implementation>,
        operands: &[&Value],
        types: &[Type],
    ) -> (Type, Vec<Type>) {
        let bindings = self
            .db
            .bind_polymorphs(types, &chosen.parameters)
            .unwrap_or_default();
        let parameters: Vec<Type> = chosen
            .parameters
            .iter()
            .map(|ty| bindings.apply(ty))
            .collect();
        for (operand, parameter) in operands.iter().zip(&parameters) {
            self.coerce(operand, parameter, CastContext::Implicit);
        }
        match &chosen.target {
            Implementation::Defined(object, _) => {
                self.refer(&operator.range, object);
                // Its function is not followed.
                self.verdict.effects.is_partial = true;
            }
            Implementation::Builtin(builtin) => {
                self.use_extension(builtin.origin);
                if builtin.volatility != Volatility::Immutable && !builtin.is_inlinable {
                    let spelt = self.spell_operation(operator, &parameters);
                    self.note_mutable(&operator.range, || format!("`{spelt}`"));
                }
            }
        }
        (bindings.apply(&chosen.target.returns()), parameters)
    }

    fn operator_signatures(
        &self,
        operator: &Operator,
        types: &[Type],
    ) -> Vec<Signature<Implementation>> {
        let path = match &operator.qualifier {
            Some(schema) => self.db.schema(&schema.name).into_iter().collect(),
            None => self.db.implicit_path(),
        };
        let mut signatures = Vec::new();
        for (rank, schema) in path.iter().enumerate() {
            // Temporary operators are found only by their full name.
            if *schema == self.db.temporary_schema && operator.qualifier.is_none() {
                continue;
            }
            for object in self
                .catalog()
                .overloads(*schema, Class::Operator, &operator.symbol)
            {
                if let Definition::Operator(catalog::Operator { operands, returns }) =
                    &object.definition
                    && operands.len() == types.len()
                {
                    signatures.push(Signature {
                        parameters: operands.clone(),
                        rank,
                        versions: Versions::ALL,
                        target: Implementation::Defined(object.clone(), returns.clone()),
                    });
                }
            }
        }
        let all = builtins::operators(&operator.symbol);
        // Most operands fit one overload exactly, and then the others need no look.
        let is_exact = |builtin: &&builtins::Operator| {
            let declared = builtin.left.into_iter().chain([builtin.right]);
            builtin.origin.versions == Versions::ALL
                && builtin.origin.extension.is_none()
                && declared.map(Some).eq(types.iter().map(Type::builtin_name))
        };
        let candidates = all.iter().find(is_exact).map_or(all, std::slice::from_ref);
        for builtin in candidates {
            if builtin.left.is_some() == (types.len() == 2)
                && let Some(rank) = self.db.rank_of(builtin.origin, &path)
            {
                let declared = builtin.left.into_iter().chain([builtin.right]);
                signatures.push(Signature {
                    parameters: declared.map(Type::of_signature).collect(),
                    rank,
                    versions: builtin.origin.versions,
                    target: Implementation::Builtin(builtin),
                });
            }
        }
        signatures
    }

    fn report_operator(&mut self, operator: &Operator, types: &[Type], problem: &str) {
        let is_common = ["=", "<>", "<", ">", "<=", ">="].contains(&operator.symbol.as_str())
            && types.iter().all(|ty| self.db.provider_of(ty).is_none())
            && !self.db.uncertainty.is_opaque();
        // An extension adds comparisons for its own types, and leaves the engine's alone.
        let may_be_unlisted = self.db.uncertainty.has_unlisted(Class::Operator) && !is_common;
        let is_in_unknown_schema = match &operator.qualifier {
            Some(Ident { name, .. }) => {
                self.db.schema(name).is_none() && self.db.may_have_schema(name)
            }
            None => self.db.is_path_partial() && !is_common,
        };
        if may_be_unlisted || is_in_unknown_schema || types.iter().any(Type::is_unknown) {
            return self.skip(UNCERTAIN);
        }
        let message = format!("{problem} `{}`", self.spell_operation(operator, types));
        let mut finding = self
            .finding(Mistake::UnknownOperator, &operator.range, message)
            .help("cast one side to the type of the other");
        let reads_json = ["->", "->>", "#>", "#>>"].contains(&operator.symbol.as_str());
        if reads_json && types.first() == Some(&Type::TEXT) {
            finding = finding.help(format!(
                "its left side is text, not JSON; `||`, `->` and `->>` apply from left to right, \
                 so `(… {} …)` may need parentheses",
                operator.symbol
            ));
        }
        let elsewhere = builtins::operators(&operator.symbol)
            .iter()
            .find(|builtin| {
                let declared = builtin.left.into_iter().chain([builtin.right]);
                let parameters: Vec<Type> = declared.map(Type::of_signature).collect();
                !self.db.has_builtin(builtin.origin)
                    && parameters.len() == types.len()
                    && self.db.accepts(types, &parameters)
            });
        if let Some(builtin) = elsewhere {
            finding = self.explain_builtin(finding, builtin.origin);
        }
        self.report(finding);
    }

    fn spell_operation(&self, operator: &Operator, types: &[Type]) -> String {
        let spelt = types.iter().map(|ty| match ty {
            Type::Untyped => "'…'".to_owned(),
            _ => self.catalog().spell(ty),
        });
        let mut words: Vec<String> = spelt.collect();
        let symbol = match operator.symbol.as_str() {
            "~~" => "LIKE",
            "~~*" => "ILIKE",
            other => other,
        };
        words.insert(words.len().saturating_sub(1), symbol.to_owned());
        words.join(" ")
    }
}

fn is_surely_scalar(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        ExprKind::Name(_) | ExprKind::Literal(_) | ExprKind::Call(_)
    )
}

fn implied(symbol: &str, range: &Range) -> Operator {
    Operator {
        symbol: symbol.to_owned(),
        qualifier: None,
        range: range.clone(),
    }
}
