//! Queries, set operations and `WITH`.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Lowerer;
use super::syntax::{Parts, as_query, is_continuation, is_expression, is_query};
use crate::ast::{
    CommonTable, Expr, ExprKind, FromItem, FromKind, Qualified, Query, QueryBody, Range, Row,
    Select, SetOperator, Target, With,
};

impl Lowerer {
    pub(super) fn query(&mut self, node: &SyntaxNode) -> Query {
        let query = self.nested(|this| this.query_with_clauses(node));
        query.unwrap_or_else(|| bare_query(QueryBody::Unread, self.range(node)))
    }

    /// The first query among a node's children.
    pub(super) fn query_in(&mut self, parent: &SyntaxNode) -> Option<Query> {
        Some(self.query(&parent.child_where(is_query)?))
    }

    fn query_with_clauses(&mut self, node: &SyntaxNode) -> Option<Query> {
        let mut query = bare_query(QueryBody::Unread, self.range(node));
        self.outer_clauses(node, &mut query)?;
        query.body = match node.kind() {
            K::PAREN_SELECT => {
                let inner = node.children().find_map(|child| as_query(&child))?;
                return Some(enclose(self.query(&inner), query));
            }
            K::COMPOUND_SELECT => self.set_operation(node, &mut query.with)?,
            K::SELECT_INTO if !is_first_of_statement(node) => return None,
            K::SELECT | K::SELECT_INTO => QueryBody::Select(Box::new(self.select(node)?)),
            K::TABLE => select_all(self.qualified_in(node, K::RELATION_NAME)?, Vec::new()),
            K::VALUES => QueryBody::Values(self.rows(node)),
            K::INSERT => QueryBody::Insert(Box::new(self.insert(node)?)),
            K::UPDATE => QueryBody::Update(Box::new(self.update(node)?)),
            K::DELETE => QueryBody::Delete(Box::new(self.delete(node)?)),
            K::MERGE => QueryBody::Merge(Box::new(self.merge(node)?)),
            _ => return None,
        };
        Some(query)
    }

    /// Fills in `WITH`, `ORDER BY`, the limits and the locks.
    fn outer_clauses(&mut self, node: &SyntaxNode, query: &mut Query) -> Option<()> {
        for clause in node.children() {
            match clause.kind() {
                K::WITH_CLAUSE => query.with = Some(self.with(&clause)?),
                K::ORDER_BY_CLAUSE => query.order_by = self.exprs_below(&clause),
                K::LIMIT_CLAUSE | K::OFFSET_CLAUSE | K::FETCH_CLAUSE => {
                    query.limits.extend(self.exprs_in(&clause));
                }
                K::LOCKING_CLAUSE => {
                    let tables = query.locking.get_or_insert_default();
                    for table in clause.items(K::LOCKING_OF) {
                        tables.push(self.dotted_name(&table)?.pop()?);
                    }
                }
                _ => {}
            }
        }
        Some(())
    }

    fn with(&mut self, clause: &SyntaxNode) -> Option<With> {
        let mut tables = Vec::new();
        for table in clause.each(K::WITH_TABLE) {
            tables.push(self.common_table(&table)?);
        }
        Some(With {
            is_recursive: clause.has(K::RECURSIVE_KW),
            tables,
        })
    }

    fn common_table(&mut self, node: &SyntaxNode) -> Option<CommonTable> {
        let mut tracked = Vec::new();
        let mut added = Vec::new();
        if let Some(search) = node.child(K::SEARCH_CLAUSE) {
            tracked.extend(self.idents_in(&search, K::SEARCH_COLUMNS)?);
            added.push(self.ident_in(&search, K::SEARCH_SET_COLUMN)?);
        }
        if let Some(cycle) = node.child(K::CYCLE_CLAUSE) {
            tracked.extend(self.idents_in(&cycle, K::CYCLE_COLUMNS)?);
            added.push(self.ident_in(&cycle, K::CYCLE_SET_COLUMN)?);
            added.push(self.ident_in(&cycle, K::CYCLE_PATH)?);
        }
        Some(CommonTable {
            name: self.ident_in(node, K::CTE_NAME)?,
            columns: self.idents_in(node, K::COLUMN_LIST)?,
            query: self.query_in(node)?,
            tracked,
            added,
        })
    }

    /// A chain of set operations. squawk puts its `WITH` in the first operand, from where it is
    /// moved to `with`.
    fn set_operation(&mut self, node: &SyntaxNode, with: &mut Option<With>) -> Option<QueryBody> {
        let is_intersection = node.has(K::INTERSECT);
        let mut links = Vec::new();
        let mut leftmost = node.clone();
        while leftmost.kind() == K::COMPOUND_SELECT && leftmost.has(K::INTERSECT) == is_intersection
        {
            let left = leftmost.first_child()?;
            links.push(left.next_sibling()?);
            leftmost = left;
        }

        let mut first = self.query(&as_query(&leftmost)?);
        if leftmost.has(K::WITH_CLAUSE) || leftmost.kind() == K::COMPOUND_SELECT {
            *with = first.with.take();
        }
        let mut rest = Vec::new();
        for keyword in links.iter().rev() {
            let operator = match keyword.kind() {
                K::UNION if keyword.has(K::ALL) => SetOperator::UnionAll,
                K::UNION => SetOperator::Union,
                K::INTERSECT => SetOperator::Intersect,
                K::EXCEPT => SetOperator::Except,
                _ => return None,
            };
            rest.push((operator, self.query(&as_query(&keyword.next_sibling()?)?)));
        }
        Some(QueryBody::SetOperation {
            first: Box::new(first),
            rest,
        })
    }

