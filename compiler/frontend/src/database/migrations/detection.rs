//! Tells which tool a directory is for: from the tool's own files, or else from markers and names.

use super::clue::Clue;
use super::directory::{Directory, File};
use super::tools::{Evidence, TOOLS, Tool, atlas, plain};

/// The tool that a directory is for, and why.
pub fn tool_of_directory(directory: &Directory<'_>) -> (&'static Tool, Clue) {
    recognized_tool(directory).unwrap_or_else(|| guessed_tool(directory))
}

/// The tool whose config, lock or journal shows that the directory is its own.
pub fn recognized_tool(directory: &Directory<'_>) -> Option<(&'static Tool, Clue)> {
    for tool in TOOLS {
        if let Some(clue) = (tool.recognize)(directory) {
            return Some((tool, clue));
        }
    }
    None
}

/// The tool of a directory that no tool recognises, by markers, dependencies and names.
pub fn guessed_tool(directory: &Directory<'_>) -> (&'static Tool, Clue) {
    let likeliest = tool_of_most_files(directory);
    if let Some(tool) = likeliest
        && has_markers_of(directory, tool)
    {
        return (tool, Clue::new("the markers in its files"));
    }
    if likeliest.is_none_or(|tool| *tool == atlas::TOOL)
        && let Some(sign) = atlas::own_sign(directory)
    {
        return (&atlas::TOOL, Clue::new(sign));
    }
    if let Some(found) = tool_among_dependencies(directory) {
        return found;
    }
    match likeliest {
        Some(tool) if *tool != atlas::TOOL => (tool, Clue::new("the names of its files")),
        _ => (&plain::TOOL, Clue::new("the numbers in its files' names")),
    }
}

fn has_markers_of(directory: &Directory<'_>, tool: &Tool) -> bool {
    let mut markers = tool
        .signs
        .iter()
        .filter(|sign| sign.evidence == Evidence::Marker);
    markers.any(|sign| {
        directory
            .files()
            .any(|file| file.is_sql() && (sign.matches)(directory, file))
    })
}

/// Of the tools that the project depends on, and that name files so, the one whose manifest is
/// nearest.
fn tool_among_dependencies(directory: &Directory<'_>) -> Option<(&'static Tool, Clue)> {
    let mut found = Vec::new();
    for tool in TOOLS {
        for package in tool.packages {
            if directory.files().any(package.takes)
                && let Some(dependency) = directory.dependency(package.manifest, package.name)
            {
                found.push((tool, package.name, dependency));
            }
        }
    }
    let (tool, package, dependency) = found
        .into_iter()
        .min_by_key(|(_, _, dependency)| std::cmp::Reverse(dependency.manifest.iter().count()))?;
    let manifest = &dependency.manifest;
    let mut clue = Clue::new(format!("`{package}` in {}", directory.quote(manifest)));
    // A program may keep other directories, for engines that it reaches through other libraries.
    if directory.folder() == manifest.with_file_name("migrations") {
        clue.language = dependency.language();
    }
    Some((tool, clue))
}

/// The tool that most files look like. Any file could be Atlas's, so Atlas loses every tie.
fn tool_of_most_files(directory: &Directory<'_>) -> Option<&'static Tool> {
    let votes: Vec<&Tool> = directory
        .files()
        .filter_map(|file| tool_of_file(directory, file))
        .collect();
    let winner = most_voted(&votes)?;
    for tool in TOOLS {
        if let Some(variant) = &tool.variant_of
            && variant.base == winner
            && (votes.contains(&tool) || directory.find(variant.marker_file).is_some())
        {
            return Some(tool);
        }
    }
    Some(winner)
}

/// Of tools with equally many votes, the last in the list wins.
fn most_voted(votes: &[&Tool]) -> Option<&'static Tool> {
    if votes.is_empty() {
        return None;
    }
    TOOLS
        .iter()
        .max_by_key(|&tool| votes.iter().filter(|&&vote| vote == tool).count())
}

/// The tool of which a file shows the strongest sign. Weaker signs are not tried, so a file whose
/// name settles the matter is not read.
pub fn tool_of_file(directory: &Directory<'_>, file: &File) -> Option<&'static Tool> {
    if !file.is_sql() {
        return None;
    }
    for evidence in Evidence::STRONGEST_FIRST {
        for tool in TOOLS {
            for sign in tool.signs {
                if sign.evidence == evidence && (sign.matches)(directory, file) {
                    return Some(tool);
                }
            }
        }
    }
    None
}

/// Whether a file's name, from its directory, is like a migration's in some format.
pub fn is_migration(name: &str) -> bool {
    let unprefixed = name.strip_prefix('V').unwrap_or(name);
    let starts_with_version = unprefixed.starts_with(|first: char| first.is_ascii_digit());
    if !name.contains('/') {
        return starts_with_version && name.ends_with(".sql");
    }
    starts_with_version && (name.ends_with("/up.sql") || name.ends_with("/migration.sql"))
}
