//! From culvert's graph elements, which are JSON, to Drasi's.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use anyhow::{bail, Result};
use drasi_core::models::{
    Element, ElementMetadata, ElementPropertyMap, ElementReference, ElementValue, SourceChange,
};
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde::Deserialize;
use serde_json::value::RawValue;

/// Borrowed, unless it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// A line of output, or the element in one.
#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct Line<'a> {
    operation: Option<&'a str>,
    element: Option<Box<Line<'a>>>,
    id: Option<Text<'a>>,
    #[serde(default)]
    labels: Vec<Text<'a>>,
    from: Option<Text<'a>>,
    to: Option<Text<'a>>,
    properties: Option<Properties>,
}

struct Properties(ElementPropertyMap);

impl<'de> Deserialize<'de> for Properties {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Properties(ElementPropertyMap::new()))
    }
}

impl<'de> Visitor<'de> for Properties {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(name), json)) = map.next_entry()? {
            self.0.insert(&name, value(json).map_err(A::Error::custom)?);
        }
        Ok(self)
    }
}

/// A number that Drasi has no room for stays text, and so keeps its digits.
fn number(text: &str) -> ElementValue {
    let fitted = if text.contains(['.', 'e', 'E']) {
        let float = text.parse::<f64>().ok().filter(|float| float.is_finite());
        float.map(|float| ElementValue::Float(float.into()))
    } else {
        text.parse().ok().map(ElementValue::Integer)
    };
    fitted.unwrap_or_else(|| ElementValue::String(text.into()))
}

fn value(json: &RawValue) -> serde_json::Result<ElementValue> {
    let text = json.get();
    Ok(match text.as_bytes()[0] {
        b'n' => ElementValue::Null,
        b't' | b'f' => ElementValue::Bool(text == "true"),
        b'"' if !text.contains('\\') => ElementValue::String(text[1..text.len() - 1].into()),
        b'"' => ElementValue::String(serde_json::from_str::<String>(text)?.into()),
        b'{' => ElementValue::Object(serde_json::from_str::<Properties>(text)?.0),
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            ElementValue::List(items.into_iter().map(value).collect::<Result<_, _>>()?)
        }
        _ => number(text),
    })
}

pub fn parse(json: &[u8], source_id: &Arc<str>) -> Result<SourceChange> {
    let mut line: Line = serde_json::from_str(std::str::from_utf8(json)?)?;
    let operation = line.operation;
    if let Some(element) = line.element {
        line = *element;
    }
    let refer = |Text(id)| ElementReference {
        source_id: source_id.clone(),
        element_id: id.into(),
    };
    let Some(id) = line.id else {
        bail!("libculvert gave an element with no id");
    };
    let metadata = ElementMetadata {
        reference: refer(id),
        labels: line.labels.into_iter().map(|text| text.0.into()).collect(),
        effective_from: 0,
    };
    let Some(Properties(properties)) = line.properties else {
        return Ok(SourceChange::Delete { metadata });
    };
    let element = match line.from.zip(line.to) {
        Some((from, to)) => Element::Relation {
            metadata,
            properties,
            in_node: refer(from),
            out_node: refer(to),
        },
        None => Element::Node {
            metadata,
            properties,
        },
    };
    Ok(match operation {
        Some("insert") => SourceChange::Insert { element },
        _ => SourceChange::Update { element },
    })
}
