mod support;

use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use drasi_bootstrap_culvert::{CulvertDescriptor, Error};
use drasi_core::models::{ElementValue, SourceChange};
use drasi_lib::bootstrap::{BootstrapContext, BootstrapProvider, BootstrapRequest};
use drasi_lib::channels::{BootstrapEvent, ComponentStatus};
use drasi_plugin_sdk::prelude::{BootstrapPluginDescriptor, ConfigValue};
use drasi_plugin_sdk::resolver::{register_secret_resolver, ResolverError, ValueResolver};
use serde_json::{json, Value};
use tokio::sync::mpsc::{channel, unbounded_channel, Receiver};
use tokio::task::JoinHandle;

use support::{query, serve};

const BOSSES: &str = "MATCH (a:Person)-[:REPORTS_TO]->(b:Person) WHERE a.data.age > 30
                      RETURN a.name AS name, b.name AS boss";

fn staff(page: usize) -> (u16, String) {
    let pages = [
        r#"[{"id":1,"name":"Ada","age":51,"boss":9},{"id":2,"name":"B\"é","age":31,"boss":1}]"#,
        r#"[{"id":3,"name":"Cy","age":30,"boss":1},{"id":4,"name":"Di","age":44.5,"boss":2}]"#,
    ];
    (200, pages.get(page - 1).unwrap_or(&"[]").to_string())
}

fn config(url: &str) -> Value {
    let person = json!({"id": "{{item.id}}", "labels": ["Person"], "properties":
        {"name": "{{item.name}}", "data": "{{item}}", "source": "{{source_id}}"}});
    let boss = json!({"id": "r{{item.id}}", "labels": ["REPORTS_TO"],
        "from": "{{item.id}}", "to": "{{item.boss}}"});
    json!({"maxRetries": 0, "endpoints": [{
        "url": url,
        "pagination": {"type": "page-number", "pageSize": 2},
        "response": {"mappings": [
            {"elementType": "node", "template": person},
            {"elementType": "relation", "operation": "insert", "template": boss},
            {"elementType": "node", "operation": "delete",
             "template": {"id": "old{{item.id}}", "labels": ["Old"]}},
        ]},
    }]})
}

async fn create(config: Value) -> Result<Box<dyn BootstrapProvider>> {
    let source = json!({"port": 1});
    CulvertDescriptor
        .create_bootstrap_provider(&config, &source)
        .await
}

type Running = (JoinHandle<Result<usize>>, Receiver<BootstrapEvent>);

async fn start(config: Value, node: &str, relation: &str) -> Result<Running> {
    let provider = create(config).await?;
    let request = BootstrapRequest {
        query_id: "q".into(),
        request_id: "r".into(),
        node_labels: vec![node.into()],
        relation_labels: vec![relation.into()],
    };
    let (sender, events) = channel(1);
    let task = tokio::spawn(async move {
        let context = BootstrapContext::new_minimal("server".into(), "api".into());
        let result = provider.bootstrap(request, &context, sender, None).await;
        Ok(result?.event_count)
    });
    Ok((task, events))
}

async fn finish((task, mut events): Running) -> (Result<usize>, Vec<SourceChange>) {
    let mut changes = Vec::new();
    while let Some(event) = events.recv().await {
        assert_eq!(event.sequence, changes.len() as u64);
        changes.push(event.change);
    }
    (task.await.unwrap(), changes)
}

/// Also with a second page that fails, where the query must not run on the first alone.
async fn check_queries(plugin: &dyn BootstrapPluginDescriptor) -> Result<()> {
    let mut good = config(&serve(|page, _, _| staff(page)));
    good["port"] = 1.into();
    let provider = plugin.create_bootstrap_provider(&good, &good).await?;
    let drasi = query(provider, BOSSES).await?;
    let mut rows = drasi.get_query_results("q").await?;
    rows.sort_by_key(|row| row["name"].to_string());
    let expected = json!([{"name": "B\"é", "boss": "Ada"}, {"name": "Di", "boss": "B\"é"}]);
    assert_eq!(json!(rows), expected);
    drasi.stop().await?;

    let bad = config(&serve(|page, _, _| ([500, 200][page % 2], staff(page).1)));
    let drasi = query(plugin.create_bootstrap_provider(&bad, &bad).await?, BOSSES).await?;
    assert_eq!(drasi.get_query_status("q").await?, ComponentStatus::Error);
    Ok(())
}

#[tokio::test]
async fn a_continuous_query_has_the_right_rows() -> Result<()> {
    check_queries(&CulvertDescriptor).await
}

#[cfg(feature = "dynamic-plugin")]
#[tokio::test]
async fn the_host_loads_it_as_a_dynamic_plugin() -> Result<()> {
    use drasi_host_sdk::{callbacks, loader::load_plugin_from_path};
    let plugin = load_plugin_from_path(
        &std::env::current_exe()?.with_file_name("libdrasi_bootstrap_culvert.so"),
        std::ptr::null_mut(),
        callbacks::default_log_callback_fn(),
        std::ptr::null_mut(),
        callbacks::default_lifecycle_callback_fn(),
    )?;
    assert_eq!(plugin.bootstrap_plugins[0].kind(), "http");
    check_queries(&plugin.bootstrap_plugins[0]).await
}

