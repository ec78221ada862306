//! The functions and tables that SQLite has without any statement making them.
//!
//! Every name here, and every name to look up, is in lower case.

use std::ops::RangeInclusive;

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    /// How many arguments it takes. The end is `usize::MAX` if there is no limit.
    pub arity: RangeInclusive<usize>,
    pub kind: Kind,
    /// SQLite allows only such functions in an index or a generated column.
    pub is_deterministic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Scalar,
    /// It may have an `OVER`.
    Aggregate,
    /// It must have an `OVER`.
    Window,
}

/// The functions of this name. `min` and `max` are both an aggregate and a scalar function.
pub fn functions(name: &str) -> impl Iterator<Item = &'static Function> {
    FUNCTIONS
        .iter()
        .filter(move |function| function.name == name)
}

/// The name of each function, so `min` and `max` come twice.
pub fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|function| function.name)
}

/// The columns that `*` gives of a table-valued function, or of one of SQLite's own tables.
pub fn table_function(name: &str) -> Option<&'static [&'static str]> {
    Some(find_table(name)?.columns)
}

/// The columns that `*` leaves out. A table-valued function's arguments fill them in order.
pub fn hidden_columns(name: &str) -> &'static [&'static str] {
    find_table(name).map_or(NONE, |table| table.hidden)
}

fn find_table(name: &str) -> Option<&'static Table> {
    TABLES.iter().find(|table| table.name == name)
}

const ANY: usize = usize::MAX;

const fn scalar(name: &'static str, arity: RangeInclusive<usize>) -> Function {
    Function {
        name,
        arity,
        kind: Kind::Scalar,
        is_deterministic: true,
    }
}

const fn volatile(name: &'static str, arity: RangeInclusive<usize>) -> Function {
    Function {
        is_deterministic: false,
        ..scalar(name, arity)
    }
}

const fn aggregate(name: &'static str, arity: RangeInclusive<usize>) -> Function {
    Function {
        kind: Kind::Aggregate,
        ..scalar(name, arity)
    }
}

const fn window(name: &'static str, arity: RangeInclusive<usize>) -> Function {
    Function {
        kind: Kind::Window,
        ..scalar(name, arity)
    }
}

