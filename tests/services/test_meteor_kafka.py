"""The kafka sink of a Meteor recipe, against a real broker."""

from support.kafka import run_broker
from support.recipes import plugin, recipe


def test_messages(culvert, serve, tmp_path_factory):
    api = serve(lambda _: {})
    with run_broker(tmp_path_factory.mktemp("kafka")) as broker:
        sinks = [
            plugin("kafka", brokers=broker.address, topic="keyed", key_path=".Urn"),
            plugin("kafka", brokers=broker.address, topic="plain"),
        ]
        culvert.run(recipe(api.url, 'emit({urn: "u:1"})', sinks=sinks))
        for topic, key in ("keyed", "\n\x03u:1"), ("plain", None):
            found = [(message["key"], message["payload"]) for message in broker.messages(topic)]
            assert found == [(key, '{"entity":{"urn":"u:1"}}')]
