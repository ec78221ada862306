//! Calls, windows, and the syntax that looks like a call.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Lowerer;
use super::expressions::string_literal;
use super::names::{in_catalog, keyword_type, plain_type, synthetic, unqualified};
use super::syntax::{Parts, as_query, is_continuation, is_expression};
use crate::ast::{
    Argument, Call, Expr, ExprKind, Frame, FrameUnit, Ident, Literal, Qualified, Range, Special,
    TypeName, TypeNameKind, Window,
};

impl Lowerer {
    pub(super) fn call_expr(&mut self, node: &SyntaxNode) -> Option<ExprKind> {
        let head = node.first_child()?;
        if let Some((name, ty)) = special_form(head.kind()) {
            return self.special_call(node, &head, name, ty);
        }
        let has_clauses = node.children().skip(1).any(|it| it.kind() != K::ARG_LIST);
        if !is_expression(head.kind()) {
            return if has_clauses {
                None
            } else {
                self.keyword_call(&head)
            };
        }
        let name = Qualified::from_parts(self.dotted_name(&head)?)?;
        let call = self.call(name, node)?;
        if has_clauses || call.name.qualifier.is_some() || call.name.last.is_quoted {
            return Some(ExprKind::Call(Box::new(call)));
        }
        keyword_function(call)
    }

    /// A call of `name` with the argument list and the clauses in a node.
    pub(super) fn call(&mut self, name: Qualified, node: &SyntaxNode) -> Option<Call> {
        let mut call = Call::plain(name, Vec::new());
        let list = node.child(K::ARG_LIST)?;
        call.is_star = list.has(K::STAR);
        call.is_distinct = list.has(K::DISTINCT);
        for argument in list.each(K::ARG) {
            call.is_variadic = argument.has(K::VARIADIC_KW);
            call.arguments.extend(self.arguments(&argument)?);
            call.order_by.extend(self.order_by(&argument));
        }
        if let Some(within) = node.child(K::WITHIN_CLAUSE) {
            call.within_group = self.order_by(&within);
        }
        call.filter = self.clause(node, K::FILTER_CLAUSE);
        if let Some(over) = node.child(K::OVER_CLAUSE) {
            call.over = Some(self.over(&over)?);
        }
        Some(call)
    }

    /// The arguments that are children of a node, with or without names.
    fn arguments(&mut self, parent: &SyntaxNode) -> Option<Vec<Argument>> {
        let mut arguments = Vec::new();
        for node in parent.children() {
            if node.kind() == K::NAMED_ARG {
                arguments.push(Argument {
                    name: Some(self.ident(&node)?),
                    value: self.expr_in(&node)?,
                });
            } else if is_expression(node.kind()) && !is_continuation(&node) {
                arguments.push(Argument {
                    name: None,
                    value: self.expr(&node),
                });
            }
        }
        Some(arguments)
    }

    /// The keys of a node's `ORDER BY`, if it has one.
    pub(super) fn order_by(&mut self, parent: &SyntaxNode) -> Vec<Expr> {
        match parent.child(K::ORDER_BY_CLAUSE) {
            Some(clause) => self.exprs_below(&clause),
            None => Vec::new(),
        }
    }

    fn over(&mut self, clause: &SyntaxNode) -> Option<Window> {
        let target = clause.first_child()?;
        let mut window = self.window(&target)?;
        if target.kind() == K::WINDOW_REF {
            window.base = Some(self.ident(&target)?);
            window.is_reference = true;
        }
        Some(window)
    }

