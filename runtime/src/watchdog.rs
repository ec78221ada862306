//! A process that outlives planc if planc is killed, and ends what planc had running.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::{LazyLock, Mutex};

use crate::lock;

/// It keeps a list of what it is told, and learns of planc's end by that of its input.
const SCRIPT: &str = r#"
list=' '
while read -r verb entry; do
  case $verb in
    +) list="$list$entry " ;;
    -) list="${list%% $entry *} ${list#* $entry }" ;;
  esac
done
for entry in $list; do
  case $entry in
    group:*) kill -s KILL -- "-${entry#*:}" ;;
    server:*) kill -s QUIT "${entry#*:}" ;;
    container:*) docker rm --force --volumes "${entry#*:}" ;;
  esac
done"#;

static INPUT: LazyLock<Mutex<Option<ChildStdin>>> = LazyLock::new(|| {
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", SCRIPT, "planc-watchdog"])
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Mutex::new(shell.spawn().ok().and_then(|child| child.stdin))
});

/// Dropping it takes its subject off the list.
pub struct Watched(String);

fn tell(verb: char, entry: &str) {
    lock(&INPUT).as_mut().and_then(|input| input.write_all(format!("{verb} {entry}\n").as_bytes()).ok());
}

impl Watched {
    fn new(entry: String) -> Watched {
        tell('+', &entry);
        Watched(entry)
    }

    /// To be called before a process is started, so that it is on the list an instant later.
    pub fn get_ready() {
        LazyLock::force(&INPUT);
    }

    pub fn group(leader: u32) -> Watched {
        Watched::new(format!("group:{leader}"))
    }

    pub fn server(process: u32) -> Watched {
        Watched::new(format!("server:{process}"))
    }

    pub fn container(name: &str) -> Watched {
        Watched::new(format!("container:{name}"))
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        tell('-', &self.0);
    }
}
