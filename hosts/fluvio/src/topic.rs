//! A topic that knows whether its records were stored.

use anyhow::{Context, Result};
use fluvio::metadata::topic::{config::TopicConfig, TopicSpec};
use fluvio::{Fluvio, ProduceOutput, RecordKey, TopicProducerConfig, TopicProducerPool};

/// Bounds the memory that receipts take between two checkpoints.
const MAX_UNCONFIRMED: usize = 65_536;

pub struct Topic {
    producer: TopicProducerPool,
    receipts: Vec<ProduceOutput>,
}

async fn create_if_missing(cluster: &Fluvio, topic: TopicConfig) -> Result<()> {
    let admin = cluster.admin().await;
    let name = topic.meta.name.clone();
    let Err(refusal) = admin
        .create(name.clone(), false, TopicSpec::from(topic))
        .await
    else {
        log::info!("created the topic {name}");
        return Ok(());
    };
    // Asking second also covers two connectors that start together.
    let topics = admin.list::<TopicSpec, _>(vec![name.clone()]).await?;
    topics.iter().find(|t| t.name == name).ok_or(refusal)?;
    Ok(())
}

impl Topic {
    /// In the cluster of the current profile.
    pub async fn open(topic: TopicConfig, config: TopicProducerConfig) -> Result<Self> {
        let name = topic.meta.name.clone();
        let cluster = Fluvio::connect().await.context("connecting to Fluvio")?;
        let created = create_if_missing(&cluster, topic).await;
        created.with_context(|| format!("creating the topic {name}"))?;
        let producer = cluster.topic_producer_with_config(&name, config).await;
        Ok(Topic {
            producer: producer.with_context(|| format!("opening the topic {name}"))?,
            receipts: Vec::new(),
        })
    }

    pub async fn send(&mut self, record: &[u8]) -> Result<()> {
        if self.receipts.len() >= MAX_UNCONFIRMED {
            self.flush().await?;
        }
        let receipt = self.producer.send(RecordKey::NULL, record).await;
        self.receipts.push(receipt.context("sending a record")?);
        Ok(())
    }

    /// The producer's own flush succeeds for a batch that the cluster refused; a receipt does not.
    pub async fn flush(&mut self) -> Result<()> {
        self.producer.flush().await.context("flushing records")?;
        while let Some(receipt) = self.receipts.pop() {
            receipt.wait().await.context("storing a record")?;
        }
        Ok(())
    }
}
