//! Bootstraps from a config through one of two providers, and prints a hash of each 100 elements.
//! usage: bench culvert|upstream CONFIG

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{bail, Result};
use drasi_bootstrap_culvert::CulvertProvider;
use drasi_bootstrap_http::HttpBootstrapProvider;
use drasi_core::models::SourceChange;
use drasi_lib::bootstrap::{BootstrapContext, BootstrapProvider, BootstrapRequest};
use drasi_lib::channels::BootstrapEvent;
use tokio::sync::mpsc::{channel, Receiver};

async fn print_hashes(mut events: Receiver<BootstrapEvent>) -> Result<()> {
    let mut hasher = DefaultHasher::new();
    while let Some(event) = events.recv().await {
        let SourceChange::Update { element } = event.change else {
            bail!("expected an update");
        };
        element.hash(&mut hasher);
        if event.sequence % 100 == 99 {
            println!("{}", hasher.finish());
        }
    }
    Ok(())
}

// One thread spends the least CPU time: no event crosses to another.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let [_, name, path] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: bench culvert|upstream CONFIG");
    };
    let config = serde_json::from_slice(&std::fs::read(path)?)?;
    let provider: Box<dyn BootstrapProvider> = match &**name {
        "culvert" => Box::new(CulvertProvider::new(config).await?),
        _ => Box::new(HttpBootstrapProvider::new(serde_json::from_value(config)?)?),
    };
    let context = BootstrapContext::new_minimal("bench".into(), "bench".into());
    let request = BootstrapRequest {
        query_id: "bench".into(),
        request_id: "bench".into(),
        node_labels: vec![],
        relation_labels: vec![],
    };
    let (sender, events) = channel(1000); // as drasi-lib's
    let bootstrap = provider.bootstrap(request, &context, sender, None);
    tokio::try_join!(bootstrap, print_hashes(events))?;
    Ok(())
}
