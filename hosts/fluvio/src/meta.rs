//! What a connector's file says to Fluvio. culvert reads the rest.

use std::time::Duration;

use anyhow::{ensure, Context, Result};
use bytesize::ByteSize;
use fluvio::metadata::topic::config::{MetaConfig, TopicConfig};
use fluvio::{Compression, TopicProducerConfig, TopicProducerConfigBuilder};
use serde::Deserialize;
use serde_yaml::Value;

#[derive(Deserialize)]
struct File<Topic> {
    meta: Meta<Topic>,
}

#[derive(Deserialize)]
struct Meta<Topic> {
    topic: Topic,
    producer: Option<Producer>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Producer {
    #[serde(with = "humantime_serde")]
    linger: Option<Duration>,
    compression: Option<String>,
    #[serde(alias = "batch_size")]
    batch_size: Option<ByteSize>,
    #[serde(alias = "max_request_size")]
    max_request_size: Option<ByteSize>,
}

impl Producer {
    fn config(self) -> Result<TopicProducerConfig> {
        let mut builder = TopicProducerConfigBuilder::default();
        if let Some(linger) = self.linger {
            builder.linger(linger);
        }
        if let Some(compression) = self.compression {
            builder.compression(compression.to_lowercase().parse::<Compression>()?);
        }
        if let Some(size) = self.batch_size {
            builder.batch_size(size.as_u64().try_into()?);
        }
        if let Some(size) = self.max_request_size {
            builder.max_request_size(size.as_u64().try_into()?);
        }
        Ok(builder.build()?)
    }
}

fn read_topic(mut topic: Value) -> Result<TopicConfig> {
    // Fluvio wants "Zstd" here and "zstd" for a producer. culvert takes any case.
    let compression = topic.get_mut("compression");
    if let Some(Value::String(name)) = compression.and_then(|map| map.get_mut("type")) {
        name.make_ascii_lowercase();
        if let Some(initial) = name.get_mut(..1) {
            initial.make_ascii_uppercase();
        }
    }
    Ok(serde_yaml::from_value(topic)?)
}

pub fn read(text: &[u8]) -> Result<(TopicConfig, TopicProducerConfig)> {
    let meta = serde_yaml::from_slice::<File<Value>>(text)?.meta;
    let topic = if meta.topic.is_mapping() {
        read_topic(meta.topic).context("meta.topic")?
    } else {
        // Read again as text, since a name may look like a number.
        let name = serde_yaml::from_slice::<File<_>>(text)?.meta.topic;
        TopicConfig {
            meta: MetaConfig { name },
            ..Default::default()
        }
    };
    ensure!(
        !topic.meta.name.contains("${{"),
        "meta.topic: a topic's name cannot come from a secret"
    );
    Ok((topic, meta.producer.unwrap_or_default().config()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_topic_and_the_producer_are_as_the_file_says() {
        let (topic, producer) = read(
            b"meta:
              topic:
                {meta: {name: a}, partition: {count: 3}, retention: {time: 2h},
                 compression: {type: zstd}}
              producer:
                {linger: 1s 5ms, compression: zstd, batch_size: 64 KB, max-request-size: 2 MiB}",
        )
        .unwrap();
        assert_eq!((&*topic.meta.name, topic.partition.count), ("a", Some(3)));
        assert_eq!(topic.retention.time, Some(Duration::from_secs(7200)));
        assert_eq!(producer.linger(), Duration::from_millis(1005));
        assert_eq!(producer.compression(), Some(Compression::Zstd));
        assert_eq!(producer.batch_size(), 64_000);
        assert_eq!(producer.max_request_size(), 2 << 20);
    }

    #[test]
    fn a_bare_name_has_one_partition() {
        let (topic, _) = read(b"meta: {topic: 2024}").unwrap();
        assert_eq!(topic.meta.name, "2024");
        assert_eq!(topic.partition.count, Some(1));
    }
}
