//! A bootstrap provider that takes the place of drasi-bootstrap-http, and its configs.

mod change;

use std::sync::Arc;

use anyhow::{anyhow, Context, Result};
use async_trait::async_trait;
pub use culvert::Error;
use culvert::{Pipeline, Setting};
use drasi_lib::bootstrap::{
    BootstrapContext, BootstrapProvider, BootstrapRequest, BootstrapResult,
};
use drasi_lib::channels::{BootstrapEvent, BootstrapEventSender};
use drasi_lib::config::SourceSubscriptionSettings;
use drasi_plugin_sdk::prelude::{BootstrapPluginDescriptor, ConfigValue, DtoMapper};
use serde_json::{json, Value};

const KIND: &str = "http";
const NAME: &str = "bootstrapProvider";
const CLOSED: &str = "Drasi stopped reading before the bootstrap was complete";

pub struct CulvertProvider {
    config: Value,
    secrets: Vec<(Setting, String)>,
}

/// Adds each `{kind: Secret, name}`. A body or properties is data, whatever it looks like.
fn find_secret_names<'a>(config: &'a mut Value, names: &mut Vec<&'a mut Value>) {
    match config {
        Value::Array(items) => items.iter_mut().for_each(|v| find_secret_names(v, names)),
        Value::Object(map) => {
            let is_secret = map.get("kind").is_some_and(|kind| kind == "Secret");
            for (key, value) in map {
                match key.as_str() {
                    "name" if is_secret && value.is_string() => names.push(value),
                    "body" | "properties" => {}
                    _ => find_secret_names(value, names),
                }
            }
        }
        _ => {}
    }
}

/// The line and column are those of a text that the user never saw.
fn without_place(error: Error) -> Error {
    match &error {
        Error::BadConfig(text) if text.starts_with(NAME) => {
            Error::BadConfig(text.split_once(": ").map_or(&**text, |cut| cut.1).into())
        }
        _ => error,
    }
}

impl CulvertProvider {
    /// Reads its secrets from the host's store. A bad config is an [`Error::BadConfig`].
    pub async fn new(mut config: Value) -> Result<Self> {
        let Some(map) = config.as_object_mut() else {
            return Err(Error::BadConfig("the config must be an object".into()).into());
        };
        map.insert("kind".into(), KIND.into());
        let (mut names, mut secrets) = (Vec::new(), Vec::new());
        find_secret_names(&mut config, &mut names);
        for (index, slot) in names.into_iter().enumerate() {
            let name = slot.as_str().unwrap_or_default().to_owned();
            let secret = ConfigValue::Secret { name };
            let value = DtoMapper::new().resolve_string(&secret).await;
            let value = value.map_err(|why| Error::BadConfig(format!("secret {slot}: {why}")))?;
            // A store's names need not be ones that a variable can have.
            let variable = format!("CULVERT_SECRET_{index}");
            secrets.push((Setting::Variable, format!("{variable}={value}")));
            *slot = variable.into();
        }
        let provider = CulvertProvider { config, secrets };
        provider.load("check", [])?;
        Ok(provider)
    }

    fn load(
        &self,
        source_id: &str,
        labels: impl IntoIterator<Item = (Setting, String)>,
    ) -> Result<Pipeline, Error> {
        let server = json!({"sources": [{"id": source_id, NAME: self.config}]});
        let settings: Vec<_> = self.secrets.iter().cloned().chain(labels).collect();
        Pipeline::load(NAME, format!("{server:#}").as_bytes(), &settings).map_err(without_place)
    }
}

#[async_trait]
impl BootstrapProvider for CulvertProvider {
    async fn bootstrap(
        &self,
        request: BootstrapRequest,
        context: &BootstrapContext,
        events: BootstrapEventSender,
        _: Option<&SourceSubscriptionSettings>,
    ) -> Result<BootstrapResult> {
        let nodes = request.node_labels.into_iter();
        let relations = request.relation_labels.into_iter();
        let labels = nodes
            .map(|label| (Setting::NodeLabel, label))
            .chain(relations.map(|label| (Setting::RelationLabel, label)));
        let mut pipeline = self.load(&context.source_id, labels)?;
        let source_id = Arc::from(&*context.source_id);
        let mut result = BootstrapResult::default();
        loop {
            let pulled = tokio::select! {
                biased;
                pulled = pipeline.pull() => pulled?,
                () = events.closed() => return Err(anyhow!(CLOSED)),
            };
            let Some(batch) = pulled else {
                return Ok(result);
            };
            let timestamp = chrono::Utc::now();
            for record in batch.records {
                events
                    .reserve()
                    .await
                    .context(CLOSED)?
                    .send(BootstrapEvent {
                        source_id: context.source_id.clone(),
                        change: change::parse(record.bytes(), &source_id)?,
                        timestamp,
                        sequence: context.next_sequence(),
                    });
            }
            result.event_count += batch.records.len();
            if batch.is_checkpoint {
                pipeline.ack();
            }
        }
    }
}

fn top_keys() -> Value {
    let setting = |description| json!({"description": description});
    json!({
        "endpoints": {"type": "array", "minItems": 1, "items": {"type": "object"}},
        "timeoutSeconds": setting("The limit for one request; 30 by default"),
        "maxRetries": setting("More tries after a failed request; 3 by default"),
        "retryDelayMs": setting("The wait before the first retry; 1000 by default"),
        "maxPages": setting("The limit for one endpoint; 10000 by default"),
    })
}

pub struct CulvertDescriptor;

#[async_trait]
impl BootstrapPluginDescriptor for CulvertDescriptor {
    fn kind(&self) -> &str {
        KIND
    }

    fn config_version(&self) -> &str {
        "1.0.0"
    }

    fn config_schema_name(&self) -> &str {
        "bootstrap.http.HttpBootstrapConfig"
    }

    fn config_schema_json(&self) -> String {
        let schema = json!({"type": "object", "required": ["endpoints"], "properties": top_keys()});
        json!({self.config_schema_name(): schema}).to_string()
    }

    async fn create_bootstrap_provider(
        &self,
        config: &Value,
        source: &Value,
    ) -> Result<Box<dyn BootstrapProvider>> {
        let fold = |key: &str| key.replace('_', "").to_lowercase();
        let known = top_keys();
        let known = known.as_object().into_iter().flat_map(|keys| keys.keys());
        let known: Vec<String> = known.map(|key| fold(key)).collect();
        let mut config = config.clone();
        // The server copies a source's own keys into a provider of the same kind.
        if let Some(map) = config.as_object_mut() {
            map.retain(|key, _| {
                let is_known = known.contains(&fold(key));
                if !is_known && key != "kind" && key != "id" && source.get(key).is_none() {
                    log::warn!("{NAME}: the key '{key}' is unknown, and is ignored");
                }
                is_known
            });
        }
        Ok(Box::new(CulvertProvider::new(config).await?))
    }
}

#[cfg(feature = "dynamic-plugin")]
drasi_plugin_sdk::export_plugin!(
    plugin_id = "culvert-bootstrap",
    core_version = "0.5.10",
    lib_version = "0.9.3",
    plugin_version = env!("CARGO_PKG_VERSION"),
    source_descriptors = [],
    reaction_descriptors = [],
    bootstrap_descriptors = [CulvertDescriptor],
);
