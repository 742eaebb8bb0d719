//! What can be checked with no cluster, which no registry has.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A home folder with a connector's file and its secrets. The listener stands for the API.
fn home(name: &str) -> (PathBuf, TcpListener) {
    let api = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    let file = format!(
        "apiVersion: 0.1.0
meta: {{name: a, type: http-source, version: 0.5.0, topic: facts, secrets: [name: KEY]}}
http:
  endpoint: http://{}/${{{{ secrets.KEY }}}}\n",
        api.local_addr().unwrap()
    );
    for (name, text) in [
        ("good.yaml", file.clone()),
        ("bad.yaml", file.clone() + "  interval: 5\n"),
        ("hidden.yaml", file.replace("facts", "'${{ secrets.KEY }}'")),
        ("secrets", "KEY=s3cr3t".into()),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }
    (folder, api)
}

fn connector(home: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_culvert-fluvio"));
    command.args(arguments.split(' ')).current_dir(home);
    command.env("HOME", home).env_remove("FLV_PROFILE_PATH");
    command
}

#[test]
fn mistakes_are_named_before_any_request() {
    let (home, api) = home("mistakes");
    for (arguments, status, message) in [
        ("--config", 2, "usage:"),
        ("--config none.yaml", 2, "none.yaml: No such file"),
        ("--config good.yaml", 2, "KEY"),
        ("--config bad.yaml --secrets secrets", 2, "bad.yaml:5:13: "),
        ("--config hidden.yaml --secrets secrets", 2, "meta.topic"),
        ("--config=good.yaml --secrets=secrets", 1, "to Fluvio"),
    ] {
        let output = connector(&home, arguments).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{arguments}: {error}");
        assert!(error.contains(message), "{arguments}: {error}");
    }
    api.set_nonblocking(true).unwrap();
    assert!(api.accept().is_err());
}

#[test]
fn a_signal_ends_the_wait_for_a_silent_cluster() {
    let (home, _api) = home("signal");
    let cluster = TcpListener::bind("127.0.0.1:0").unwrap();
    let profile = format!(
        "version = '2.0'\ncurrent_profile = 'a'\nprofile.a.cluster = 'a'\ncluster.a.endpoint = '{}'",
        cluster.local_addr().unwrap()
    );
    fs::create_dir_all(home.join(".fluvio")).unwrap();
    fs::write(home.join(".fluvio/config"), profile).unwrap();
    let mut child = connector(&home, "--config good.yaml --secrets secrets");
    let mut child = child.spawn().unwrap();
    let _connection = cluster.accept().unwrap();
    let kill = format!("kill -TERM {}", child.id());
    Command::new("sh").args(["-c", &kill]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(0));
}
