//! Runs a config through Drasi's own HTTP bootstrap provider, and prints each node as culvert
//! does. usage: drasi CONFIG

use std::io::{stdout, BufWriter, Write};

use anyhow::{bail, Context, Result};
use drasi_bootstrap_http::HttpBootstrapProvider;
use drasi_core::models::{Element, SourceChange};
use drasi_lib::bootstrap::{BootstrapContext, BootstrapProvider, BootstrapRequest};
use drasi_lib::channels::BootstrapEvent;
use serde_json::{to_writer, Map, Value};
use tokio::sync::mpsc::{channel, Receiver};

fn print_node(out: &mut impl Write, change: SourceChange) -> Result<()> {
    let SourceChange::Update {
        element: Element::Node {
            metadata,
            properties,
        },
    } = change
    else {
        bail!("expected the update of a node");
    };
    let labels: Vec<&str> = metadata.labels.iter().map(AsRef::as_ref).collect();
    out.write_all(br#"{"operation":"update","element":{"type":"node","id":"#)?;
    to_writer(&mut *out, &*metadata.reference.element_id)?;
    out.write_all(br#","labels":"#)?;
    to_writer(&mut *out, &labels)?;
    out.write_all(br#","properties":"#)?;
    to_writer(&mut *out, &Map::<String, Value>::from(&properties))?;
    Ok(out.write_all(b"}}\n")?)
}

async fn print_all(mut events: Receiver<BootstrapEvent>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, stdout().lock());
    while let Some(event) = events.recv().await {
        print_node(&mut out, event.change)?;
    }
    Ok(out.flush()?)
}

// One thread spends the least CPU time: no event crosses to another.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let path = std::env::args().nth(1).context("usage: drasi CONFIG")?;
    let provider = HttpBootstrapProvider::new(serde_json::from_slice(&std::fs::read(path)?)?)?;
    let context = BootstrapContext::new_minimal("bench".into(), "bench".into());
    let request = BootstrapRequest {
        query_id: "bench".into(),
        request_id: "bench".into(),
        node_labels: vec![],
        relation_labels: vec![],
    };
    let (sender, events) = channel(1000);
    tokio::try_join!(
        provider.bootstrap(request, &context, sender, None),
        print_all(events)
    )?;
    Ok(())
}
