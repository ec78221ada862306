//! What a column's name can mean at one place in a query.

use crate::analyze::analyzer::Analyzer;
use crate::analyze::clause::Clause;
use crate::analyze::finding::Mistake;
use crate::analyze::scope::{Grouping, Place, Resolution, Scope, Slot};
use crate::analyze::source::{Source, SourceColumn};
use crate::analyze::value::{Output, Outputs, Shape, Value};
use crate::ast::{Ident, Range};
use crate::catalog::Class;

/// Neither engine allows more, and each `*` over a join could double them.
const MAX_COLUMNS: usize = 2000;

impl Analyzer<'_> {
    /// Follows a query, or an expression that stands outside any.
    pub fn in_own_scope<T>(&mut self, clause: Clause, follow: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(Scope {
            sources: Vec::new(),
            first_visible: 0,
            first_rival: 0,
            clause,
            common_tables: Vec::new(),
            windows: Vec::new(),
            aliases: Vec::new(),
            has_unread_source: false,
            grouping: Grouping::default(),
        });
        let result = follow(self);
        self.scopes.pop();
        result
    }

    /// The innermost scope. Every expression is inferred inside one.
    pub(super) fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("an open scope")
    }

    /// Whether the innermost query is a statement's own. SQLite compiles all of that, and of any
    /// other query only the results that are used.
    pub fn is_outermost_query(&self) -> bool {
        self.scopes.len() == 1 && !self.runs.is_active()
    }

    pub fn clause(&self) -> Clause {
        self.scopes
            .last()
            .map_or(Clause::Targets, |scope| scope.clause)
    }

    pub fn in_clause<T>(&mut self, clause: Clause, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope().clause, clause);
        let result = follow(self);
        self.scope().clause = outer;
        result
    }

    /// Follows something that sees only the innermost scope's sources from `first` on.
    pub(super) fn seeing_from<T>(
        &mut self,
        first: usize,
        follow: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.scope().first_visible, first);
        let result = follow(self);
        self.scope().first_visible = outer;
        result
    }

    pub fn add_source(&mut self, source: Source) {
        let at = self.scope().sources.len();
        self.insert_source(at, source);
    }

    pub(super) fn insert_source(&mut self, at: usize, mut source: Source) {
        if self.is_sqlite()
            && source
                .table
                .as_ref()
                .is_none_or(|table| table.stored_sql().is_some())
        {
            source.number_repeated_columns();
        }
        let depth = self.scopes.len();
        let scope = self.scope();
        let serial = scope.sources.len();
        for (index, column) in source.columns.iter_mut().enumerate() {
            column
                .shape
                .get_or_insert_with(|| Shape::of((depth, serial, index)));
        }
        scope.sources.insert(at, source);
    }

    pub fn source_at(&self, place: Place) -> &Source {
        &self.scopes[place.scope].sources[place.source]
    }

    fn sources_in(&self, scope: usize) -> impl Iterator<Item = (Place, &Source)> {
        let sources = self.scopes[scope].sources.iter().enumerate();
        let visible = sources.skip(self.scopes[scope].first_visible);
        visible.map(move |(source, found)| (Place { scope, source }, found))
    }

    /// Innermost first.
    pub fn visible_sources(&self) -> impl Iterator<Item = (Place, &Source)> {
        (0..self.scopes.len())
            .rev()
            .flat_map(|scope| self.sources_in(scope))
    }

    fn sources_named(&self, alias: &str) -> impl Iterator<Item = Place> {
        self.visible_sources()
            .filter(move |(_, source)| source.alias.as_deref() == Some(alias))
            .map(|(place, _)| place)
    }

    pub fn find_source(&self, alias: &str) -> Option<Place> {
        self.sources_named(alias).next()
    }

    /// The source that `table.*` or `schema.table.*` means.
    pub fn find_starred(&self, parts: &[Ident]) -> Option<Place> {
        let (table, qualifiers) = parts.split_last()?;
        let schema = qualifiers
            .last()
            .and_then(|name| self.db.schema(&name.name));
        let in_schema = self.sources_named(&table.name).find(|place| {
            let table = self.source_at(*place).table.as_ref();
            table.is_some_and(|table| Some(table.parent) == schema)
        });
        in_schema.or_else(|| self.find_source(&table.name))
    }

    pub fn named_window(&self, name: &str) -> Option<bool> {
        let mut windows = self.scopes.last()?.windows.iter();
        let window = windows.find(|window| window.name == name)?;
        Some(window.has_order)
    }

    pub fn find_column(&self, parts: &[Ident]) -> Resolution {
        match parts {
            [column] => self.find_bare_column(&column.name),
            [table, column] => {
                self.find_qualified_column(&table.name, &column.name, self.is_sqlite())
            }
            [.., table, column] => self.find_qualified_column(&table.name, &column.name, true),
            [] => Resolution::Uncertain,
        }
    }

    fn find_bare_column(&self, name: &str) -> Resolution {
        for scope in (0..self.scopes.len()).rev() {
            let sources = self
                .sources_in(scope)
                .filter(|(_, source)| !source.needs_qualifier);
            let found = self.find_among(sources, name, false);
            let is_alias = self.scopes[scope]
                .aliases
                .iter()
                .any(|alias| **alias == *name);
            match found {
                Resolution::Column(..) => return found,
                _ if is_alias => return Resolution::Alias,
                Resolution::Missing => {}
                _ => return found,
            }
        }
        match self.find_source(name) {
            Some(place) if !self.is_sqlite() => Resolution::Row(place),
            _ => Resolution::Missing,
        }
    }

    /// Several sources can have one name: on SQLite, or on PostgreSQL if their schemas differ. The
    /// search `goes_outwards` if the nearest of them need not be the one that is meant.
    fn find_qualified_column(&self, table: &str, name: &str, goes_outwards: bool) -> Resolution {
        let mut nearest = None;
        for place in self.sources_named(table) {
            if *nearest.get_or_insert(place.scope) != place.scope && !goes_outwards {
                break;
            }
            match self.find_among([(place, self.source_at(place))].into_iter(), name, true) {
                Resolution::Missing => {}
                found => return found,
            }
        }
        Resolution::Missing
    }

    fn find_among<'s>(
        &self,
        sources: impl Iterator<Item = (Place, &'s Source)>,
        name: &str,
        is_qualified: bool,
    ) -> Resolution {
        let mut holders: Vec<(Place, usize, &SourceColumn)> = Vec::new();
        let mut others = Vec::new();
        for (place, source) in sources {
            for (index, column) in source.columns.iter().enumerate() {
                if *column.name == *name && (is_qualified || !column.is_merged) {
                    holders.push((place, index, column));
                }
            }
            others.push((place, source));
        }

        match holders[..] {
            [] => self.find_unlisted(&others, name),
            [(place, index, _)] => Resolution::Column(place, Slot::Listed(index)),
            _ if holders
                .iter()
                .filter(|(.., column)| !column.is_doubtful)
                .count()
                < 2 =>
            {
                Resolution::Uncertain
            }
            _ => {
                let places = holders.iter().map(|(place, ..)| self.source_at(*place));
                let titles = places.map(|source| match &*source.title {
                    "" => "a join".into(),
                    _ => source.title.clone(),
                });
                Resolution::Ambiguous(titles.collect())
            }
        }
    }

    fn find_unlisted(&self, sources: &[(Place, &Source)], name: &str) -> Resolution {
        let system = self.system_column(name);
        for (place, source) in sources {
            if let Some((name, ty)) = &system
                && (source.has_system_columns || (self.is_sqlite() && !source.is_without_rowid()))
            {
                return Resolution::Column(*place, Slot::System(name, ty.clone()));
            }
            let may_have_it = match &source.table {
                Some(table) => self.db.may_have_member(table, Class::Column, name),
                None => false,
            };
            // SQLite calls a subquery's second `id` `id:1`, and an expression by its text.
            let is_engines_choice = self.is_sqlite() && source.table.is_none() && !is_plain(name);
            if source.is_open || may_have_it || is_engines_choice {
                return Resolution::Uncertain;
            }
        }
        Resolution::Missing
    }

    pub fn is_sure_column(&self, found: &Resolution) -> bool {
        match found {
            Resolution::Column(place, Slot::Listed(index)) => {
                !self.source_at(*place).columns[*index].is_doubtful
            }
            _ => true,
        }
    }

    /// The value of a column whose name is at `name`, in an expression at `range`.
    pub fn use_column(&mut self, place: Place, slot: Slot, name: &Range, range: &Range) -> Value {
        let column = match slot {
            Slot::Listed(index) => self.source_at(place).columns[index].clone(),
            Slot::System(name, ty) => {
                self.verdict.effects.internals.insert(name);
                SourceColumn {
                    shape: Some(Shape::of((place, name))),
                    ..SourceColumn::new(name.into(), ty)
                }
            }
        };
        if let Some(object) = &column.object {
            self.refer(name, object);
        }
        self.note_if_untyped(&column.ty);
        self.column_as_value(place, &column, range)
    }

    fn column_as_value(&mut self, place: Place, column: &SourceColumn, range: &Range) -> Value {
        let shape = column.shape.unwrap_or_default();
        self.note_column_use(place, shape, &column.name, range);
        Value {
            shape,
            ..Value::new(column.ty.clone(), range)
        }
    }

    pub fn use_row(&mut self, place: Place, range: &Range) -> Value {
        let column = SourceColumn {
            shape: Some(Shape::of(place)),
            ..SourceColumn::new("*".into(), self.source_at(place).row_type())
        };
        self.column_as_value(place, &column, range)
    }

    /// Notes that a qualifier means a table, unless it is an alias.
    pub fn refer_to_source(&mut self, place: Place, qualifier: &Ident) {
        if let Some(table) = self.source_at(place).table.clone()
            && *table.name == *qualifier.name
        {
            self.refer(&qualifier.range, &table);
        }
    }

    /// What `*` stands for.
    pub fn all_columns(&mut self, range: &Range) -> Outputs {
        let scope = self.scopes.len() - 1;
        let sources = self
            .sources_in(scope)
            .filter(|(_, source)| !source.needs_qualifier);
        let places: Vec<Place> = sources.map(|(place, _)| place).collect();
        if places.is_empty() {
            self.fail(Mistake::InvalidQuery, range, "`*` needs a `FROM`");
            return Outputs::unknown();
        }
        let mut all = Outputs::exact(Vec::new());
        for place in places {
            self.add_columns(place, false, range, &mut all);
        }
        all
    }

    /// What `t.*` stands for.
    pub fn columns_of_source(&mut self, place: Place, range: &Range) -> Outputs {
        let mut all = Outputs::exact(Vec::new());
        self.add_columns(place, true, range, &mut all);
        all
    }

    fn add_columns(&mut self, place: Place, is_qualified: bool, range: &Range, all: &mut Outputs) {
        let source = self.source_at(place);
        all.is_exact &= source.is_exact;
        if all.columns.len() + source.columns.len() > MAX_COLUMNS {
            all.is_exact = false;
            return;
        }
        let is_open = source.is_open;
        for column in source.columns.clone() {
            if column.is_hidden || (column.is_merged && !is_qualified) {
                continue;
            }
            self.verdict
                .effects
                .objects
                .extend(column.object.as_ref().map(|object| object.id));
            let is_unnamed = is_open && column.name.is_empty();
            all.columns.push(Output {
                name: (!is_unnamed).then(|| column.name.clone()),
                value: self.column_as_value(place, &column, range),
            });
        }
    }
}

fn is_plain(name: &str) -> bool {
    name.chars()
        .all(|c| c.is_alphanumeric() || c == '_' || c == ' ')
}
