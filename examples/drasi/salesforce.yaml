# Leads, by a SOQL query. Auth is OAuth2 client credentials, and each page names the next.
# QUERY_URL is https://ORG.my.salesforce.com/services/data/v61.0/query?q=SELECT+Id,Name+FROM+Lead
# TOKEN_URL is https://ORG.my.salesforce.com/services/oauth2/token
endpoints:
  - url: ${QUERY_URL}
    auth:
      type: oauth2-client-credentials
      token_url: ${TOKEN_URL}
      client_id_env: SALESFORCE_CLIENT_ID
      client_secret_env: SALESFORCE_CLIENT_SECRET
    pagination: { type: next-url, next_url_path: $.nextRecordsUrl }
    response:
      itemsPath: $.records
      mappings:
        - elementType: node
          template:
            id: "{{item.Id}}"
            labels: ["{{item.attributes.type}}"]
            properties:
              name: "{{item.Name}}"
