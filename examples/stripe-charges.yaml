# Each run adds the charges that were created since the last one. The list comes newest first.
http:
  base_url: ${STRIPE_API:-https://api.stripe.com}
  auth: { type: bearer, token: "${STRIPE_KEY}" }

streams:
  charges:
    request: { url: /v1/charges }
    items: $.data
    paginate:
      type: cursor
      cursor_param: starting_after
      cursor_path: $.data[-1].id
      has_more_path: $.has_more
      page_size_param: limit
      page_size: 100
    incremental: { field: $.created, param: "created[gte]", lookback: 1m }

to: charges.jsonl
