use super::rows::Row;
use super::*;

fn majors(versions: Versions) -> Vec<u32> {
    versions.majors().collect()
}

/// The return type of each overload of `name` that takes `parameters` on `major`.
fn returns(name: &str, parameters: &[&str], major: u32) -> Vec<&'static str> {
    functions(name)
        .iter()
        .filter(|function| function.parameters == parameters)
        .filter(|function| function.origin.versions.contains(major))
        .map(|function| function.returns)
        .collect()
}

fn all_rows<T: Row>(table: &Table<T>) -> Vec<&T> {
    assert!(table.names().is_sorted_by(|a, b| a < b));
    table.names().flat_map(|name| table.get(name)).collect()
}

#[test]
fn every_row_parses_and_names_only_known_types() {
    let mut named = Vec::new();
    for ty in all_rows(&TYPES) {
        named.extend(ty.element);
        match ty.form {
            Form::Domain(inner) | Form::Range(inner) | Form::Multirange(inner) => named.push(inner),
            Form::Composite => assert!(!relations(ty.name).is_empty(), "{}", ty.name),
            Form::Base | Form::Pseudo => {}
        }
    }
    for function in all_rows(&FUNCTIONS) {
        assert!(function.names.is_empty() || function.names.len() == function.parameters.len());
        named.extend(&function.parameters);
        named.extend(function.outputs.iter().map(|&(_, ty)| ty));
        named.push(function.returns);
    }
    for operator in all_rows(&OPERATORS) {
        named.extend(operator.left);
        named.extend([operator.right, operator.returns]);
    }
    for cast in all_rows(&CASTS) {
        named.extend([cast.source, cast.target]);
    }
    for relation in all_rows(&RELATIONS) {
        named.extend(relation.columns.iter().map(|column| column.ty));
    }
    named.extend(operator_classes().iter().map(|class| class.input));
    for name in named {
        assert!(ty(name.trim_end_matches("[]")).is_some(), "{name}");
    }
    for required in all_rows(&EXTENSIONS).iter().flat_map(|row| &row.requires) {
        assert!(extension(required).is_some(), "{required}");
    }
    assert!(
        all_rows(&CONDITIONS)
            .iter()
            .all(|condition| condition.state.len() == 5)
    );
}

#[test]
fn versions_are_sets_of_supported_majors() {
    assert_eq!(Versions::parse("13-18"), Some(Versions::ALL));
    assert_eq!(Versions::only(9), Versions::only(13));
    assert_eq!(Versions::only(19), Versions::only(18));
    let some = Versions::parse("13+15-16").unwrap();
    assert_eq!(majors(some), [13, 15, 16]);
    assert!(Versions::ALL.includes(some));
    assert!(!some.includes(Versions::ALL));
    assert!(!some.intersects(Versions::only(14)));
}

#[test]
fn postgresql_13_has_date_part_but_no_extract() {
    assert_eq!(returns("date_part", &["text", "date"], 13), ["float8"]);
    assert!(returns("extract", &["text", "date"], 13).is_empty());
    assert_eq!(returns("extract", &["text", "date"], 14), ["numeric"]);
}

#[test]
fn uuidv7_is_only_on_18() {
    assert_eq!(returns("uuidv7", &[], 18), ["uuid"]);
    assert!(returns("uuidv7", &[], 17).is_empty());
    assert!(functions("uuidv8").is_empty());
}

#[test]
fn gen_random_uuid_is_in_the_core_and_in_pgcrypto() {
    let overloads = functions("gen_random_uuid");
    let extensions: Vec<_> = overloads
        .iter()
        .map(|function| function.origin.extension)
        .collect();
    assert_eq!(extensions, [None, Some("pgcrypto")]);
}

#[test]
fn a_function_has_its_names_defaults_and_outputs() {
    let each = &functions("jsonb_each")[0];
    assert_eq!(each.names, ["from_json"]);
    assert_eq!(each.outputs, [("key", "text"), ("value", "jsonb")]);
    assert!(each.returns_set);
    assert_eq!(functions("make_interval")[0].defaults, 7);
    assert!(functions("concat")[0].is_variadic);
    assert_eq!(functions("mode")[0].kind, FunctionKind::OrderedSet);
}

#[test]
fn citext_brings_operators_and_casts() {
    let equals = operators("=")
        .iter()
        .find(|operator| operator.left == Some("citext"))
        .unwrap();
    assert_eq!((equals.right, equals.returns), ("citext", "bool"));
    assert_eq!(equals.origin.extension, Some("citext"));
    let to_text = casts_from("citext")
        .iter()
        .find(|cast| cast.target == "text")
        .unwrap();
    assert_eq!(to_text.context, CastContext::Implicit);
    assert!(to_text.is_binary);
}

#[test]
fn a_relation_has_the_columns_of_every_major() {
    let columns = &relations("pg_database")[0].columns;
    let dropped = columns
        .iter()
        .find(|column| column.name == "datlastsysoid")
        .unwrap();
    assert_eq!(majors(dropped.versions), [13, 14]);
    let tables = &relations("tables")[0];
    assert_eq!(tables.schema, "information_schema");
    assert_eq!(tables.columns[0].ty, "name");
}

#[test]
fn only_extensions_with_their_own_releases_are_open() {
    let open: Vec<_> = extension_names()
        .filter(|name| extension(name).unwrap().is_open)
        .collect();
    assert_eq!(open, ["pgtap", "vector"]);
    assert_eq!(ty("vector").unwrap().origin.versions, Versions::ALL);
    assert_eq!(
        majors(extension("adminpack").unwrap().versions),
        [13, 14, 15, 16]
    );
}

#[test]
fn conditions_name_errors_and_not_warnings() {
    assert_eq!(condition_state("undefined_table"), Some("42P01"));
    assert_eq!(
        condition_state("string_data_right_truncation"),
        Some("22001")
    );
    assert_eq!(condition_state("warning"), None);
}