static FUNCTIONS: &[Function] = &[
    // Core functions.
    scalar("abs", 1..=1),
    scalar("char", 0..=ANY),
    scalar("coalesce", 2..=ANY),
    scalar("concat", 1..=ANY),
    scalar("concat_ws", 2..=ANY),
    scalar("format", 0..=ANY),
    scalar("glob", 2..=2),
    scalar("hex", 1..=1),
    scalar("if", 2..=ANY),
    scalar("ifnull", 2..=2),
    scalar("iif", 2..=ANY),
    scalar("instr", 2..=2),
    scalar("length", 1..=1),
    scalar("like", 2..=3),
    scalar("likelihood", 2..=2),
    scalar("likely", 1..=1),
    scalar("lower", 1..=1),
    scalar("ltrim", 1..=2),
    scalar("max", 2..=ANY),
    scalar("min", 2..=ANY),
    scalar("nullif", 2..=2),
    scalar("octet_length", 1..=1),
    scalar("printf", 0..=ANY),
    scalar("quote", 1..=1),
    scalar("replace", 3..=3),
    scalar("round", 1..=2),
    scalar("rtrim", 1..=2),
    scalar("sign", 1..=1),
    scalar("soundex", 1..=1),
    scalar("sqlite_offset", 1..=1),
    scalar("substr", 2..=3),
    scalar("substring", 2..=3),
    scalar("subtype", 1..=1),
    scalar("trim", 1..=2),
    scalar("typeof", 1..=1),
    scalar("unhex", 1..=2),
    scalar("unicode", 1..=1),
    scalar("unistr", 1..=1),
    scalar("unistr_quote", 1..=1),
    scalar("unlikely", 1..=1),
    scalar("upper", 1..=1),
    scalar("zeroblob", 1..=1),
    volatile("changes", 0..=0),
    volatile("last_insert_rowid", 0..=0),
    volatile("load_extension", 1..=2),
    volatile("match", 2..=2),
    volatile("random", 0..=0),
    volatile("randomblob", 1..=1),
    volatile("sqlite_compileoption_get", 1..=1),
    volatile("sqlite_compileoption_used", 1..=1),
    volatile("sqlite_log", 2..=2),
    volatile("sqlite_source_id", 0..=0),
    volatile("sqlite_version", 0..=0),
    volatile("total_changes", 0..=0),
    // planc's runtime adds this one, as SQLite's shell does.
    scalar("regexp", 2..=2),
    // Dates. SQLite counts them as deterministic, and refuses `'now'` only when it meets it.
    scalar("date", 0..=ANY),
    scalar("datetime", 0..=ANY),
    scalar("julianday", 0..=ANY),
    scalar("strftime", 0..=ANY),
    scalar("time", 0..=ANY),
    scalar("timediff", 2..=2),
    scalar("unixepoch", 0..=ANY),
    volatile("current_date", 0..=0),
    volatile("current_time", 0..=0),
    volatile("current_timestamp", 0..=0),
    // Mathematics.
    scalar("acos", 1..=1),
    scalar("acosh", 1..=1),
    scalar("asin", 1..=1),
    scalar("asinh", 1..=1),
    scalar("atan", 1..=1),
    scalar("atan2", 2..=2),
    scalar("atanh", 1..=1),
    scalar("ceil", 1..=1),
    scalar("ceiling", 1..=1),
    scalar("cos", 1..=1),
    scalar("cosh", 1..=1),
    scalar("degrees", 1..=1),
    scalar("exp", 1..=1),
    scalar("floor", 1..=1),
    scalar("ln", 1..=1),
    scalar("log", 1..=2),
    scalar("log10", 1..=1),
    scalar("log2", 1..=1),
    scalar("mod", 2..=2),
    scalar("pi", 0..=0),
    scalar("pow", 2..=2),
    scalar("power", 2..=2),
    scalar("radians", 1..=1),
    scalar("sin", 1..=1),
    scalar("sinh", 1..=1),
    scalar("sqrt", 1..=1),
    scalar("tan", 1..=1),
    scalar("tanh", 1..=1),
    scalar("trunc", 1..=1),
    // JSON.
    scalar("json", 1..=1),
    scalar("jsonb", 1..=1),
    scalar("json_array", 0..=ANY),
    scalar("jsonb_array", 0..=ANY),
    scalar("json_array_insert", 0..=ANY),
    scalar("jsonb_array_insert", 0..=ANY),
    scalar("json_extract", 0..=ANY),
    scalar("jsonb_extract", 0..=ANY),
    scalar("json_insert", 0..=ANY),
    scalar("jsonb_insert", 0..=ANY),
    scalar("json_object", 0..=ANY),
    scalar("jsonb_object", 0..=ANY),
    scalar("json_patch", 2..=2),
    scalar("jsonb_patch", 2..=2),
    scalar("json_remove", 0..=ANY),
    scalar("jsonb_remove", 0..=ANY),
    scalar("json_replace", 0..=ANY),
    scalar("jsonb_replace", 0..=ANY),
    scalar("json_set", 0..=ANY),
    scalar("jsonb_set", 0..=ANY),
    scalar("json_array_length", 1..=2),
    scalar("json_error_position", 1..=1),
    scalar("json_pretty", 1..=2),
    scalar("json_quote", 1..=1),
    scalar("json_type", 1..=2),
    scalar("json_valid", 1..=2),
    aggregate("json_group_array", 1..=1),
    aggregate("jsonb_group_array", 1..=1),
    aggregate("json_group_object", 2..=2),
    aggregate("jsonb_group_object", 2..=2),
    // Aggregates.
    aggregate("avg", 1..=1),
    aggregate("count", 0..=1),
    aggregate("group_concat", 1..=2),
    aggregate("max", 1..=1),
    aggregate("median", 1..=1),
    aggregate("min", 1..=1),
    aggregate("percentile", 2..=2),
    aggregate("percentile_cont", 2..=2),
    aggregate("percentile_disc", 2..=2),
    aggregate("string_agg", 2..=2),
    aggregate("sum", 1..=1),
    aggregate("total", 1..=1),
    // Window functions.
    window("cume_dist", 0..=0),
    window("dense_rank", 0..=0),
    window("first_value", 1..=1),
    window("lag", 1..=3),
    window("last_value", 1..=1),
    window("lead", 1..=3),
    window("nth_value", 2..=2),
    window("ntile", 1..=1),
    window("percent_rank", 0..=0),
    window("rank", 0..=0),
    window("row_number", 0..=0),
    // Full-text search.
    scalar("fts5_source_id", 0..=0),
    volatile("bm25", 0..=ANY),
    volatile("fts3_tokenizer", 1..=2),
    volatile("fts5", 1..=1),
    volatile("fts5_get_locale", 0..=ANY),
    volatile("fts5_insttoken", 1..=1),
    volatile("fts5_locale", 2..=2),
    volatile("highlight", 0..=ANY),
    volatile("matchinfo", 1..=2),
    volatile("offsets", 1..=1),
    volatile("optimize", 1..=1),
    volatile("snippet", 0..=ANY),
    // R*Trees and polygons.
    volatile("rtree_round", 2..=2),
    volatile("rtreecheck", 0..=ANY),
    volatile("rtreedepth", 1..=1),
    volatile("rtreenode", 2..=2),
    volatile("geopoly_debug", 1..=1),
    scalar("geopoly_area", 1..=1),
    scalar("geopoly_bbox", 1..=1),
    scalar("geopoly_blob", 1..=1),
    scalar("geopoly_ccw", 1..=1),
    scalar("geopoly_contains_point", 3..=3),
    scalar("geopoly_json", 1..=1),
    scalar("geopoly_overlap", 2..=2),
    scalar("geopoly_regular", 4..=4),
    scalar("geopoly_svg", 0..=ANY),
    scalar("geopoly_within", 2..=2),
    scalar("geopoly_xform", 7..=7),
    aggregate("geopoly_group_bbox", 1..=1),
];

