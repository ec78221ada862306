//! Chooses among the overloads of a function or an operator, as `func_select_candidate` does.

use super::{STRING, UNKNOWN};
use crate::analyze::database::Database;
use crate::ast::CastContext;
use crate::builtins::Versions;
use crate::catalog::Type;

/// One overload, as it would take the arguments of one call.
pub(in crate::analyze) struct Signature<T> {
    /// The type that each argument would be converted to.
    pub parameters: Vec<Type>,
    /// Of two with the same parameters, the one with the lower rank hides the other.
    pub rank: usize,
    pub versions: Versions,
    pub target: T,
}

pub(in crate::analyze) enum Choice<'s, T> {
    One(&'s Signature<T>),
    /// Some argument's type is unknown, and any of these may be meant.
    AnyOf(Vec<&'s Signature<T>>),
    Ambiguous,
    None,
}

impl Database {
    /// The overload that a call means on the newest version of the server on which it means one.
    pub(in crate::analyze) fn choose<'s, T>(
        &self,
        arguments: &[Type],
        signatures: &'s [Signature<T>],
        is_operator: bool,
    ) -> Choice<'s, T> {
        let versions = self.versions();
        let is_uniform = signatures.iter().all(|own| own.versions.includes(versions));
        let mut failure = Choice::None;
        for major in versions.majors().rev() {
            let available = signatures.iter().filter(|own| own.versions.contains(major));
            match self.choose_among(arguments, available.collect(), is_operator) {
                Choice::None => {}
                Choice::Ambiguous => failure = Choice::Ambiguous,
                chosen => return chosen,
            }
            if is_uniform {
                break;
            }
        }
        failure
    }

    fn choose_among<'s, T>(
        &self,
        arguments: &[Type],
        mut candidates: Vec<&'s Signature<T>>,
        is_operator: bool,
    ) -> Choice<'s, T> {
        let mut exact = self.exact_matches(arguments, &candidates, is_operator);
        if !exact.is_empty() {
            remove_hidden(&mut exact);
            return only(&exact).unwrap_or(Choice::Ambiguous);
        }
        candidates.retain(|candidate| self.accepts(arguments, &candidate.parameters));
        remove_hidden(&mut candidates);
        if candidates.is_empty() {
            return Choice::None;
        }
        let bases: Vec<Type> = arguments.iter().map(|ty| self.base_type(ty)).collect();
        let has_unknown = |types: &[Type]| types.iter().any(Type::is_unknown);
        if candidates.len() > 1
            && (has_unknown(&bases) || candidates.iter().any(|own| has_unknown(&own.parameters)))
        {
            return Choice::AnyOf(candidates);
        }
        self.narrow(&bases, candidates)
    }

    /// An operator's untyped operand is taken to have the type of the other.
    fn exact_matches<'s, T>(
        &self,
        arguments: &[Type],
        candidates: &[&'s Signature<T>],
        is_operator: bool,
    ) -> Vec<&'s Signature<T>> {
        let attempts = match arguments {
            _ if arguments.iter().any(Type::is_unknown) => Vec::new(),
            [Type::Untyped, known] | [known, Type::Untyped] if is_operator => {
                vec![vec![known.clone(); 2], vec![self.base_type(known); 2]]
            }
            _ => vec![arguments.to_vec()],
        };
        for types in attempts {
            let mut matches = candidates.to_vec();
            matches.retain(|candidate| candidate.parameters == types);
            if !matches.is_empty() {
                return matches;
            }
        }
        Vec::new()
    }

    pub(in crate::analyze) fn accepts(&self, arguments: &[Type], parameters: &[Type]) -> bool {
        let mut pairs = arguments.iter().zip(parameters);
        pairs.all(|(from, to)| self.converts(from, to, CastContext::Implicit))
            && self.bind_polymorphs(arguments, parameters).is_some()
    }

    fn narrow<'s, T>(
        &self,
        arguments: &[Type],
        mut candidates: Vec<&'s Signature<T>>,
    ) -> Choice<'s, T> {
        let count_matches = |parameters: &[Type], matches: &dyn Fn(&Type, &Type) -> bool| {
            let pairs = arguments.iter().zip(parameters);
            let typed = pairs.filter(|(argument, _)| **argument != Type::Untyped);
            typed
                .filter(|(argument, parameter)| matches(argument, parameter))
                .count()
        };
        keep_best(&mut candidates, |parameters| {
            count_matches(parameters, &Type::is_same)
        });
        keep_best(&mut candidates, |parameters| {
            count_matches(parameters, &|argument, parameter| {
                argument.is_same(parameter)
                    || (self.is_preferred(parameter)
                        && self.category(parameter) == self.category(argument))
            })
        });
        if candidates.len() > 1 {
            self.narrow_by_untyped(arguments, &mut candidates);
        }
        if candidates.len() > 1 {
            self.narrow_by_assuming_one_type(arguments, &mut candidates);
        }
        only(&candidates).unwrap_or(Choice::Ambiguous)
    }

    /// An untyped argument is taken for a string if any candidate wants one, and otherwise for what
    /// all of them want. Within that category a preferred type wins.
    fn narrow_by_untyped<T>(&self, arguments: &[Type], candidates: &mut Vec<&Signature<T>>) {
        let mut kept = candidates.clone();
        for (at, _) in arguments
            .iter()
            .enumerate()
            .filter(|(_, ty)| **ty == Type::Untyped)
        {
            let mut wanted = candidates.iter().map(|own| &own.parameters[at]);
            let first = wanted
                .clone()
                .next()
                .map_or(UNKNOWN, |ty| self.category(ty));
            let category = if wanted.clone().any(|ty| self.category(ty) == STRING) {
                STRING
            } else if wanted.clone().all(|ty| self.category(ty) == first) {
                first
            } else {
                return;
            };
            let has_preferred =
                wanted.any(|ty| self.category(ty) == category && self.is_preferred(ty));
            kept.retain(|own| {
                let ty = &own.parameters[at];
                self.category(ty) == category && (!has_preferred || self.is_preferred(ty))
            });
        }
        if !kept.is_empty() {
            *candidates = kept;
        }
    }

    /// As a last resort, untyped arguments get the one type that all the others have.
    fn narrow_by_assuming_one_type<T>(
        &self,
        arguments: &[Type],
        candidates: &mut Vec<&Signature<T>>,
    ) {
        let mut typed = arguments.iter().filter(|ty| **ty != Type::Untyped);
        let Some(known) = typed.next() else {
            return;
        };
        if arguments.contains(&Type::Untyped) && typed.all(|ty| ty.is_same(known)) {
            let assumed = vec![known.clone(); arguments.len()];
            candidates.retain(|candidate| self.accepts(&assumed, &candidate.parameters));
        }
    }
}

fn only<'s, T>(candidates: &[&'s Signature<T>]) -> Option<Choice<'s, T>> {
    match candidates {
        [one] => Some(Choice::One(one)),
        _ => None,
    }
}

fn remove_hidden<T>(candidates: &mut Vec<&Signature<T>>) {
    let all = candidates.clone();
    candidates.retain(|candidate| {
        let mut others = all.iter();
        !others.any(|other| other.rank < candidate.rank && other.parameters == candidate.parameters)
    });
}

fn keep_best<T>(candidates: &mut Vec<&Signature<T>>, score: impl Fn(&[Type]) -> usize) {
    let best = candidates.iter().map(|own| score(&own.parameters)).max();
    candidates.retain(|own| Some(score(&own.parameters)) == best);
}
