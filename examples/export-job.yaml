# Submits an export, waits until it is ready, and downloads its gzipped CSV.
# The download may be on another host, which then gets no credentials.
http:
  base_url: ${API_URL}
  auth: { type: bearer, token: "${API_TOKEN}" }

streams:
  submitted:
    request: { url: /exports, json: { object: orders, format: csv } }
    to: none
  ready:
    from: submitted
    request: { url: "/exports/{{input.id}}" }
    wait: { until: "@.status == 'done'", every: "${POLL_EVERY:-5s}", timeout: 1h }
    fail_when: "@.status == 'failed'"
    to: none
  orders:
    from: ready
    request: { url: "{{input.download_url}}" }
    format: csv

to: orders.jsonl
