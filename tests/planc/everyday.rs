//! Files as people really save them give the verdicts of clean ones.

use std::path::Path;

use crate::support::{Project, postgres, project, repository};

fn copy(from: &Path, to: &str, project: &Project, change: &dyn Fn(String) -> String) {
    for path in std::fs::read_dir(from).unwrap().map(|entry| entry.unwrap().path()) {
        let target = format!("{to}/{}", path.file_name().unwrap().display());
        // A fixture's bytes are what it is about, and so are those under a checksum.
        let is_exact = ["/input/", "/output/"].iter().any(|part| target.contains(part))
            || path.with_file_name("atlas.sum").exists();
        match std::fs::read_to_string(&path) {
            Ok(text) => project.write(&target, if is_exact { text } else { change(text) }),
            Err(_) => copy(&path, &target, project, change),
        }
    }
}

#[test]
fn every_example_passes_however_it_is_saved() {
    let changes: [&dyn Fn(String) -> String; 2] =
        [&|text| format!("\u{feff}{}", text.replace('\n', "\r\n")), &|text| {
            text.replace("\n\n", "\n\n\n").trim_end().into()
        }];
    for change in changes.into_iter().filter(|_| postgres::is_installed()) {
        let project = project(
            "//- node_modules/a.test.hcl\nnot HCL\n//- target/CACHEDIR.TAG\n//- target/a.test.hcl\nnot HCL\n//- other.yaml\n{{ not: YAML",
        );
        copy(&repository().join("examples"), "mes é 'tests'", &project, change);
        std::os::unix::fs::symlink(project.path(""), project.path("loop")).unwrap();
        let project = project.env("TZ", "Asia/Kathmandu").env("LC_ALL", "tr_TR.UTF-8");
        project.planc("check --deny warnings").expect(0, "no errors");
        project.planc("run").expect(0, " passed in ");
    }
}
