//! Expressions with operators, grouped by PostgreSQL's precedence.
//!
//! squawk groups many of them otherwise: it binds `BETWEEN`, `ISNULL` and `IS JSON` tightest, reads
//! an `OR` into the upper bound of a `BETWEEN`, and groups `||` from the right. So its operator
//! nodes are taken apart into a flat list, which is parsed again.

use std::iter::Peekable;

use squawk_syntax::{SyntaxElement, SyntaxKind as K, SyntaxNode};

use super::calls::{catalog_call, special};
use super::expressions::string_literal;
use super::names::keyword_type;
use super::syntax::{Parts, as_query, is_continuation, is_expression, is_query, is_type};
use super::{Lowerer, MAX_DEPTH};
use crate::ast::{Collection, Expr, ExprKind, Literal, Operator, Range};

/// From loosest to tightest, as `gram.y` declares it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Lowest,
    Or,
    And,
    Not,
    Is,
    Comparison,
    /// `BETWEEN`, `IN`, `LIKE`, `ILIKE` and `SIMILAR TO`.
    Membership,
    Other,
    Sum,
    Product,
    Power,
    TimeZone,
    Collate,
    Sign,
    Cast,
    Overlaps,
}

enum Piece {
    Operand(SyntaxNode),
    /// An operator or a keyword; or the type after `::`, or the collation after `COLLATE`.
    Operator(SyntaxElement),
    Between {
        is_negated: bool,
    },
    /// The `AND` of a `BETWEEN`.
    UpperBound,
}

type Pieces = Peekable<std::vec::IntoIter<Piece>>;

impl Piece {
    /// How tightly the piece binds the operand before it.
    fn precedence(&self) -> Option<Precedence> {
        let kind = match self {
            Piece::Operator(element) => element.kind(),
            Piece::Between { .. } => return Some(Precedence::Membership),
            Piece::Operand(_) | Piece::UpperBound => return None,
        };
        Some(match kind {
            K::OR_KW => Precedence::Or,
            K::AND_KW => Precedence::And,
            K::IS_KW | K::IS_NOT | K::ISNULL_KW | K::NOTNULL_KW => Precedence::Is,
            K::IS_DISTINCT_FROM | K::IS_NOT_DISTINCT_FROM => Precedence::Is,
            K::IS_NORMALIZED | K::IS_NOT_NORMALIZED => Precedence::Is,
            _ if is_json_test(kind) => Precedence::Is,
            K::EQ | K::NEQ | K::NEQB => Precedence::Comparison,
            K::L_ANGLE | K::R_ANGLE | K::LTEQ | K::GTEQ => Precedence::Comparison,
            K::IN_KW | K::NOT_IN => Precedence::Membership,
            _ if pattern_symbol(kind).is_some() => Precedence::Membership,
            K::CUSTOM_OP | K::OPERATOR_CALL => Precedence::Other,
            K::PLUS | K::MINUS => Precedence::Sum,
            K::STAR | K::SLASH | K::PERCENT => Precedence::Product,
            K::CARET => Precedence::Power,
            K::AT_TIME_ZONE | K::AT_LOCAL => Precedence::TimeZone,
            K::COLLATION_REF => Precedence::Collate,
            _ if is_type(kind) => Precedence::Cast,
            K::OVERLAPS_KW => Precedence::Overlaps,
            _ => return None,
        })
    }
}

pub(super) fn is_json_test(kind: K) -> bool {
    matches!(
        kind,
        K::IS_JSON
            | K::IS_JSON_ARRAY
            | K::IS_JSON_OBJECT
            | K::IS_JSON_SCALAR
            | K::IS_JSON_VALUE
            | K::IS_NOT_JSON
            | K::IS_NOT_JSON_ARRAY
            | K::IS_NOT_JSON_OBJECT
            | K::IS_NOT_JSON_SCALAR
            | K::IS_NOT_JSON_VALUE
    )
}

