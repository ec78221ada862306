//! Names, operators' symbols and types.

use squawk_syntax::ast::normalize_name_node;
use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Lowerer;
use super::syntax::{Parts, is_type};
use crate::ast::{Ident, Operator, Qualified, Range, TypeName, TypeNameKind};
use crate::text::Engine;

/// `FLOAT(p)` is `float4` up to this many bits.
const FLOAT4_PRECISION: u32 = 24;

impl Lowerer {
    /// The parts of the dotted name that a node is or starts with.
    pub(super) fn parts(&self, node: &SyntaxNode) -> Option<Vec<Ident>> {
        let mut parts = Vec::new();
        let mut node = node.clone();
        while let Some(first) = node.first_child() {
            if is_path(node.kind()) && is_path(first.kind()) {
                parts.push(self.word(&first.next_sibling()?)?);
            }
            node = first;
        }
        parts.push(self.word(&node)?);
        parts.reverse();
        Some(parts)
    }

    pub(super) fn qualified(&self, node: &SyntaxNode) -> Option<Qualified> {
        Qualified::from_parts(self.parts(node)?)
    }

    /// The name that a node is or starts with, without any qualifier.
    pub(super) fn ident(&self, node: &SyntaxNode) -> Option<Ident> {
        self.parts(node)?.pop()
    }

    pub(super) fn qualified_in(&self, parent: &SyntaxNode, kind: K) -> Option<Qualified> {
        self.qualified(&parent.child(kind)?)
    }

    pub(super) fn ident_in(&self, parent: &SyntaxNode, kind: K) -> Option<Ident> {
        self.ident(&parent.child(kind)?)
    }

    /// The names in the child of kind `list`, or none if there is no such child.
    pub(super) fn idents_in(&self, parent: &SyntaxNode, list: K) -> Option<Vec<Ident>> {
        let items = parent.items(list);
        items.iter().map(|item| self.ident(item)).collect()
    }

    /// The name in a node that holds only tokens.
    pub(super) fn word(&self, node: &SyntaxNode) -> Option<Ident> {
        let token = node.first_token()?;
        let range = self.range(node);
        Some(if token.text().ends_with('"') {
            Ident::new(&normalize_name_node(node), true, range, Engine::Postgres)
        } else {
            Ident::new(token.text(), false, range, Engine::Postgres)
        })
    }

    /// The operator in `+`, `schema.+` or `OPERATOR(schema.+)`.
    pub(super) fn operator(&self, node: &SyntaxNode) -> Operator {
        let mut symbol = String::new();
        let mut qualifier = None;
        for element in node.descendants_with_tokens() {
            let Some(token) = element.as_token() else {
                continue;
            };
            if token.kind().is_trivia() {
                continue;
            }
            if token.text().chars().all(is_operator_character) {
                symbol.push_str(token.text());
            } else if let Some(parent) = token.parent()
                && parent.kind() == K::PATH_SEGMENT_REF
            {
                qualifier = self.word(&parent);
            }
        }
        if symbol == "!=" {
            symbol = "<>".to_owned();
        }
        Operator {
            symbol,
            qualifier,
            range: self.range(node),
        }
    }

    pub(super) fn operator_name(&self, node: &SyntaxNode) -> Qualified {
        let operator = self.operator(node);
        Qualified {
            qualifier: operator.qualifier,
            last: synthetic(&operator.symbol, operator.range),
        }
    }

    /// The first type among a node's children.
    pub(super) fn type_in(&self, parent: &SyntaxNode) -> Option<TypeName> {
        self.type_name(&parent.child_where(is_type)?)
    }

