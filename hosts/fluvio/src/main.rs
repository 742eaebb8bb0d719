//! A connector that takes the place of Fluvio's http-source, and its files.

mod meta;
mod topic;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use culvert::Error::BadConfig;
use culvert::{Pipeline, Setting};
use tokio::signal::unix::{signal, SignalKind};
use tokio::sync::watch;
use tracing_subscriber::filter::{EnvFilter, LevelFilter};

use topic::Topic;

const USAGE: &str = "usage: culvert-fluvio --config FILE [--secrets FILE] [--once]";
/// How long a signal waits for Fluvio to store the records in hand.
const GRACE: Duration = Duration::from_secs(5);

fn read_arguments() -> Option<(String, Vec<(Setting, String)>)> {
    let (mut config, mut settings) = (None, vec![(Setting::To, "-".into())]);
    let mut words = std::env::args_os().skip(1).map(|w| w.into_string().ok());
    while let Some(word) = words.next() {
        let word = word?;
        let (flag, attached) = word.split_once('=').unzip();
        let mut value = || attached.map(String::from).or_else(|| words.next()?);
        match flag.unwrap_or(&word) {
            "--config" => config = Some(value()?),
            "--secrets" => settings.push((Setting::SecretsFile, value()?)),
            "--once" if flag.is_none() => settings.push((Setting::Once, "true".into())),
            _ => return None,
        }
    }
    Some((config?, settings))
}

/// Turns true at SIGINT or SIGTERM.
fn watch_signals() -> Result<watch::Receiver<bool>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let (sender, stop) = watch::channel(false);
    tokio::spawn(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        sender.send(true)
    });
    Ok(stop)
}

async fn stopped(mut stop: watch::Receiver<bool>) {
    stop.wait_for(|stop| *stop).await.ok();
}

async fn copy(mut from: Pipeline, to: &mut Topic, stop: &watch::Receiver<bool>) -> Result<()> {
    loop {
        let pulled = tokio::select! {
            biased;
            () = stopped(stop.clone()) => None,
            pulled = from.pull() => pulled?,
        };
        let Some(batch) = pulled else {
            return Ok(());
        };
        for record in batch.records {
            to.send(record.bytes()).await?;
        }
        if batch.is_checkpoint {
            to.flush().await?;
            from.ack();
        }
    }
}

async fn run() -> Result<()> {
    let (path, settings) = read_arguments().ok_or(BadConfig(USAGE.into()))?;
    let text = std::fs::read(&path).map_err(|why| BadConfig(format!("{path}: {why}")))?;
    let pipeline = Pipeline::load(&path, &text, &settings)?;
    let (topic, producer) = meta::read(&text).map_err(|why| BadConfig(format!("{path}: {why}")))?;
    let stop = watch_signals()?;
    let mut topic = tokio::select! {
        topic = Topic::open(topic, producer) => topic?,
        () = stopped(stop.clone()) => return Ok(()),
    };
    let work = async {
        let copied = copy(pipeline, &mut topic, &stop).await;
        copied.and(topic.flush().await) // the records before a failure count too
    };
    let patience = async {
        stopped(stop.clone()).await;
        tokio::time::sleep(GRACE).await
    };
    let finished = tokio::select! { done = work => Some(done), () = patience => None };
    finished.context("stopped before Fluvio had confirmed the last records")?
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let filter = EnvFilter::builder().with_default_directive(LevelFilter::WARN.into());
    tracing_subscriber::fmt()
        .with_env_filter(filter.from_env_lossy())
        .with_ansi(false)
        .with_writer(std::io::stderr)
        .init();
    let Err(error) = run().await else {
        return ExitCode::SUCCESS;
    };
    eprintln!("culvert-fluvio: {error:#}");
    match error.downcast_ref() {
        Some(BadConfig(_)) => 2.into(),
        _ => ExitCode::FAILURE,
    }
}