type Columns = &'static [&'static str];

struct Table {
    name: &'static str,
    columns: Columns,
    hidden: Columns,
}

const fn table(name: &'static str, columns: Columns, hidden: Columns) -> Table {
    Table {
        name,
        columns,
        hidden,
    }
}

const JSON_COLUMNS: Columns = &[
    "key", "value", "type", "atom", "id", "parent", "fullkey", "path",
];
const SCHEMA_COLUMNS: Columns = &["type", "name", "tbl_name", "rootpage", "sql"];

// The lists of hidden columns.
const NONE: Columns = &[];
const JSON_ARGUMENTS: Columns = &["json", "root"];
const ARGUMENT: Columns = &["arg"];
const SCHEMA: Columns = &["schema"];
const ARGUMENT_AND_SCHEMA: Columns = &["arg", "schema"];

#[rustfmt::skip]
static TABLES: &[Table] = &[
    table("json_each", JSON_COLUMNS, JSON_ARGUMENTS),
    table("json_tree", JSON_COLUMNS, JSON_ARGUMENTS),
    table("jsonb_each", JSON_COLUMNS, JSON_ARGUMENTS),
    table("jsonb_tree", JSON_COLUMNS, JSON_ARGUMENTS),
    table("sqlite_master", SCHEMA_COLUMNS, NONE),
    table("sqlite_schema", SCHEMA_COLUMNS, NONE),
    table("sqlite_temp_master", SCHEMA_COLUMNS, NONE),
    table("sqlite_temp_schema", SCHEMA_COLUMNS, NONE),
    table("sqlite_sequence", &["name", "seq"], NONE),
    table("sqlite_stat1", &["tbl", "idx", "stat"], NONE),
    table("pragma_analysis_limit", &["analysis_limit"], NONE),
    table("pragma_application_id", &["application_id"], NONE),
    table("pragma_auto_vacuum", &["auto_vacuum"], SCHEMA),
    table("pragma_automatic_index", &["automatic_index"], NONE),
    table("pragma_busy_timeout", &["timeout"], NONE),
    table("pragma_cache_size", &["cache_size"], SCHEMA),
    table("pragma_cache_spill", &["cache_spill"], SCHEMA),
    table("pragma_cell_size_check", &["cell_size_check"], NONE),
    table("pragma_checkpoint_fullfsync", &["checkpoint_fullfsync"], NONE),
    table("pragma_collation_list", &["seq", "name"], NONE),
    table("pragma_compile_options", &["compile_options"], NONE),
    table("pragma_count_changes", &["count_changes"], NONE),
    table("pragma_data_version", &["data_version"], NONE),
    table("pragma_database_list", &["seq", "name", "file"], NONE),
    table("pragma_default_cache_size", &["cache_size"], SCHEMA),
    table("pragma_defer_foreign_keys", &["defer_foreign_keys"], NONE),
    table("pragma_empty_result_callbacks", &["empty_result_callbacks"], NONE),
    table("pragma_encoding", &["encoding"], NONE),
    table("pragma_foreign_key_check", &["table", "rowid", "parent", "fkid"], ARGUMENT_AND_SCHEMA),
    table(
        "pragma_foreign_key_list",
        &["id", "seq", "table", "from", "to", "on_update", "on_delete", "match"],
        ARGUMENT_AND_SCHEMA,
    ),
    table("pragma_foreign_keys", &["foreign_keys"], NONE),
    table("pragma_freelist_count", &["freelist_count"], NONE),
    table("pragma_full_column_names", &["full_column_names"], NONE),
    table("pragma_fullfsync", &["fullfsync"], NONE),
    table("pragma_function_list", &["name", "builtin", "type", "enc", "narg", "flags"], NONE),
    table("pragma_hard_heap_limit", &["hard_heap_limit"], NONE),
    table("pragma_ignore_check_constraints", &["ignore_check_constraints"], NONE),
    table("pragma_index_info", &["seqno", "cid", "name"], ARGUMENT_AND_SCHEMA),
    table(
        "pragma_index_list",
        &["seq", "name", "unique", "origin", "partial"],
        ARGUMENT_AND_SCHEMA,
    ),
    table(
        "pragma_index_xinfo",
        &["seqno", "cid", "name", "desc", "coll", "key"],
        ARGUMENT_AND_SCHEMA,
    ),
    table("pragma_integrity_check", &["integrity_check"], ARGUMENT_AND_SCHEMA),
    table("pragma_journal_mode", &["journal_mode"], SCHEMA),
    table("pragma_journal_size_limit", &["journal_size_limit"], SCHEMA),
    table("pragma_legacy_alter_table", &["legacy_alter_table"], NONE),
    table("pragma_locking_mode", &["locking_mode"], SCHEMA),
    table("pragma_max_page_count", &["max_page_count"], SCHEMA),
    table("pragma_module_list", &["name"], NONE),
    table("pragma_optimize", &["optimize"], ARGUMENT),
    table("pragma_page_count", &["page_count"], SCHEMA),
    table("pragma_page_size", &["page_size"], SCHEMA),
    table("pragma_pragma_list", &["name"], NONE),
    table("pragma_query_only", &["query_only"], NONE),
    table("pragma_quick_check", &["quick_check"], ARGUMENT_AND_SCHEMA),
    table("pragma_read_uncommitted", &["read_uncommitted"], NONE),
    table("pragma_recursive_triggers", &["recursive_triggers"], NONE),
    table("pragma_reverse_unordered_selects", &["reverse_unordered_selects"], NONE),
    table("pragma_schema_version", &["schema_version"], NONE),
    table("pragma_secure_delete", &["secure_delete"], NONE),
    table("pragma_short_column_names", &["short_column_names"], NONE),
    table("pragma_soft_heap_limit", &["soft_heap_limit"], NONE),
    table("pragma_synchronous", &["synchronous"], SCHEMA),
    table(
        "pragma_table_info",
        &["cid", "name", "type", "notnull", "dflt_value", "pk"],
        ARGUMENT_AND_SCHEMA,
    ),
    table("pragma_table_list", &["schema", "name", "type", "ncol", "wr", "strict"], ARGUMENT),
    table(
        "pragma_table_xinfo",
        &["cid", "name", "type", "notnull", "dflt_value", "pk", "hidden"],
        ARGUMENT_AND_SCHEMA,
    ),
    table("pragma_temp_store", &["temp_store"], NONE),
    table("pragma_threads", &["threads"], NONE),
    table("pragma_trusted_schema", &["trusted_schema"], NONE),
    table("pragma_user_version", &["user_version"], NONE),
    table("pragma_writable_schema", &["writable_schema"], NONE),
];
