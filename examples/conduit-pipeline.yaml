# A Conduit pipeline, which culvert runs as it is. It follows a file of orders, and PUTs each real
# one to an API. Up to two bad lines in ten go to failed.jsonl.
#
#   API_URL=https://api.example.com API_TOKEN=... culvert run conduit-pipeline.yaml
version: "2.2"
pipelines:
  - id: orders
    status: running
    connectors:
      - id: inbox
        type: source
        plugin: builtin:file
        settings:
          path: orders.jsonl
      - id: api
        type: destination
        plugin: standalone:http
        settings:
          url: ${API_URL}/orders/{{ .Payload.After.id }}
          method: PUT
          headers: Authorization:Bearer ${API_TOKEN},Content-Type:application/json
    processors:
      - id: decode
        plugin: json.decode
        settings:
          field: .Payload.After
      - id: no-tests
        plugin: filter
        condition: '{{ hasPrefix "test-" .Payload.After.id }}'
      - id: no-cards
        plugin: field.exclude
        settings:
          fields: .Payload.After.card
    dead-letter-queue:
      plugin: builtin:file
      settings:
        path: failed.jsonl
      window-size: 10
      window-nack-threshold: 2