#[tokio::test]
async fn labels_choose_the_changes() -> Result<()> {
    let config = config(&serve(|page, _, _| staff(page)));
    for (node, relation, expected) in [
        ("Person", "None", "~1 ~2 ~3 ~4"),
        (
            "Old",
            "REPORTS_TO",
            "+r1 -old1 +r2 -old2 +r3 -old3 +r4 -old4",
        ),
    ] {
        let (count, changes) = finish(start(config.clone(), node, relation).await?).await;
        let describe = |change: &SourceChange| {
            let sign = match change {
                SourceChange::Insert { .. } => '+',
                SourceChange::Update { .. } => '~',
                _ => '-',
            };
            format!("{sign}{}", change.get_reference().element_id)
        };
        assert_eq!(
            changes.iter().map(describe).collect::<Vec<_>>().join(" "),
            expected
        );
        assert_eq!(count?, changes.len());
    }
    Ok(())
}

#[tokio::test]
async fn values_arrive_unchanged() -> Result<()> {
    let deep = format!("{}{}", "[".repeat(990), "]".repeat(990));
    let list = "[null,true,-9223372036854775808,18446744073709551617,0.1,\"\\n\"]";
    let item = format!(r#"[{{"id":1,"boss":1,"name":{list},"deep":{deep}}}]"#);
    let url = serve(move |page, _, _| (200, if page == 1 { item.clone() } else { "[]".into() }));
    let (count, changes) = finish(start(config(&url), "Person", "None").await?).await;
    let [SourceChange::Update { element }] = &changes[..] else {
        panic!("got {count:?}");
    };
    let expected = json!([null, true, i64::MIN, "18446744073709551617", 0.1, "\n"]);
    assert_eq!(element.get_property("name"), &ElementValue::from(&expected));
    assert_eq!(
        element.get_property("source"),
        &ElementValue::from(&json!("api"))
    );
    Ok(())
}

#[tokio::test]
async fn a_bad_config_has_its_own_kind_of_error() {
    let mut config = config(&serve(|page, _, _| staff(page)));
    config["endpoints"][0]["pagination"]["type"] = "pages".into();
    let error = create(config).await.err().unwrap();
    let Some(Error::BadConfig(message)) = error.downcast_ref() else {
        panic!("got {error}");
    };
    assert!(message.starts_with("endpoint_1: pagination: "), "{message}");
}

struct Vault;

#[async_trait]
impl ValueResolver for Vault {
    async fn resolve_to_string(&self, _: &ConfigValue<String>) -> Result<String, ResolverError> {
        Ok("s3cr3t-${x}{{y}}".into())
    }
}

#[tokio::test]
async fn a_secret_comes_from_the_host_and_stays_out_of_errors() -> Result<()> {
    register_secret_resolver(Arc::new(Vault));
    let mut config = config(&serve(|page, head, _| match page {
        1 if head.contains("X-Key: s3cr3t-${x}{{y}}") => staff(page),
        _ => (403, head.into()),
    }));
    config["endpoints"][0]["headers"] = json!({"X-Key": {"kind": "Secret", "name": "team/key"}});
    let (result, changes) = finish(start(config, "Person", "None").await?).await;
    let Ok(Error::Failed(message)) = result.unwrap_err().downcast() else {
        panic!("not a failure of the run");
    };
    assert!(
        message.contains("403") && !message.contains("s3cr3t"),
        "{message}"
    );
    assert_eq!(changes.len(), 2);
    Ok(())
}

#[tokio::test]
async fn a_host_that_stops_drops_the_request_under_way() -> Result<()> {
    let (tell, mut told) = unbounded_channel();
    let url = serve(move |_, _, mut socket| {
        tell.send("asked").unwrap();
        socket.read_to_end(&mut Vec::new()).ok();
        tell.send("dropped").unwrap();
        (200, String::new())
    });
    for by_closing in [true, false] {
        let (task, mut events) = start(config(&url), "Person", "None").await?;
        assert_eq!(told.recv().await, Some("asked"));
        match by_closing {
            true => events.close(),
            false => task.abort(),
        }
        assert_eq!(told.recv().await, Some("dropped"));
        assert!(!matches!(task.await, Ok(Ok(_))));
    }
    Ok(())
}

#[tokio::test]
async fn a_slow_host_slows_the_paging() -> Result<()> {
    let latest = Arc::new(AtomicUsize::new(0));
    let asked = latest.clone();
    let url = serve(move |page, _, _| {
        asked.fetch_max(page, SeqCst);
        let item = json!({"id": page, "boss": 1, "name": "x".repeat(100_000)});
        (200, json!([item, item]).to_string())
    });
    let (_task, mut events) = start(config(&url), "Person", "None").await?;
    events.recv().await.unwrap();
    let mut seen = 0;
    while seen != latest.load(SeqCst) {
        seen = latest.load(SeqCst);
        assert!(seen < 100, "the paging ran ahead of the host");
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
    }
    Ok(())
}
