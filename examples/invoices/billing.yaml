# A REST tree, which any number of pipelines can share.
title: Billing
base_url: ${BILLING_URL}
auth: { type: bearer, token: "${BILLING_TOKEN}" }
connect_timeout: 5s

paths:
  /customers/{customer}:
    /invoices:
      post:
        name: fileInvoice
        http: { timeout: 2m }
        body:
          type: multipart
          fields:
            number: { type: string, required: true }
            total: { type: number, required: true }
            scan: { type: file, required: true, content_type: application/pdf }
        responses:
          201: { body: json, headers: [Location] }
          422: json
