# Follows Wikimedia's recent changes, as server-sent events, until it is stopped.
# The next run goes on from the last event.
#
#     culvert run examples/events.yaml --limit 10
streams:
  edits:
    request:
      url: ${EVENTS_URL:-https://stream.wikimedia.org/v2/stream/recentchange}
    stream: true
    steps:
      - filter: "@.type == 'edit'"
      - map: { wiki: "{{item.wiki}}", page: "{{item.title}}", user: "{{item.user}}" }