    /// The window that a node defines in its parentheses, which may be empty.
    pub(super) fn window(&mut self, parent: &SyntaxNode) -> Option<Window> {
        let mut window = Window {
            base: None,
            is_reference: false,
            partition_by: Vec::new(),
            order_by: Vec::new(),
            frame: None,
            range: self.range(parent),
        };
        let Some(definition) = parent.child(K::WINDOW_SPEC) else {
            return Some(window);
        };
        window.base = self.ident_in(&definition, K::WINDOW_REF);
        if let Some(clause) = definition.child(K::PARTITION_BY_CLAUSE) {
            window.partition_by = self.exprs_below(&clause);
        }
        window.order_by = self.order_by(&definition);
        if let Some(frame) = definition.child(K::FRAME_CLAUSE) {
            let unit = match frame.first_child()?.kind() {
                K::FRAME_ROWS => FrameUnit::Rows,
                K::FRAME_RANGE => FrameUnit::Range,
                K::FRAME_GROUPS => FrameUnit::Groups,
                _ => return None,
            };
            let offsets = self.exprs_below(&frame);
            window.frame = Some(Frame { unit, offsets });
        }
        Some(window)
    }

    /// Syntax with keywords of its own that stands for a call, such as `POSITION(a IN b)`.
    fn keyword_call(&mut self, node: &SyntaxNode) -> Option<ExprKind> {
        let at = self.element_range(&node.first_child_or_token()?);
        Some(match node.kind() {
            K::EXISTS_FN => {
                let query = as_query(&node.first_child()?)?;
                ExprKind::Exists(Box::new(self.query(&query)))
            }
            K::EXTRACT_FN => {
                let field = node.first_child()?;
                let name = match field.kind() {
                    K::EXTRACT_FIELD_LITERAL => field.string()?,
                    _ => self.ident(&field)?.name,
                };
                let name = string_literal(name, self.range(&field));
                catalog_call("extract", at, vec![name, self.expr_in(node)?])
            }
            K::POSITION_FN => {
                let [needle, text] = self.exprs_in(node).try_into().ok()?;
                catalog_call("position", at, vec![text, needle])
            }
            K::SUBSTRING_FN => self.substring(&node.first_child()?, at)?,
            K::OVERLAY_FN => match node.child(K::OVERLAY_EXPRS) {
                Some(list) => self.listed(unqualified(synthetic("overlay", at)), &list)?,
                None => catalog_call("overlay", at, self.exprs_below(node)),
            },
            K::TRIM_FN => self.trim(node, at),
            K::COLLATION_FOR_FN => catalog_call("pg_collation_for", at, self.exprs_in(node)),
            K::XML_EXISTS_FN => catalog_call("xmlexists", at, self.exprs_below(node)),
            _ => return None,
        })
    }

    /// A call of `name` whose arguments are the children of `list`.
    fn listed(&mut self, name: Qualified, list: &SyntaxNode) -> Option<ExprKind> {
        let mut call = Call::plain(name, Vec::new());
        call.arguments = self.arguments(list)?;
        Some(ExprKind::Call(Box::new(call)))
    }

    fn substring(&mut self, list: &SyntaxNode, at: Range) -> Option<ExprKind> {
        if list.kind() == K::SUBSTRING_EXPRS {
            return self.listed(unqualified(synthetic("substring", at)), list);
        }
        let mut arguments = self.exprs_in(list);
        if list.kind() == K::SUBSTRING_FOR_FROM && arguments.len() == 3 {
            arguments.swap(1, 2);
        } else if list.kind() == K::SUBSTRING_FOR_FROM {
            // `SUBSTRING(a FOR n)` is `substring(a, 1, n::int4)`.
            let length = arguments.pop()?;
            let range = length.range.clone();
            arguments.push(Expr {
                kind: ExprKind::Literal(Literal::Integer("1".to_owned())),
                range: at.clone(),
            });
            arguments.push(Expr {
                kind: ExprKind::Cast(Box::new(length), keyword_type("int4", range.clone())),
                range,
            });
        }
        Some(catalog_call("substring", at, arguments))
    }

    fn trim(&mut self, node: &SyntaxNode, at: Range) -> ExprKind {
        let function = if node.has(K::TRIM_LEADING) {
            "ltrim"
        } else if node.has(K::TRIM_TRAILING) {
            "rtrim"
        } else {
            "btrim"
        };
        let mut arguments = self.exprs_below(node);
        if node.has(K::TRIM_EXPR_FROM) && !arguments.is_empty() {
            arguments.rotate_left(1);
        }
        catalog_call(function, at, arguments)
    }

