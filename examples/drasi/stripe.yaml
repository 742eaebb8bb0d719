# Customers. The key is the user name of basic auth, and the cursor is the last item's id.
endpoints:
  - url: ${CUSTOMERS_URL:-https://api.stripe.com/v1/customers}
    auth: { type: basic, username_env: STRIPE_KEY }
    pagination:
      type: cursor
      cursor_param: starting_after
      cursor_path: $.data[-1].id
      has_more_path: $.has_more
      page_size_param: limit
      page_size: 100
    response:
      itemsPath: $.data
      mappings:
        - elementType: node
          template:
            id: "{{item.id}}"
            labels: [Customer]
            properties:
              email: "{{item.email}}"
              created: "{{item.created}}"
