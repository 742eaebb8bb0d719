# Posts each invoice in PostgreSQL with its scan, and keeps the answers in two tables.
api: billing.yaml

streams:
  invoices:
    from:
      url: ${DATABASE_URL}
      query: SELECT number, customer, total, scan FROM invoices ORDER BY number
    request:
      operation: fileInvoice
      with:
        customer: "{{input.customer}}"
        number: "{{input.number}}"
        total: "{{input.total}}"
        scan: "scans/{{input.scan}}"
    responses:
      201:
        name: filed
        key: number
        steps:
          - map:
              number: "{{input.number}}"
              id: "{{item.id}}"
              location: "{{response.headers.location}}"
      422:
        name: refused
        key: number
        steps:
          - map: { number: "{{input.number}}", reason: "{{item.message}}" }
    on_error: { dead_letter: "${DATABASE_URL}" }

to: ${DATABASE_URL}