    /// The SQL/JSON or XML syntax in `form`, with the clauses that follow it in `node`.
    fn special_call(
        &mut self,
        node: &SyntaxNode,
        form: &SyntaxNode,
        name: &'static str,
        default_type: &'static str,
    ) -> Option<ExprKind> {
        let at = self.element_range(&form.first_child_or_token()?);
        let has_list = form.has(K::NAMED_ARG) || form.child_where(is_expression).is_some();
        if form.kind() == K::JSON_OBJECT_FN && has_list {
            return self.listed(in_catalog(name, at), form);
        }
        let over = node.child(K::OVER_CLAUSE);
        if let Some(over) = &over
            && over.descendants().any(|it| it.kind() == K::WINDOW_REF)
        {
            // A `Special` has no place for the name of a window.
            return None;
        }
        let typed = form.child(K::JSON_RETURNING_CLAUSE);
        let ty = self.type_in(typed.as_ref().unwrap_or(form));
        let operands = self.exprs_below(node);
        let default_type = match form.kind() {
            K::JSON_ARRAY_FN | K::JSON_OBJECT_FN => constructed_type(&operands),
            // The operands after these are those of `ORDER BY`, `FILTER` and `OVER`.
            K::JSON_ARRAY_AGG_FN => constructed_type(operands.get(..1)?),
            K::JSON_OBJECT_AGG_FN => constructed_type(operands.get(..2)?),
            _ => TypeNameKind::Keyword(default_type),
        };
        let ty = ty.unwrap_or_else(|| plain_type(default_type, at));
        let mut special = special(name, operands, ty);
        special.is_aggregate =
            matches!(form.kind(), K::JSON_ARRAY_AGG_FN | K::JSON_OBJECT_AGG_FN) && over.is_none();
        Some(ExprKind::Special(special))
    }
}

/// The type of an SQL/JSON constructor with no `RETURNING`: `jsonb` if one of its arguments is, and
/// else `json`. If the syntax does not tell, it is the `%TYPE` of nothing, which is unknown.
fn constructed_type(arguments: &[Expr]) -> TypeNameKind {
    let mut is_known = true;
    for argument in arguments {
        let ty = match &argument.kind {
            ExprKind::Literal(_) => continue,
            ExprKind::Cast(_, ty) => ty,
            ExprKind::Special(special) => &special.ty,
            _ => {
                is_known = false;
                continue;
            }
        };
        match &ty.kind {
            _ if ty.is_array => {}
            TypeNameKind::Keyword("jsonb") => return TypeNameKind::Keyword("jsonb"),
            TypeNameKind::Named(name) if name.last.name == "jsonb" => {
                return TypeNameKind::Keyword("jsonb");
            }
            TypeNameKind::TypeOf(_) => is_known = false,
            _ => {}
        }
    }
    if is_known {
        TypeNameKind::Keyword("json")
    } else {
        TypeNameKind::TypeOf(Vec::new())
    }
}

/// The column name and the default type of SQL/JSON and XML syntax.
fn special_form(kind: K) -> Option<(&'static str, &'static str)> {
    Some(match kind {
        K::JSON_FN => ("json", "json"),
        K::JSON_ARRAY_FN => ("json_array", "json"),
        K::JSON_ARRAY_AGG_FN => ("json_arrayagg", "json"),
        K::JSON_OBJECT_FN => ("json_object", "json"),
        K::JSON_OBJECT_AGG_FN => ("json_objectagg", "json"),
        K::JSON_SCALAR_FN => ("json_scalar", "json"),
        K::JSON_SERIALIZE_FN => ("json_serialize", "text"),
        K::JSON_EXISTS_FN => ("json_exists", "bool"),
        K::JSON_QUERY_FN => ("json_query", "jsonb"),
        K::JSON_VALUE_FN => ("json_value", "text"),
        K::XML_ELEMENT_FN => ("xmlelement", "xml"),
        K::XML_FOREST_FN => ("xmlforest", "xml"),
        K::XML_PARSE_FN => ("xmlparse", "xml"),
        K::XML_PI_FN => ("xmlpi", "xml"),
        K::XML_ROOT_FN => ("xmlroot", "xml"),
        K::XML_SERIALIZE_FN => ("xmlserialize", "text"),
        _ => return None,
    })
}