    fn select(&mut self, node: &SyntaxNode) -> Option<Select> {
        let mut select = Select::default();
        for clause in node.children() {
            match clause.kind() {
                K::SELECT_CLAUSE => {
                    if let Some(distinct) = clause.child(K::DISTINCT_CLAUSE) {
                        select.distinct = Some(self.exprs_below(&distinct));
                    }
                    select.targets = self.targets(&clause)?;
                }
                K::FROM_CLAUSE => select.from = self.sources(&clause),
                K::WHERE_CLAUSE => select.condition = Some(self.expr_in(&clause)?),
                K::GROUP_BY_CLAUSE => {
                    // `GROUP BY ALL` with no list stands for keys that it does not write.
                    let list = clause.child(K::GROUP_BY_LIST)?;
                    select.group_by = Some(self.grouping_keys(&list));
                }
                K::HAVING_CLAUSE => select.having = Some(self.expr_in(&clause)?),
                K::WINDOW_CLAUSE => {
                    for definition in clause.each(K::WINDOW_DEF) {
                        let name = self.ident_in(&definition, K::WINDOW)?;
                        select.windows.push((name, self.window(&definition)?));
                    }
                }
                K::FILTER_CLAUSE => return None,
                _ => {}
            }
        }
        Some(select)
    }

    /// The keys in a list of `GROUP BY`. `(a, b)` stands for its items, unlike `ROW(a, b)`.
    fn grouping_keys(&mut self, list: &SyntaxNode) -> Vec<Expr> {
        let mut keys = Vec::new();
        for node in list.children().filter(|node| !is_continuation(node)) {
            let is_list = node.kind() == K::TUPLE_EXPR && !node.has(K::ROW_KW);
            if is_list || !is_expression(node.kind()) {
                keys.extend(self.grouping_keys(&node));
            } else {
                keys.push(self.expr(&node));
            }
        }
        keys
    }

    /// The list of a `SELECT` or `RETURNING` clause.
    pub(super) fn targets(&mut self, clause: &SyntaxNode) -> Option<Vec<Target>> {
        let mut targets = Vec::new();
        for node in clause.items(K::TARGET_LIST) {
            let value = if node.has(K::STAR) {
                self.spanning(&node, ExprKind::Star(Vec::new()))
            } else {
                self.expr_in(&node)?
            };
            let alias = self.ident_in(&node, K::AS_NAME);
            targets.push(Target { value, alias });
        }
        Some(targets)
    }

    fn rows(&mut self, values: &SyntaxNode) -> Vec<Row> {
        let mut rows = Vec::new();
        for row in values.items(K::ROW_LIST) {
            rows.push(Row {
                values: self.exprs_in(&row),
                range: self.range(&row),
            });
        }
        rows
    }
}

/// The `INTO` of a statement's first `SELECT`, which makes the statement create a table.
pub(super) fn into_clause(statement: &SyntaxNode) -> Option<SyntaxNode> {
    let mut node = statement.clone();
    while matches!(node.kind(), K::COMPOUND_SELECT | K::PAREN_SELECT) {
        node = node.child_where(is_query)?;
    }
    node.child(K::INTO_CLAUSE)
}

/// Whether a `SELECT` stands where [`into_clause`] finds its `INTO`.
fn is_first_of_statement(select: &SyntaxNode) -> bool {
    let mut node = select.clone();
    while let Some(parent) = node.parent() {
        match parent.kind() {
            K::COMPOUND_SELECT if node.prev_sibling().is_some() => return false,
            K::COMPOUND_SELECT | K::PAREN_SELECT => node = parent,
            kind => return matches!(kind, K::SOURCE_FILE | K::EXPLAIN | K::PREPARE),
        }
    }
    false
}

/// Joins a query in parentheses with the clauses outside them, which `outer` holds.
fn enclose(mut inner: Query, mut outer: Query) -> Query {
    let clashes = (inner.with.is_some() && outer.with.is_some())
        || (!inner.order_by.is_empty() && !outer.order_by.is_empty())
        || (!inner.limits.is_empty() && !outer.limits.is_empty());
    if clashes {
        outer.body = QueryBody::SetOperation {
            first: Box::new(inner),
            rest: Vec::new(),
        };
        return outer;
    }
    inner.with = inner.with.or(outer.with);
    inner.order_by.extend(outer.order_by);
    inner.limits.extend(outer.limits);
    if let Some(tables) = outer.locking {
        inner.locking.get_or_insert_default().extend(tables);
    }
    inner.range = outer.range;
    inner
}

pub(super) fn bare_query(body: QueryBody, range: Range) -> Query {
    Query {
        with: None,
        body,
        order_by: Vec::new(),
        limits: Vec::new(),
        locking: None,
        range,
    }
}

/// `SELECT values`, with no other clause.
pub(super) fn select_values(values: Vec<Expr>) -> Select {
    let targets = values
        .into_iter()
        .map(|value| Target { value, alias: None })
        .collect();
    Select {
        targets,
        ..Select::default()
    }
}

/// `SELECT columns FROM table`, or `SELECT * FROM table` if there are no columns.
pub(super) fn select_all(table: Qualified, mut columns: Vec<Expr>) -> QueryBody {
    let range = table.range();
    if columns.is_empty() {
        columns.push(Expr {
            kind: ExprKind::Star(Vec::new()),
            range: range.clone(),
        });
    }
    let mut select = select_values(columns);
    select.from.push(FromItem {
        kind: FromKind::Table {
            name: table,
            sample: None,
        },
        alias: None,
        columns: Vec::new(),
        range,
    });
    QueryBody::Select(Box::new(select))
}
