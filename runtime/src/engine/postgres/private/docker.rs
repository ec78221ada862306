//! A server in a container, on a loopback port and behind a random password.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use planc_ir::suite::{Address, Extension, Image, PrivateServer};
use planc_stdlib::secret::{Secret, is_secret_name, redact};

use super::{KeptServer, NEWEST, TUNING, superuser_address, wait_until_ready};
use crate::engine::postgres::cluster::random_hex;
use crate::engine::{Fault, Provisioning, shell_word};
use crate::process::output_of;
use crate::stop::Stop;
use crate::watchdog::Watched;

/// How long an engine gets to show that it is there.
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const REMOVE_TIMEOUT: Duration = Duration::from_secs(60);
/// The pause between attempts to reach a server that is starting.
const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// Dropping it removes the container, unless it is kept.
pub struct Container {
    pub description: String,
    name: String,
    is_kept: AtomicBool,
    _watched: Option<Watched>,
}

impl Container {
    /// Leaves the container running when planc ends.
    pub fn keep(&self, database: &str) -> KeptServer {
        self.is_kept.store(true, Ordering::Relaxed);
        let name = &self.name;
        let database = shell_word(database);
        KeptServer {
            open_command: Some(format!(
                "docker exec -it {name} psql -U postgres {database}"
            )),
            stop_command: format!("docker rm --force --volumes {name}"),
        }
    }

    /// The port of the host that leads to the server.
    fn published_port(&self, stop: &Stop) -> Result<u16, Fault> {
        // The answer is such as `127.0.0.1:32768`.
        let answer = output_of(&mut docker(["port", &self.name, "5432/tcp"]), stop)?;
        let first_line = answer.lines().next().unwrap_or_default();
        let port = first_line.rsplit(':').next().unwrap_or_default();
        port.parse()
            .map_err(|_| Fault::Broken("`docker port` names no port".into()))
    }

    fn has_stopped(&self, stop: &Stop) -> bool {
        let mut is_running = docker(["inspect", "--format", "{{.State.Running}}", &self.name]);
        output_of(&mut is_running, stop).is_ok_and(|answer| answer == "false")
    }
}

fn docker<const N: usize>(arguments: [&str; N]) -> Command {
    let mut command = Command::new("docker");
    command.args(arguments);
    command
}

/// The image that the project names, or else a standard one with all that is wanted. `None` if no
/// standard image has all the extensions.
pub fn image_for(wanted: &PrivateServer) -> Option<Image> {
    let major = wanted.major.unwrap_or(NEWEST);
    let extensions: Vec<Extension> = wanted.extensions.iter().copied().collect();
    let name = match (&wanted.image, &extensions[..]) {
        (Some(image @ (Image::Other { .. } | Image::Build { .. })), _) | (Some(image), []) => {
            return Some(image.clone());
        }
        (Some(Image::Standard { name }), [only]) if name.contains(only.package()) => name.clone(),
        (None, []) => format!("postgres:{major}"),
        (_, [Extension::Vector]) => format!("pgvector/pgvector:pg{major}"),
        (_, [Extension::Postgis]) if major < 18 => format!("postgis/postgis:{major}-3.5"),
        (_, [Extension::Postgis]) => format!("postgis/postgis:{major}-3.6"),
        (_, [_, _, ..]) => return None,
    };
    Some(Image::Standard { name })
}

/// Whether an engine answers and, if nothing may be downloaded, has the image already.
pub fn can_run(image: &Image, provisioning: &Provisioning<'_>) -> bool {
    let mut question = if provisioning.is_offline {
        match image {
            Image::Standard { name } | Image::Other { name } => docker(["image", "inspect", name]),
            Image::Build { .. } => return false,
        }
    } else {
        docker(["info"])
    };
    let stop = Stop::new(PROBE_TIMEOUT, provisioning.interrupt);
    output_of(&mut question, &stop).is_ok()
}

pub fn start(image: &Image, stop: &Stop) -> Result<(Address, Container), Fault> {
    launch(image, stop).map_err(|fault| fault.while_trying("start PostgreSQL in Docker"))
}

fn launch(image: &Image, stop: &Stop) -> Result<(Address, Container), Fault> {
    let image_name = resolve(image, stop)?;
    let password = Secret::new(random_hex()?);
    // The container is named first, so that it is removed even if `docker run` is interrupted.
    let name = format!("planc-{}", random_hex()?);
    let container = Container {
        description: format!("Docker, {image_name}"),
        is_kept: false.into(),
        _watched: Watched::container(&name),
        name,
    };
    let mut run = docker(["run", "--detach"]);
    run.args(["--name", &container.name])
        .args(["--publish", "127.0.0.1::5432"])
        // The value goes through the environment, so that no list of processes shows it.
        .args(["--env", "POSTGRES_PASSWORD"])
        .env("POSTGRES_PASSWORD", password.expose())
        .arg(&image_name);
    // Another image may have a command of its own, which arguments would replace.
    if matches!(image, Image::Standard { .. }) {
        for setting in TUNING {
            run.args(["-c", setting]);
        }
    }
    output_of(&mut run, stop)?;

    let port = container.published_port(stop)?;
    let address = superuser_address("127.0.0.1".into(), port, Some(password));
    wait_until_ready(&address, stop, RETRY_PAUSE, || {
        if container.has_stopped(stop) {
            Some(format!("the container of `{image_name}` stopped"))
        } else {
            None
        }
    })?;
    Ok((address, container))
}

/// The name by which Docker knows an image. One that must be built is built first.
fn resolve(image: &Image, stop: &Stop) -> Result<String, Fault> {
    match image {
        Image::Standard { name } | Image::Other { name } => Ok(name.clone()),
        Image::Build {
            context,
            dockerfile,
            target,
            arguments,
        } => {
            let mut build = docker(["build", "--quiet"]);
            if let Some(file) = dockerfile {
                build.arg("--file").arg(file);
            }
            if let Some(target) = target {
                build.args(["--target", target]);
            }
            for (name, value) in arguments {
                add_build_argument(&mut build, name, value.expose());
            }
            output_of(build.arg(context), stop)
        }
    }
}

/// A secret goes through the environment, so that no list of processes shows it. Other values do
/// not, since a name such as `PATH` or `HOME` would change what `docker` itself does.
fn add_build_argument(build: &mut Command, name: &str, value: &str) {
    build.arg("--build-arg");
    if is_secret_name(name) || redact(value) != value {
        build.arg(name).env(name, value);
    } else {
        build.arg(format!("{name}={value}"));
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        if *self.is_kept.get_mut() {
            return;
        }
        let mut remove = docker(["rm", "--force", "--volumes", &self.name]);
        output_of(&mut remove, &Stop::after(REMOVE_TIMEOUT)).ok();
    }
}