fn pattern_symbol(kind: K) -> Option<&'static str> {
    Some(match kind {
        K::LIKE_KW => "~~",
        K::NOT_LIKE => "!~~",
        K::ILIKE_KW => "~~*",
        K::NOT_ILIKE => "!~~*",
        K::SIMILAR_TO => "~",
        K::NOT_SIMILAR_TO => "!~",
        _ => return None,
    })
}

pub(super) fn has_operator(node: &SyntaxNode) -> bool {
    match node.kind() {
        K::BIN_EXPR | K::PREFIX_EXPR | K::POSTFIX_EXPR | K::BETWEEN_EXPR | K::COLLATE => true,
        K::CAST_EXPR => node.has(K::COLON_COLON),
        _ => false,
    }
}

/// The operands and operators of the expression that starts with a node, in the order written.
fn flatten(first: &SyntaxNode) -> Vec<Piece> {
    let mut pending = vec![Piece::Operand(first.clone())];
    let rest = std::iter::successors(first.next_sibling(), SyntaxNode::next_sibling);
    pending.extend(rest.take_while(is_continuation).map(Piece::Operand));
    pending.reverse();

    let mut pieces = Vec::new();
    while let Some(piece) = pending.pop() {
        match piece {
            Piece::Operand(node) if has_operator(&node) => {
                let start = pending.len();
                let children = node.children_with_tokens();
                pending.extend(children.filter_map(|child| piece_of(&node, child)));
                pending[start..].reverse();
            }
            piece => pieces.push(piece),
        }
    }
    pieces
}

fn piece_of(parent: &SyntaxNode, child: SyntaxElement) -> Option<Piece> {
    let is_in_between = parent.kind() == K::BETWEEN_EXPR;
    match child.kind() {
        kind if kind.is_trivia() => None,
        kind if is_expression(kind) => Some(Piece::Operand(child.into_node()?)),
        K::COLON_COLON | K::COLLATE_KW | K::SYMMETRIC | K::ASYMMETRIC => None,
        K::NOT_KW if is_in_between => None,
        K::AND_KW if is_in_between => Some(Piece::UpperBound),
        K::BETWEEN_KW => Some(Piece::Between {
            is_negated: parent.has(K::NOT_KW),
        }),
        _ => Some(Piece::Operator(child)),
    }
}

fn next_operand(pieces: &mut Pieces) -> Option<SyntaxNode> {
    match pieces.next()? {
        Piece::Operand(node) => Some(node),
        _ => None,
    }
}

/// Takes an `ANY (…)`, `SOME (…)` or `ALL (…)` if one is next.
fn next_quantifier(pieces: &mut Pieces) -> Option<SyntaxNode> {
    let Piece::Operand(node) = pieces.peek()? else {
        return None;
    };
    if node.kind() != K::CALL_EXPR {
        return None;
    }
    let quantifier = node.child_where(|kind| matches!(kind, K::ANY_FN | K::SOME_FN | K::ALL_FN))?;
    pieces.next();
    Some(quantifier)
}

impl Lowerer {
    /// The expression with operators that starts with a node.
    pub(super) fn operation(&mut self, first: &SyntaxNode) -> Option<Expr> {
        let mut pieces = flatten(first).into_iter().peekable();
        let expr = self.tighter_than(Precedence::Lowest, &mut pieces)?;
        match pieces.next() {
            None => Some(expr),
            Some(_) => None,
        }
    }

    /// Reads an operand, and each operator after it that binds tighter than `floor`.
    fn tighter_than(&mut self, floor: Precedence, pieces: &mut Pieces) -> Option<Expr> {
        let deepest_outside = std::mem::replace(&mut self.deepest, self.depth);
        let expr = self.nested(|this| {
            let mut left = this.prefixed(pieces)?;
            while let Some(precedence) = pieces.peek().and_then(Piece::precedence)
                && precedence > floor
            {
                left = this.apply(left, precedence, pieces)?;
                // Each operator of a chain such as `a + b + c` puts the first operand one deeper.
                this.deepest += 1;
                if this.deepest > MAX_DEPTH && precedence > Precedence::And {
                    left.kind = ExprKind::Unread;
                    this.deepest = this.depth;
                }
            }
            Some(left)
        });
        self.deepest = self.deepest.max(deepest_outside);
        expr
    }

