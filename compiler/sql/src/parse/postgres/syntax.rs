//! Finds the parts of squawk's nodes by their kind.
//!
//! squawk's typed accessors give the first child of a type, which is the wrong one wherever a node
//! has two, and statements of like shape share no type. Kinds have neither fault.

use squawk_syntax::ast::{self as squawk, AstNode};
use squawk_syntax::decoded_text::DecodedText;
use squawk_syntax::{SyntaxElement, SyntaxKind as K, SyntaxNode};

pub(super) trait Parts {
    /// The first child node of a kind.
    fn child(&self, kind: K) -> Option<SyntaxNode>;
    /// The first child node whose kind passes a test.
    fn child_where(&self, test: fn(K) -> bool) -> Option<SyntaxNode>;
    /// The child nodes of a kind.
    fn each(&self, kind: K) -> Vec<SyntaxNode>;
    /// The child nodes of the first child of kind `list`, or none if there is no such child.
    fn items(&self, list: K) -> Vec<SyntaxNode>;
    /// The node that is reached through a child of each kind in turn.
    fn descend(&self, kinds: &[K]) -> Option<SyntaxNode>;
    /// Whether a child node or token has this kind.
    fn has(&self, kind: K) -> bool;
    /// The child nodes that start an expression.
    fn expressions(&self) -> Vec<SyntaxNode>;
    /// The value of a string literal that is this node or a child of it.
    fn decoded(&self) -> Option<DecodedText>;
    fn string(&self) -> Option<String>;
    /// The text of a small node, without blanks and comments.
    fn compact_text(&self) -> String;
}

impl Parts for SyntaxNode {
    fn child(&self, kind: K) -> Option<SyntaxNode> {
        self.children().find(|child| child.kind() == kind)
    }

    fn child_where(&self, test: fn(K) -> bool) -> Option<SyntaxNode> {
        self.children().find(|child| test(child.kind()))
    }

    fn each(&self, kind: K) -> Vec<SyntaxNode> {
        self.children()
            .filter(|child| child.kind() == kind)
            .collect()
    }

    fn items(&self, list: K) -> Vec<SyntaxNode> {
        match self.child(list) {
            Some(list) => list.children().collect(),
            None => Vec::new(),
        }
    }

    fn descend(&self, kinds: &[K]) -> Option<SyntaxNode> {
        let mut node = self.clone();
        for &kind in kinds {
            node = node.child(kind)?;
        }
        Some(node)
    }

    fn has(&self, kind: K) -> bool {
        self.green()
            .children()
            .any(|child| child.kind().0 == kind as u16)
    }

    fn expressions(&self) -> Vec<SyntaxNode> {
        self.children()
            .filter(|child| is_expression(child.kind()) && !is_continuation(child))
            .collect()
    }

    fn decoded(&self) -> Option<DecodedText> {
        let node = match self.kind() {
            K::LITERAL => self.clone(),
            _ => self.child(K::LITERAL)?,
        };
        if !is_string(node.first_token()?.kind()) {
            return None;
        }
        squawk::Literal::cast(node)?.decoded_value()
    }

    fn string(&self) -> Option<String> {
        Some(self.decoded()?.into_text())
    }

    fn compact_text(&self) -> String {
        let mut text = String::new();
        for element in self.descendants_with_tokens() {
            if let SyntaxElement::Token(token) = element
                && !token.kind().is_trivia()
            {
                text.push_str(token.text());
            }
        }
        text
    }
}

pub(super) fn is_expression(kind: K) -> bool {
    squawk::Expr::can_cast(kind) || kind == K::NON_STANDARD_PARAM
}

pub(super) fn is_type(kind: K) -> bool {
    squawk::FuncType::can_cast(kind) || squawk::Type::can_cast(kind) || kind == K::PERCENT_TYPE
}

pub(super) fn is_query(kind: K) -> bool {
    matches!(
        kind,
        K::SELECT
            | K::SELECT_INTO
            | K::PAREN_SELECT
            | K::COMPOUND_SELECT
            | K::TABLE
            | K::VALUES
            | K::INSERT
            | K::UPDATE
            | K::DELETE
            | K::MERGE
    )
}

pub(super) fn is_string(kind: K) -> bool {
    matches!(
        kind,
        K::STRING
            | K::ESC_STRING
            | K::UNICODE_ESC_STRING
            | K::NATIONAL_STRING
            | K::DOLLAR_QUOTED_STRING
    )
}

/// Whether a node is the rest of the expression before it. squawk makes two sibling nodes of
/// `a::int BETWEEN 1 AND 2`, and nowhere else does one expression directly follow another.
pub(super) fn is_continuation(node: &SyntaxNode) -> bool {
    let mut previous = node.prev_sibling_or_token();
    while let Some(element) = previous {
        if !element.kind().is_trivia() {
            return is_expression(element.kind()) && is_expression(node.kind());
        }
        previous = element.prev_sibling_or_token();
    }
    false
}

/// The query that a node is, inside any number of parentheses.
pub(super) fn as_query(node: &SyntaxNode) -> Option<SyntaxNode> {
    let mut node = node.clone();
    while node.kind() == K::PAREN_EXPR {
        node = node.first_child()?;
    }
    if is_query(node.kind()) {
        Some(node)
    } else {
        None
    }
}

/// The children of a node that are statements, other than empty ones.
pub(super) fn statement_nodes(parent: &SyntaxNode) -> impl Iterator<Item = SyntaxNode> + use<> {
    parent.children().filter(|node| match node.kind() {
        K::EMPTY_STMT => false,
        K::RETURN_STMT | K::ERROR => true,
        kind => squawk::Stmt::can_cast(kind),
    })
}