    pub(super) fn type_name(&self, node: &SyntaxNode) -> Option<TypeName> {
        if node.kind() == K::ARRAY_TYPE {
            let mut ty = self.type_in(node)?;
            ty.is_array = true;
            ty.range = self.range(node);
            return Some(ty);
        }
        let mut modifiers = type_modifiers(node);
        let has_zone = node.has(K::WITH_TIMEZONE);
        let kind = match node.kind() {
            K::VARCHAR_TYPE => TypeNameKind::Keyword("varchar"),
            K::CHARACTER_TYPE => TypeNameKind::Keyword("bpchar"),
            K::BIT_TYPE => TypeNameKind::Keyword("bit"),
            K::BIT_VARYING_TYPE => TypeNameKind::Keyword("varbit"),
            K::DOUBLE_TYPE => TypeNameKind::Keyword("float8"),
            K::TIME_TYPE if has_zone => TypeNameKind::Keyword("timetz"),
            K::TIME_TYPE => TypeNameKind::Keyword("time"),
            K::TIMESTAMP_TYPE if has_zone => TypeNameKind::Keyword("timestamptz"),
            K::TIMESTAMP_TYPE => TypeNameKind::Keyword("timestamp"),
            K::INTERVAL_TYPE => TypeNameKind::Keyword("interval"),
            K::PERCENT_TYPE => TypeNameKind::TypeOf(self.parts(&node.child(K::PATH_REF)?)?),
            K::PATH_TYPE => named_type(self.qualified(node)?, &mut modifiers),
            _ => return None,
        };
        Some(TypeName {
            kind,
            modifiers,
            is_array: false,
            is_set: node.has(K::SETOF_KW),
            range: self.range(node),
        })
    }
}

fn is_path(kind: K) -> bool {
    matches!(kind, K::PATH | K::PATH_REF)
}

fn is_operator_character(character: char) -> bool {
    "+-*/<>=~!@#%^&|`?".contains(character)
}

fn type_modifiers(ty: &SyntaxNode) -> Vec<String> {
    let items = match ty.child(K::INTERVAL_SECOND) {
        Some(second) => second.each(K::LITERAL),
        None if ty.has(K::ARG_LIST) => ty.items(K::ARG_LIST),
        None => ty.each(K::LITERAL),
    };
    items.iter().map(Parts::compact_text).collect()
}

/// A type that is written as one name. The precision of `FLOAT(p)` only picks the type, so it is
/// taken out of `modifiers`.
fn named_type(name: Qualified, modifiers: &mut Vec<String>) -> TypeNameKind {
    if name.qualifier.is_some() || name.last.is_quoted {
        return TypeNameKind::Named(name);
    }
    TypeNameKind::Keyword(match name.last.name.as_str() {
        "int" | "integer" => "int4",
        "smallint" => "int2",
        "bigint" => "int8",
        "real" => "float4",
        "decimal" | "dec" | "numeric" => "numeric",
        "boolean" => "bool",
        "json" => "json",
        "float" => match modifiers.pop().and_then(|bits| bits.parse::<u32>().ok()) {
            Some(bits) if bits <= FLOAT4_PRECISION => "float4",
            _ => "float8",
        },
        _ => return TypeNameKind::Named(name),
    })
}

/// The name in `pg_catalog` of a type such as `INTEGER`, or else the name as it is.
pub(super) fn resolve_type_keyword(name: Qualified) -> Qualified {
    match named_type(name.clone(), &mut Vec::new()) {
        TypeNameKind::Keyword(keyword) => in_catalog(keyword, name.range()),
        _ => name,
    }
}

/// A name that the statement does not spell, for the syntax at `range`.
pub(super) fn synthetic(name: &str, range: Range) -> Ident {
    Ident {
        name: name.to_owned(),
        is_quoted: false,
        range,
    }
}

pub(super) fn unqualified(last: Ident) -> Qualified {
    Qualified {
        qualifier: None,
        last,
    }
}

pub(super) fn in_catalog(name: &str, range: Range) -> Qualified {
    Qualified {
        qualifier: Some(synthetic("pg_catalog", range.clone())),
        last: synthetic(name, range),
    }
}

pub(super) fn plain_type(kind: TypeNameKind, range: Range) -> TypeName {
    TypeName {
        kind,
        modifiers: Vec::new(),
        is_array: false,
        is_set: false,
        range,
    }
}

pub(super) fn keyword_type(name: &'static str, range: Range) -> TypeName {
    plain_type(TypeNameKind::Keyword(name), range)
}
