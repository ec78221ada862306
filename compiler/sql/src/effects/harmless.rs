//! What is known to behave on a database that has been reset as it does on a fresh one.
//!
//! Each list is one string of words, with a space between them.

use std::collections::HashSet;
use std::sync::LazyLock;

/// The first words of the statements that a case may run.
pub const VERBS: &str = "\
    ( abort begin call commit delete do end insert lock merge release reset rollback savepoint \
    select set show start table update values with";

/// The engine's own columns that show nothing of how rows are stored.
pub const INTERNALS: &str = "tableoid";

pub const INDEX_METHODS: &str = "brin btree gin";

/// Extensions that have no settings and no index method of their own, and that keep nothing in a
/// session.
pub const EXTENSIONS: &str = "\
    btree_gin btree_gist citext cube fuzzystrmatch hstore intarray ltree moddatetime pgcrypto \
    plpgsql unaccent uuid-ossp";

/// The settings that `RESET ALL` undoes.
pub const SETTINGS: &str = "\
    application_name bytea_output check_function_bodies client_encoding client_min_messages \
    datestyle default_table_access_method default_tablespace default_text_search_config \
    default_transaction_isolation default_transaction_read_only default_with_oids \
    extra_float_digits idle_in_transaction_session_timeout intervalstyle is_superuser \
    lock_timeout names role row_security search_path server_version server_version_num \
    session_replication_role standard_conforming_strings statement_timeout timezone \
    transaction_isolation transaction_read_only transaction_timeout work_mem xmloption";

/// The harmless `pg_` functions. The others show statistics, sizes or other sessions.
const SYSTEM_FUNCTIONS: &str = "\
    pg_advisory_lock pg_advisory_lock_shared pg_advisory_unlock pg_advisory_unlock_all \
    pg_advisory_unlock_shared pg_advisory_xact_lock pg_advisory_xact_lock_shared \
    pg_get_serial_sequence pg_has_role pg_notify pg_sleep pg_trigger_depth \
    pg_try_advisory_lock pg_try_advisory_lock_shared pg_try_advisory_xact_lock \
    pg_try_advisory_xact_lock_shared pg_typeof";

/// Built-in functions whose result depends on their arguments, the rows, the clock or chance alone.
const FUNCTIONS: &str = "\
    abs acos age array_agg array_append array_cat array_dims array_fill array_length array_lower \
    array_ndims array_position array_positions array_prepend array_remove array_replace \
    array_to_json array_to_string array_to_tsvector array_upper ascii asin atan atan2 avg \
    bit_and bit_length bit_or bool_and bool_or btrim cardinality cbrt ceil ceiling char_length \
    character_length chr clock_timestamp coalesce concat concat_ws convert_from convert_to corr \
    cos count cume_dist current_database current_schema current_setting currval date date_bin \
    date_part date_trunc daterange decode degrees dense_rank div encode enum_first enum_last \
    enum_range every exp extract first_value floor format gcd gen_random_uuid generate_series \
    generate_subscripts greatest has_column_privilege has_function_privilege \
    has_schema_privilege has_sequence_privilege has_table_privilege host initcap int4range \
    int8range isempty isfinite json_agg json_array json_array_elements json_array_elements_text \
    json_array_length json_build_array json_build_object json_each json_each_text \
    json_extract_path json_extract_path_text json_object json_object_agg json_object_keys \
    json_populate_record json_strip_nulls json_typeof jsonb_agg jsonb_array_elements \
    jsonb_array_elements_text jsonb_array_length jsonb_build_array jsonb_build_object jsonb_each \
    jsonb_each_text jsonb_extract_path jsonb_extract_path_text jsonb_insert jsonb_object \
    jsonb_object_agg jsonb_object_keys jsonb_path_exists jsonb_path_match jsonb_path_query \
    jsonb_path_query_array jsonb_path_query_first jsonb_populate_record jsonb_populate_recordset \
    jsonb_pretty jsonb_set jsonb_strip_nulls jsonb_to_record jsonb_to_recordset jsonb_typeof \
    justify_days justify_hours justify_interval lag last_value lastval lcm lead least left \
    length ln log log10 lower lower_inc lower_inf lpad ltrim make_date make_interval make_time \
    make_timestamp make_timestamptz masklen max md5 min mod mode network nextval normalize now \
    nth_value ntile nullif num_nonnulls num_nulls numrange octet_length overlaps overlay \
    percent_rank percentile_cont percentile_disc phraseto_tsquery pi plainto_tsquery position \
    pow power \
    quote_ident quote_literal quote_nullable radians random rank regexp_count regexp_like \
    regexp_match regexp_matches regexp_replace regexp_split_to_array regexp_split_to_table \
    regexp_substr repeat replace reverse right round row_number row_to_json rpad rtrim scale \
    set_config setseed setval setweight sha224 sha256 sha384 sha512 sign sin split_part sqrt \
    starts_with statement_timestamp stddev string_agg string_to_array string_to_table strpos \
    substr substring sum suppress_redundant_updates_trigger tan timezone to_char to_date to_hex \
    to_json to_jsonb to_number to_regclass to_regtype to_timestamp to_tsquery to_tsvector \
    transaction_timestamp translate trim trunc ts_headline ts_rank ts_rank_cd tsrange tstzrange \
    tsvector_update_trigger unnest upper upper_inc upper_inf uuidv4 uuidv7 variance version \
    websearch_to_tsquery width_bucket";

/// The functions of [`EXTENSIONS`] that are as harmless as [`FUNCTIONS`].
const EXTENSION_FUNCTIONS: &str = "\
    akeys avals crypt difference digest gen_random_bytes gen_salt hmac hstore hstore_to_jsonb \
    levenshtein metaphone moddatetime nlevel pgp_sym_decrypt pgp_sym_encrypt soundex subpath \
    text2ltree unaccent uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4 uuid_generate_v5 \
    uuid_nil";

pub fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

pub fn is_function(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let lists = [FUNCTIONS, EXTENSION_FUNCTIONS, SYSTEM_FUNCTIONS];
        lists.iter().flat_map(|list| list.split(' ')).collect()
    });
    NAMES.contains(name)
}