    fn prefixed(&mut self, pieces: &mut Pieces) -> Option<Expr> {
        let prefix = match pieces.next()? {
            Piece::Operand(node) => return Some(self.operand(&node)),
            Piece::Operator(element) => element,
            Piece::Between { .. } | Piece::UpperBound => return None,
        };
        let precedence = match prefix.kind() {
            K::NOT_KW => Precedence::Not,
            K::PLUS | K::MINUS => Precedence::Sign,
            K::CUSTOM_OP | K::OPERATOR_CALL => Precedence::Other,
            _ => return None,
        };
        let mut operand = self.tighter_than(precedence, pieces)?;
        let range = self.element_range(&prefix).start..operand.range.end;
        let kind = match (prefix.kind(), &mut operand.kind) {
            (K::NOT_KW, _) => ExprKind::Not(Box::new(operand)),
            (K::MINUS, ExprKind::Literal(Literal::Integer(digits) | Literal::Decimal(digits))) => {
                negate(digits);
                operand.kind
            }
            _ => ExprKind::Operation {
                operator: self.symbol(&prefix),
                left: None,
                right: Box::new(operand),
            },
        };
        Some(Expr { kind, range })
    }

    /// Applies the next operator to `left`.
    fn apply(&mut self, left: Expr, precedence: Precedence, pieces: &mut Pieces) -> Option<Expr> {
        let element = match pieces.next()? {
            Piece::Operator(element) => element,
            Piece::Between { is_negated } => return self.between(left, is_negated, pieces),
            Piece::Operand(_) | Piece::UpperBound => return None,
        };
        match element.kind() {
            K::AND_KW | K::OR_KW => self.junction(left, element.kind(), precedence, pieces),
            K::IS_KW | K::IS_NOT => self.test(left, element.kind() == K::IS_NOT, pieces),
            K::IN_KW | K::NOT_IN => self.membership(left, &element, pieces),
            K::IS_DISTINCT_FROM | K::IS_NOT_DISTINCT_FROM | K::AT_TIME_ZONE | K::OVERLAPS_KW => {
                let right = self.tighter_than(precedence, pieces)?;
                self.keyword_operation(left, &element, right)
            }
            K::AT_LOCAL => self.postfix(left, &element),
            _ => match precedence {
                Precedence::Is | Precedence::Collate | Precedence::Cast => {
                    self.postfix(left, &element)
                }
                _ => self.binary(left, &element, precedence, pieces),
            },
        }
    }

    /// A whole chain of `AND`s or of `OR`s, whose first keyword has been read.
    fn junction(
        &mut self,
        first: Expr,
        keyword: K,
        precedence: Precedence,
        pieces: &mut Pieces,
    ) -> Option<Expr> {
        let mut range = first.range.clone();
        let mut operands = vec![first];
        loop {
            let operand = self.tighter_than(precedence, pieces)?;
            range.end = operand.range.end;
            operands.push(operand);
            if next_keyword(pieces, keyword).is_none() {
                break;
            }
        }
        let kind = match keyword {
            K::AND_KW => ExprKind::And(operands),
            _ => ExprKind::Or(operands),
        };
        Some(Expr { kind, range })
    }

