//! The making of functions, procedures, aggregates, operators and casts.

use squawk_syntax::ast::normalize_name_node;
use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Lowerer;
use super::names::{in_catalog, plain_type, unqualified};
use super::objects::input;
use super::syntax::Parts;
use crate::ast::{
    CastContext, CreateAggregate, CreateCast, CreateOperator, CreateRoutine, Ident, Mode,
    ObjectKind, Parameter, Qualified, RoutineOptions, TypeName, TypeNameKind, Volatility,
};
use crate::text::Engine;

impl Lowerer {
    pub(super) fn create_routine(&mut self, node: &SyntaxNode) -> Option<CreateRoutine> {
        let name = node.child_where(|kind| matches!(kind, K::FUNCTION_NAME | K::PROCEDURE_NAME))?;
        let mut parameters = self.parameters(node)?;
        let mut returns = None;
        if let Some(clause) = node.child(K::RET_TYPE) {
            returns = self.type_in(&clause);
            for column in clause.items(K::RETURN_TABLE_ARG_LIST) {
                parameters.push(Parameter {
                    name: Some(self.ident(&column)?),
                    mode: Mode::Table,
                    ty: self.type_in(&column)?,
                    default: None,
                });
            }
        }
        Some(CreateRoutine {
            name: self.qualified(&name)?,
            is_procedure: node.kind() == K::CREATE_PROCEDURE,
            replaces: node.has(K::OR_REPLACE),
            parameters,
            returns,
            options: self.routine_options(&node.items(K::FUNC_OPTION_LIST))?,
            body: self.routine_body(node)?,
        })
    }

    /// The parameters in a node's list, those after an aggregate's `ORDER BY` too.
    pub(super) fn parameters(&mut self, parent: &SyntaxNode) -> Option<Vec<Parameter>> {
        let mut parameters = Vec::new();
        for item in parent.items(K::PARAM_LIST) {
            if item.kind() == K::AGGREGATE_ORDER_BY {
                for ordered in item.children() {
                    parameters.push(self.parameter(&ordered)?);
                }
            } else {
                parameters.push(self.parameter(&item)?);
            }
        }
        Some(parameters)
    }

    fn parameter(&mut self, node: &SyntaxNode) -> Option<Parameter> {
        let mode = if node.has(K::PARAM_OUT) {
            Mode::Out
        } else if node.has(K::PARAM_IN_OUT) {
            Mode::InOut
        } else if node.has(K::PARAM_VARIADIC) {
            Mode::Variadic
        } else {
            Mode::In
        };
        Some(Parameter {
            name: self.ident_in(node, K::PARAM_NAME),
            mode,
            ty: self.type_in(node)?,
            default: self.clause(node, K::PARAM_DEFAULT),
        })
    }

    pub(super) fn routine_options(&self, nodes: &[SyntaxNode]) -> Option<RoutineOptions> {
        let mut options = RoutineOptions::default();
        for node in nodes {
            match node.kind() {
                K::IMMUTABLE => options.volatility = Some(Volatility::Immutable),
                K::STABLE => options.volatility = Some(Volatility::Stable),
                K::VOLATILE => options.volatility = Some(Volatility::Volatile),
                K::STRICT_FUNC_OPTION | K::RETURNS_NULL_ON_NULL_INPUT_FUNC_OPTION => {
                    options.is_strict = Some(true);
                }
                K::CALLED_ON_NULL_INPUT_FUNC_OPTION => options.is_strict = Some(false),
                K::WINDOW_FUNC_OPTION => options.is_window = true,
                K::SET_FUNC_OPTION => options.settings.push(self.setting(&node.first_child()?)?),
                K::RESET_FUNC_OPTION => options.settings.push(self.setting(node)?),
                _ => {}
            }
        }
        Some(options)
    }

    pub(super) fn create_aggregate(&mut self, node: &SyntaxNode) -> Option<CreateAggregate> {
        let mut parameters = self.parameters(node)?;
        if let Some(ty) = self.type_option(node, &["basetype"])
            && !is_any(&ty)
        {
            parameters.push(input(ty));
        }
        let ordering = node.descend(&[K::PARAM_LIST, K::AGGREGATE_ORDER_BY]);
        Some(CreateAggregate {
            name: self.qualified_in(node, K::AGGREGATE_NAME)?,
            replaces: node.has(K::OR_REPLACE),
            parameters,
            is_ordered_set: ordering.is_some(),
            state: self.type_option(node, &["stype", "stype1"]),
            transition: self.name_option(node, &["sfunc", "sfunc1"]),
            finish: self.name_option(node, &["finalfunc"]),
        })
    }

    pub(super) fn create_operator(&self, node: &SyntaxNode) -> Option<CreateOperator> {
        Some(CreateOperator {
            name: self.operator_name(&node.first_child()?),
            left: self.type_option(node, &["leftarg"]),
            right: self.type_option(node, &["rightarg"]),
            function: self.name_option(node, &["function", "procedure"]),
        })
    }

    pub(super) fn create_cast(&mut self, node: &SyntaxNode) -> Option<CreateCast> {
        let [source, target] = node.items(K::CAST_SIG).try_into().ok()?;
        let function = match node.descend(&[K::WITH_FUNCTION, K::FUNCTION_SIG]) {
            Some(signature) => Some(self.object(ObjectKind::Function, &signature)?),
            None => None,
        };
        let context = if node.has(K::AS_IMPLICIT) {
            CastContext::Implicit
        } else if node.has(K::AS_ASSIGNMENT) {
            CastContext::Assignment
        } else {
            CastContext::Explicit
        };
        Some(CreateCast {
            source: self.type_name(&source)?,
            target: self.type_name(&target)?,
            function,
            context,
        })
    }

    /// The type that an option such as `stype = int` gives, under any of its `names`.
    pub(super) fn type_option(&self, parent: &SyntaxNode, names: &[&str]) -> Option<TypeName> {
        let value = option_value(parent, names)?;
        if let Some(ty) = self.type_in(&value) {
            return Some(ty);
        }
        let range = self.range(&value);
        let name = match value.string() {
            Some(text) => Ident::new(&text, true, range.clone(), Engine::Postgres),
            None => self.ident(&value)?,
        };
        Some(plain_type(TypeNameKind::Named(unqualified(name)), range))
    }

    /// The name that an option such as `sfunc = f` gives. The grammar reads it as a type.
    pub(super) fn name_option(&self, parent: &SyntaxNode, names: &[&str]) -> Option<Qualified> {
        let ty = self.type_option(parent, names)?;
        match ty.kind {
            TypeNameKind::Named(name) => Some(name),
            TypeNameKind::Keyword(name) => Some(in_catalog(name, ty.range)),
            TypeNameKind::TypeOf(_) | TypeNameKind::RowOf(_) => None,
        }
    }
}

fn option_value(parent: &SyntaxNode, names: &[&str]) -> Option<SyntaxNode> {
    for option in parent.items(K::ATTRIBUTE_LIST).iter().rev() {
        let name = normalize_name_node(&option.child(K::ATTRIBUTE_NAME)?);
        if names.contains(&name.as_str()) {
            return option.child(K::ATTRIBUTE_VALUE);
        }
    }
    None
}

/// Whether a `basetype` is `ANY`, which stands for no input.
fn is_any(ty: &TypeName) -> bool {
    matches!(&ty.kind, TypeNameKind::Named(name) if name.last.name.eq_ignore_ascii_case("any"))
}
