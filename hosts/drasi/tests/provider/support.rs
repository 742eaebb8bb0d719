//! An API on loopback, and a Drasi source that has nothing but a bootstrap provider.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use anyhow::Result;
use async_trait::async_trait;
use drasi_lib::bootstrap::BootstrapProvider;
use drasi_lib::channels::{ComponentStatus, SubscriptionResponse};
use drasi_lib::config::SourceSubscriptionSettings;
use drasi_lib::sources::base::{SourceBase, SourceBaseParams};
use drasi_lib::{DrasiLib, Query, Source, SourceRuntimeContext};

/// answer gets the page number, the request's head and its connection, and gives a status and a body.
pub fn serve(
    answer: impl Fn(usize, &str, &TcpStream) -> (u16, String) + Send + Sync + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let answer = Arc::new(answer);
    let reply = move |mut socket: TcpStream| {
        let lines = BufReader::new(&socket).lines().map_while(Result::ok);
        let head: String = lines.take_while(|line| !line.is_empty()).collect();
        let page = head.split_once("?page=")?.1.split('&').next()?;
        let (status, body) = answer(page.parse().ok()?, &head, &socket);
        let size = body.len();
        let head = format!("HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {size}");
        write!(socket, "{head}\r\n\r\n{body}").ok()
    };
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let reply = reply.clone();
            thread::spawn(move || reply(socket));
        }
    });
    url
}

struct Quiet(SourceBase);

#[async_trait]
impl Source for Quiet {
    fn id(&self) -> &str {
        self.0.get_id()
    }
    fn type_name(&self) -> &str {
        "quiet"
    }
    fn properties(&self) -> HashMap<String, serde_json::Value> {
        HashMap::new()
    }
    async fn start(&self) -> Result<()> {
        self.0.set_status(ComponentStatus::Running, None).await;
        Ok(())
    }
    async fn stop(&self) -> Result<()> {
        self.0.stop_common().await
    }
    async fn status(&self) -> ComponentStatus {
        self.0.get_status().await
    }
    async fn subscribe(&self, wants: SourceSubscriptionSettings) -> Result<SubscriptionResponse> {
        self.0.subscribe_with_bootstrap(&wants, "quiet").await
    }
    fn as_any(&self) -> &dyn std::any::Any {
        self
    }
    async fn initialize(&self, context: SourceRuntimeContext) {
        self.0.initialize(context).await
    }
}

/// Starts the continuous query "q" over the source "api", and waits for the end of its bootstrap.
pub async fn query(provider: Box<dyn BootstrapProvider>, cypher: &str) -> Result<DrasiLib> {
    let source = SourceBase::new(SourceBaseParams::new("api").with_bootstrap_provider(provider))?;
    let query = Query::cypher("q").query(cypher).from_source("api").build();
    let builder = DrasiLib::builder().with_source(Quiet(source));
    let drasi = builder.with_query(query).build().await?;
    drasi.start().await?;
    while drasi.get_query_status("q").await? == ComponentStatus::Starting {
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    Ok(drasi)
}