    fn between(&mut self, value: Expr, is_negated: bool, pieces: &mut Pieces) -> Option<Expr> {
        let low = self.tighter_than(Precedence::Lowest, pieces)?;
        pieces.next_if(|piece| matches!(piece, Piece::UpperBound))?;
        let high = self.tighter_than(Precedence::Membership, pieces)?;
        let range = value.range.start..high.range.end;
        let kind = ExprKind::Between {
            value: Box::new(value),
            low: Box::new(low),
            high: Box::new(high),
        };
        Some(negated_if(is_negated, Expr { kind, range }))
    }

    /// `IS [NOT] NULL`, `TRUE`, `FALSE`, `UNKNOWN` or `DOCUMENT`.
    fn test(&mut self, value: Expr, is_negated: bool, pieces: &mut Pieces) -> Option<Expr> {
        let word = next_operand(pieces)?;
        let range = value.range.start..self.range(&word).end;
        let kind = match word.first_child_or_token()?.kind() {
            K::NULL_KW => ExprKind::IsNull(Box::new(value)),
            K::TRUE_KW | K::FALSE_KW | K::UNKNOWN_KW => ExprKind::IsTruth(Box::new(value)),
            K::DOCUMENT_KW => {
                let kind = predicate(value, range.clone());
                return Some(negated_if(is_negated, Expr { kind, range }));
            }
            _ => return None,
        };
        Some(Expr { kind, range })
    }

    fn membership(
        &mut self,
        value: Expr,
        keyword: &SyntaxElement,
        pieces: &mut Pieces,
    ) -> Option<Expr> {
        let list = next_operand(pieces)?;
        if !matches!(list.kind(), K::PAREN_EXPR | K::TUPLE_EXPR) {
            return None;
        }
        let range = value.range.start..self.range(&list).end;
        let kind = match as_query(&list) {
            Some(query) => ExprKind::Quantified {
                left: Box::new(value),
                operator: plain_operator("=", self.element_range(keyword)),
                right: Collection::Query(Box::new(self.query(&query))),
            },
            None => ExprKind::InList(Box::new(value), self.exprs_in(&list)),
        };
        let is_negated = keyword.kind() == K::NOT_IN;
        Some(negated_if(is_negated, Expr { kind, range }))
    }

    /// `IS [NOT] DISTINCT FROM`, `AT TIME ZONE` or `OVERLAPS`.
    fn keyword_operation(&self, left: Expr, keyword: &SyntaxElement, right: Expr) -> Option<Expr> {
        let range = left.range.start..right.range.end;
        let at = self.element_range(keyword);
        let kind = match keyword.kind() {
            K::AT_TIME_ZONE => catalog_call("timezone", at, vec![right, left]),
            K::OVERLAPS_KW => {
                let (ExprKind::Row(mut bounds), ExprKind::Row(others)) = (left.kind, right.kind)
                else {
                    return None;
                };
                bounds.extend(others);
                catalog_call("overlaps", at, bounds)
            }
            _ => ExprKind::IsDistinct(Box::new(left), Box::new(right)),
        };
        Some(Expr { kind, range })
    }

    fn postfix(&self, value: Expr, element: &SyntaxElement) -> Option<Expr> {
        let at = self.element_range(element);
        let range = value.range.start..at.end;
        let kind = match element.kind() {
            K::ISNULL_KW | K::NOTNULL_KW => ExprKind::IsNull(Box::new(value)),
            K::AT_LOCAL => catalog_call("timezone", at, vec![value]),
            K::COLLATION_REF => {
                ExprKind::Collate(Box::new(value), self.qualified(element.as_node()?)?)
            }
            K::IS_NORMALIZED | K::IS_NOT_NORMALIZED => {
                let mut arguments = vec![value];
                if let Some(form) = element.as_node()?.first_child() {
                    let name = form.compact_text().to_ascii_uppercase();
                    arguments.push(string_literal(name, self.range(&form)));
                }
                let kind = catalog_call("is_normalized", at, arguments);
                let is_negated = element.kind() == K::IS_NOT_NORMALIZED;
                return Some(negated_if(is_negated, Expr { kind, range }));
            }
            kind if is_json_test(kind) => predicate(value, at),
            _ => ExprKind::Cast(Box::new(value), self.type_name(element.as_node()?)?),
        };
        Some(Expr { kind, range })
    }

