# Fetches the orders of each customer in the topic. Run as many of these as it has partitions.
http:
  base_url: ${API_URL:-https://api.example.com}
  auth: { type: bearer, token: "${API_TOKEN}" }
  rate_limit: ${WORKER_RATE:-25/s} # the API's limit, divided by the number of workers

streams:
  orders:
    from: kafka://${KAFKA_BROKERS:-localhost:9092}/customers?group=orders
    request:
      url: "/customers/{{input.id}}/orders"
      route: /customers/:id/orders
    paginate: { type: link-header }
    key: id # after a crash some customers come again, and their orders are upserted
    on_error:
      dead_letter: kafka://${KAFKA_BROKERS:-localhost:9092}/customers-failed?group=redrive
    to: ${DATABASE_URL:-postgresql://localhost/shop}
