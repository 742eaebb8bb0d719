# Lists the customers, and writes one small message for each. Run one of these.
http:
  base_url: ${API_URL:-https://api.example.com}
  auth: { type: bearer, token: "${API_TOKEN}" }

streams:
  customers:
    request: { url: /customers }
    paginate: { type: link-header }
    steps:
      - map: { id: "{{item.id}}" }
    # With no key, the messages go to the partitions in turn.
    to: kafka://${KAFKA_BROKERS:-localhost:9092}/customers