/// What a call of a bare name means: the grammar gives a few names a meaning of their own.
fn keyword_function(mut call: Call) -> Option<ExprKind> {
    let name = call.name.last.clone();
    Some(match name.name.as_str() {
        "coalesce" => ExprKind::Choice("coalesce", plain_values(call)?),
        "greatest" => ExprKind::Choice("greatest", plain_values(call)?),
        "least" => ExprKind::Choice("least", plain_values(call)?),
        "grouping" => ExprKind::Grouping(plain_values(call)?),
        "nullif" => {
            let [value, other] = plain_values(call)?.try_into().ok()?;
            ExprKind::NullIf(Box::new(value), Box::new(other))
        }
        "xmlconcat" => {
            let ty = keyword_type("xml", name.range);
            ExprKind::Special(special("xmlconcat", plain_values(call)?, ty))
        }
        "merge_action" if call.arguments.is_empty() => {
            changing_value("merge_action", "text", name.range)
        }
        "normalize" => {
            if let Some(form) = call.arguments.get_mut(1)
                && let ExprKind::Name(parts) = &form.value.kind
            {
                let text = parts.last()?.name.to_ascii_uppercase();
                form.value.kind = ExprKind::Literal(Literal::String(text));
            }
            catalog_call("normalize", name.range, plain_values(call)?)
        }
        // The argument is a precision, which is always a number.
        "current_time" | "current_timestamp" | "localtime" | "localtimestamp" => {
            value_keyword(&name)?
        }
        _ => ExprKind::Call(Box::new(call)),
    })
}

/// The arguments of a call that has nothing but a list of values.
fn plain_values(call: Call) -> Option<Vec<Expr>> {
    let is_marked = call.is_star || call.is_distinct || call.is_variadic;
    let has_names = call.arguments.iter().any(|it| it.name.is_some());
    if is_marked || has_names || !call.order_by.is_empty() || call.arguments.is_empty() {
        return None;
    }
    Some(call.arguments.into_iter().map(|it| it.value).collect())
}

/// The value that a keyword such as `CURRENT_DATE` stands for.
pub(super) fn value_keyword(word: &Ident) -> Option<ExprKind> {
    const KEYWORDS: [(&str, &str); 12] = [
        ("current_date", "date"),
        ("current_time", "timetz"),
        ("current_timestamp", "timestamptz"),
        ("localtime", "time"),
        ("localtimestamp", "timestamp"),
        ("current_catalog", "name"),
        ("current_role", "name"),
        ("current_schema", "name"),
        ("current_user", "name"),
        ("session_user", "name"),
        ("user", "name"),
        ("system_user", "text"),
    ];
    if word.is_quoted {
        return None;
    }
    let (name, ty) = KEYWORDS.into_iter().find(|(name, _)| *name == word.name)?;
    Some(changing_value(name, ty, word.range.clone()))
}

fn changing_value(name: &'static str, ty: &'static str, range: Range) -> ExprKind {
    let mut value = special(name, Vec::new(), keyword_type(ty, range));
    value.is_immutable = false;
    ExprKind::Special(value)
}

pub(super) fn special(name: &'static str, operands: Vec<Expr>, ty: TypeName) -> Box<Special> {
    Box::new(Special {
        name,
        operands,
        ty,
        is_aggregate: false,
        is_immutable: true,
    })
}

/// A call of a function in `pg_catalog`, for the syntax at `range`.
pub(super) fn catalog_call(name: &str, range: Range, arguments: Vec<Expr>) -> ExprKind {
    ExprKind::Call(Box::new(Call::plain(in_catalog(name, range), arguments)))
}