    fn binary(
        &mut self,
        left: Expr,
        element: &SyntaxElement,
        precedence: Precedence,
        pieces: &mut Pieces,
    ) -> Option<Expr> {
        let operator = self.symbol(element);
        if let Some(quantifier) = next_quantifier(pieces) {
            let range = left.range.start..self.range(&quantifier).end;
            let kind = ExprKind::Quantified {
                left: Box::new(left),
                operator,
                right: self.collection(&quantifier)?,
            };
            return Some(Expr { kind, range });
        }
        let mut right = self.tighter_than(precedence, pieces)?;
        if precedence == Precedence::Membership {
            right = self.escaped(right, element, pieces)?;
        }
        let range = left.range.start..right.range.end;
        let kind = ExprKind::Operation {
            operator,
            left: Some(Box::new(left)),
            right: Box::new(right),
        };
        Some(Expr { kind, range })
    }

    fn collection(&mut self, quantifier: &SyntaxNode) -> Option<Collection> {
        let inner = quantifier.child_where(|kind| is_query(kind) || is_expression(kind))?;
        Some(match as_query(&inner) {
            Some(query) => Collection::Query(Box::new(self.query(&query))),
            None => Collection::Array(Box::new(self.expr(&inner))),
        })
    }

    /// The pattern of `LIKE` or `SIMILAR TO`, with any `ESCAPE` after it.
    fn escaped(
        &mut self,
        pattern: Expr,
        keyword: &SyntaxElement,
        pieces: &mut Pieces,
    ) -> Option<Expr> {
        let is_similar = matches!(keyword.kind(), K::SIMILAR_TO | K::NOT_SIMILAR_TO);
        let mut range = pattern.range.clone();
        let mut arguments = vec![pattern];
        if next_keyword(pieces, K::ESCAPE_KW).is_some() {
            let escape = self.tighter_than(Precedence::Membership, pieces)?;
            range.end = escape.range.end;
            arguments.push(escape);
        } else if !is_similar {
            return arguments.pop();
        }
        let function = if is_similar {
            "similar_to_escape"
        } else {
            "like_escape"
        };
        let kind = catalog_call(function, self.element_range(keyword), arguments);
        Some(Expr { kind, range })
    }

    fn symbol(&self, element: &SyntaxElement) -> Operator {
        let range = self.element_range(element);
        if let Some(symbol) = pattern_symbol(element.kind()) {
            return plain_operator(symbol, range);
        }
        match element {
            SyntaxElement::Node(node) => self.operator(node),
            SyntaxElement::Token(token) if token.kind() == K::NEQ => plain_operator("<>", range),
            SyntaxElement::Token(token) => plain_operator(token.text(), range),
        }
    }
}

fn next_keyword(pieces: &mut Pieces, keyword: K) -> Option<Piece> {
    pieces.next_if(|piece| matches!(piece, Piece::Operator(element) if element.kind() == keyword))
}

fn plain_operator(symbol: &str, range: Range) -> Operator {
    Operator {
        symbol: symbol.to_owned(),
        qualifier: None,
        range,
    }
}

/// `IS JSON` or `IS DOCUMENT`.
fn predicate(value: Expr, range: Range) -> ExprKind {
    let test = special("?column?", vec![value], keyword_type("bool", range));
    ExprKind::Special(test)
}

fn negate(digits: &mut String) {
    if digits.starts_with('-') {
        digits.remove(0);
    } else {
        digits.insert(0, '-');
    }
}

fn negated_if(is_negated: bool, expr: Expr) -> Expr {
    if !is_negated {
        return expr;
    }
    Expr {
        range: expr.range.clone(),
        kind: ExprKind::Not(Box::new(expr)),
    }
}
